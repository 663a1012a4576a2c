"""The examples, run as their users run them, and the package as its users install it."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from sdks import ENVIRONMENT

from support import ROOT, kinds

EXAMPLES = ROOT / "examples/python"
TOOLS = Path(sys.executable).parent


def run(*command, cwd=None, status=0):
    done = subprocess.run(command, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True, timeout=600)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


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
def test_example(server, name, frames, shows):
    output = run(sys.executable, EXAMPLES / f"{name}.py", server.addr)
    seen = kinds(output.splitlines())
    assert ("".join(sorted(seen)) if name == "concurrent_users" else seen) == frames
    assert shows in output


def test_service_down(serve):
    server = serve()
    command = [sys.executable, EXAMPLES / "service_down.py", server.addr]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as example:
        example.stdout.readline()

        def wake():
            print(file=example.stdin, flush=True)
            return example.stdout.readline().split()[2]

        def next_frame():
            """A loaded machine can miss the example's short deadline."""
            return next(outcome for outcome in (wake() for _ in range(30)) if outcome != "skipped")

        assert next_frame() == "keyframe"
        server.kill()
        assert wake() == "skipped"
        server.start()
        assert next_frame() == "keyframe"
    assert example.returncode == 0


def wheel(folder):
    run(TOOLS / "uv", "build", "--python", sys.executable, "--out-dir", folder, ROOT / "sdk/python")
    return next(folder.glob("*.whl"))


def git_url(folder):
    """A repository of the files as they are now, committed or not."""
    for name in run("git", "ls-files", "-co", "--exclude-standard", "sdk/python", cwd=ROOT).splitlines():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@test.invalid")
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "-m", "Package")
    return f"git+{folder.as_uri()}#subdirectory=sdk/python"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_install_in_an_empty_folder_runs_with_types_intact(server, source, tmp_path):
    app, python = tmp_path / "app", tmp_path / "app/.venv/bin/python"
    run(sys.executable, "-m", "venv", "--without-pip", app / ".venv")
    run(TOOLS / "pip", "--python", python, "install", "--no-compile", source(tmp_path / "source"))
    for name in ("basic.py", "concurrent_users.py"):
        shutil.copy(EXAMPLES / name, app)
        assert "KERNEL DELTA" in run(python, name, server.addr, cwd=app)

    (app / "wrong.py").write_text("import kernelframe\nn: int = kernelframe.Client('').keyframe({}).text\n")
    report = run(TOOLS / "mypy", "--strict", "--python-executable", python, ".", cwd=app, status=1)
    assert 'wrong.py:2: error: Incompatible types in assignment (expression has type "str"' in report
    assert "Found 1 error in 1 file (checked 3 source files)" in report
