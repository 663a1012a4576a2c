"""The Go programs that the package carries."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from kernelframe._errors import NoServerError

_CURE = "install it from a clone with Go on the path, or from a wheel that `make dist` built"


def find_server() -> str:
    if named := os.environ.get("KERNELFRAME_SERVER"):
        if not (found := shutil.which(named)):
            raise NoServerError(f"KERNELFRAME_SERVER is {named!r}, which is not a program that can be run")
        return os.path.abspath(found)
    if not (path := _carried("frame-server")).exists():
        raise NoServerError(
            f"this kernelframe package has no frame-server: {_CURE}. Or give the client the address of a running one"
        )
    return str(path)


def framectl() -> None:
    """The framectl command."""
    if not (path := _carried("framectl")).exists():
        sys.exit(f"this kernelframe package has no framectl: {_CURE}")
    if sys.platform == "win32":  # where exec would return to the shell at once
        sys.exit(subprocess.call([path, *sys.argv[1:]]))
    os.execv(path, ["framectl", *sys.argv[1:]])


def _carried(name: str) -> Path:
    return Path(__file__).parent / "bin" / (f"{name}.exe" if sys.platform == "win32" else name)
