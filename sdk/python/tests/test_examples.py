"""Each example as a program."""

import runpy
import subprocess
import sys

import pytest

from processes import run_as_main
from support import ROOT, kinds

EXAMPLES = ROOT / "examples/python"


@pytest.mark.parametrize(
    ("name", "frames", "shows"),
    [
        ("basic", "KDKD", "positions.AAPL.mark=231.30"),
        ("concurrent_users", "DDKK", "budget.wakes_left 11"),
        ("anthropic_loop", "KDD", "Bought 10 AAPL."),
        ("openai_chat_loop", "KDD", "Bought 10 AAPL."),
        ("openai_responses_loop", "KDD", "Bought 10 AAPL."),
        ("gemini_loop", "KDD", "Bought 10 AAPL."),
        ("bedrock_loop", "KDD", "Bought 10 AAPL."),
        ("langchain_agent", "KDD", "cash=7689.00"),
        ("langgraph_graph", "KDD", "cash=7689.00"),
        ("pydantic_ai_agent", "KDD", "cash=7689.00"),
    ],
)
@pytest.mark.usefixtures("mock")
def test_example(name, frames, shows):
    status, output = run_as_main(runpy.run_path, str(EXAMPLES / f"{name}.py"))
    assert status == 0
    seen = kinds(output.splitlines())
    assert ("".join(sorted(seen)) if name == "concurrent_users" else seen) == frames
    assert shows in output


def test_service_down(serve):
    server = serve()
    command = [sys.executable, EXAMPLES / "service_down.py", server.addr]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as example:
        example.stdout.readline()

        def turn():
            print(file=example.stdin, flush=True)
            return example.stdout.readline().split()[2]

        def next_frame():
            """A loaded machine can miss the example's short deadline."""
            return next(outcome for outcome in (turn() for _ in range(30)) if outcome != "skipped")

        assert next_frame() == "keyframe"
        server.kill()
        assert turn() == "skipped"
        server.start()
        assert next_frame() == "keyframe"
    assert example.returncode == 0
