"""Puts frame-server and framectl in the wheel, and tags it with their platform.

KERNELFRAME_BINARIES names a directory of binaries that are built already, for GOOS and GOARCH if those are set. If it
is empty, the wheel has none. If it is unset, they are built, given Go and the rest of the repository.
"""

import os
import platform
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PROGRAMS = ("frame-server", "framectl")
# The binaries are static, so any Linux will do. Go itself needs macOS 12.
TAGS = {
    ("linux", "amd64"): "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    ("linux", "arm64"): "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    ("darwin", "amd64"): "macosx_12_0_x86_64",
    ("darwin", "arm64"): "macosx_12_0_arm64",
    ("windows", "amd64"): "win_amd64",
    ("windows", "arm64"): "win_arm64",
}
MACHINE = platform.machine().lower()
HOST = (platform.system().lower(), {"x86_64": "amd64", "aarch64": "arm64"}.get(MACHINE, MACHINE))


class Binaries(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        folder = Path(self.root, "src/kernelframe/bin") if version == "editable" else Path(self._scratch.name)
        repository = Path(self.root).parent.parent
        given = os.environ.get("KERNELFRAME_BINARIES")
        target = (os.environ.get("GOOS") or HOST[0], os.environ.get("GOARCH") or HOST[1]) if given else HOST
        if target not in TAGS and target != HOST:
            raise ValueError(f"there is no wheel tag for {'/'.join(target)}, only for {', '.join(map('/'.join, TAGS))}")
        names = [name + (".exe" if target[0] == "windows" else "") for name in PROGRAMS]

        if given:
            folder.mkdir(exist_ok=True)
            for name in names:
                shutil.copyfile(Path(given, name), folder / name).chmod(0o755)
        elif given is None and shutil.which("go") and (repository / "cmd/frame-server").is_dir():
            build(repository, folder)
        else:
            self.app.display_warning("This package will have no frame-server, so its clients need an address.")
            return

        if version != "editable":
            tag = TAGS.get(target) or sysconfig.get_platform().replace("-", "_").replace(".", "_")
            build_data.update(pure_python=False, tag=f"py3-none-{tag}")
            build_data["force_include"].update({str(folder / name): f"kernelframe/bin/{name}" for name in names})

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()


def build(repository: Path, folder: Path) -> None:
    goos, goarch = HOST if HOST in TAGS else ("", "")
    packages = [f"./cmd/{name}" for name in PROGRAMS]
    command = ["go", "build", "-trimpath", "-ldflags=-s -w", "-o", f"{folder}{os.sep}", *packages]
    environment = os.environ | {"CGO_ENABLED": "0", "GOOS": goos, "GOARCH": goarch}
    if subprocess.run(command, cwd=repository, env=environment).returncode:
        raise RuntimeError("Go could not build frame-server. To install without it, set KERNELFRAME_BINARIES=''")
