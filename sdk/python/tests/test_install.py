"""The package as its users install it, in an empty folder."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support import ROOT, kinds

pytestmark = pytest.mark.slow
TOOLS = Path(sys.executable).parent


def run(*command, cwd=None, status=0, **environment):
    done = subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def dist(folder, *settings):
    run("make", "-C", ROOT / "sdk/python", "dist", f"DIST={folder}", *settings)
    [built] = folder.iterdir()
    return built


def git_url(folder):
    """A repository of the files as they are now, committed or not."""
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@test.invalid")
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "-m", "Package")
    return f"git+{folder.as_uri()}#subdirectory=sdk/python"


@pytest.fixture
def app(tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "app/.venv")
    for name in ("basic.py", "concurrent_users.py"):
        shutil.copy(ROOT / "examples/python" / name, tmp_path / "app")
    return tmp_path / "app"


def install(app, source, **environment):
    run(TOOLS / "pip", "--python", app / ".venv/bin/python", "install", "--no-compile", source, **environment)


def run_without_go(app, *command, status=0):
    return run(*command, cwd=app, status=status, PATH=str(app / ".venv/bin"))


@pytest.mark.parametrize("source", [dist, git_url])
def test_an_install_needs_no_go_and_no_server_and_has_its_types(app, source, tmp_path):
    install(app, source(tmp_path / "source"))
    assert kinds(run_without_go(app, "python", "basic.py").splitlines()) == "KDKD"
    assert "KERNEL DELTA" in run_without_go(app, "python", "concurrent_users.py")
    replay = ("replay", ROOT / "examples/traces/day.jsonl")
    assert run_without_go(app, "framectl", *replay) == run(ROOT / "bin/framectl", *replay)
    if source is git_url:  # it is built as the wheel is, and mypy is slow
        return

    (app / "wrong.py").write_text("import kernelframe\nn: int = kernelframe.Client().keyframe({}).text\n")
    report = run(TOOLS / "mypy", "--strict", "--python-executable", app / ".venv/bin/python", ".", cwd=app, status=1)
    assert 'wrong.py:2: error: Incompatible types in assignment (expression has type "str"' in report
    assert "Found 1 error in 1 file (checked 3 source files)" in report


def test_an_install_without_go_works_with_an_address_and_names_the_cure(app, server):
    install(app, ROOT / "sdk/python", PATH=str(app / ".venv/bin"))
    assert kinds(run_without_go(app, "python", "basic.py", server.addr).splitlines()) == "KDKD"
    for command in (("python", "basic.py"), ("framectl",)):
        assert "with Go on the path" in run_without_go(app, *command, status=1)


@pytest.mark.parametrize(
    ("goos", "goarch", "suffix", "tag"),
    [("darwin", "arm64", "", "macosx_12_0_arm64"), ("windows", "amd64", ".exe", "win_amd64")],
)
def test_another_platforms_binaries_get_its_tag(tmp_path, goos, goarch, suffix, tag):
    names = [f"frame-server{suffix}", f"framectl{suffix}"]
    for name in names:
        (tmp_path / name).write_text(name)
    wheel = dist(tmp_path / "dist", f"BINARIES={tmp_path}", f"GOOS={goos}", f"GOARCH={goarch}")
    assert wheel.name.endswith(f"-py3-none-{tag}.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = [each for each in archive.infolist() if each.filename.startswith("kernelframe/bin/")]
        assert [(archive.read(each).decode(), each.external_attr >> 16 & 0o777) for each in packed] == [
            (name, 0o755) for name in names
        ]
