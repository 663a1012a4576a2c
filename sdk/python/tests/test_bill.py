"""The bill for real requests, on one trace. bench/bill.py does every trace."""

from importlib import import_module

import pytest

from support import ROOT


@pytest.mark.parametrize("provider", ["anthropic", "openai-chat"])
def test_the_state_costs_under_half_of_json_last(server, mock_url, monkeypatch, provider):
    monkeypatch.syspath_prepend(ROOT / "sdk/python/bench")
    default, four_workers, checkpointed = import_module("bill").savings(server.addr, mock_url, provider, "coding")
    assert min(default.share, checkpointed.share) > 2
    assert 1 < default.whole < default.share
    assert four_workers == pytest.approx(default, rel=0.02)
