"""python -m kernelframe.check, against the strict mock."""

import runpy

import pytest

from processes import run_as_main


def check(server, mock, provider, model, *flags):
    flags = ["--provider", provider, "--model", model, *flags, "--addr", server.addr, "--base-url", mock.url]
    status, output = run_as_main(runpy.run_module, "kernelframe.check", *flags)
    return status, output.splitlines()[-1]


@pytest.mark.parametrize(
    "arguments",
    [
        ("anthropic", "claude-opus-5-5", "--policy", "checkpointed", "--allow-system"),
        ("openai-chat", "gpt-5.6", "--policy", "checkpointed"),
        ("openai-responses", "gpt-5.2"),
        ("gemini", "gemini-3.8-flash"),
        ("bedrock", "us.anthropic.claude-sonnet-4-6"),
    ],
    ids=" ".join,
)
def test_a_provider_that_accepts_and_caches_passes(server, mock, arguments):
    verdict = "OK: every request was accepted, and 3 of the 3 after the first read from the cache"
    assert check(server, mock, *arguments) == (0, verdict)
    assert [4096 < entry["bill"]["input"] < 7000 for entry in mock.assert_sound()] == [True] * 4


def test_a_refusal_fails(server, mock):
    mock.script({}, {"status": 400})
    status, verdict = check(server, mock, "anthropic", "claude-sonnet-4-6")
    assert status == 1
    assert verdict.startswith("FAILED: request 2: BadRequestError")


def test_a_cache_that_is_never_read_fails(server, mock):
    mock.script(no_cache=True)
    verdict = "FAILED: every request was accepted, but none after the first read from the cache"
    assert check(server, mock, "openai-chat", "gpt-4o") == (1, verdict)
