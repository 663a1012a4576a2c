"""Runs a function in a new process, forked from one that has only imported the libraries, since that takes seconds."""

import gc
import io
import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

from sdks import ENVIRONMENT

_LIBRARIES = ("agents", "anthropic", "boto", "google.adk", "google.genai", "http", "lang", "openai", "pydantic_ai")
_PRELOAD = "KERNELFRAME_TESTS_PRELOAD"  # names a file of module names, which are too many for a command line


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, _forkserver()) as process:
        return process.submit(function, *arguments).result()


def run_as_main(run, program, *arguments):
    """The exit status and the output of a program. run is runpy's run_path or run_module."""
    sys.argv = [program, *arguments]
    with redirect_stdout(io.StringIO()) as output:
        try:
            run(program, run_name="__main__")
        except SystemExit as exit:
            return exit.code, output.getvalue()
    return 0, output.getvalue()


@cache
def _forkserver():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    with tempfile.NamedTemporaryFile("w") as names:
        # The SDKs import most of their modules at first use, so take those that this process has come to need.
        print("frameworks", *(name for name in sys.modules if name.startswith(_LIBRARIES)), file=names, flush=True)
        environment = ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(sys.path), _PRELOAD: names.name}
        environment["XDG_STATE_HOME"] = os.environ["XDG_STATE_HOME"]
        with patch.dict(os.environ, environment, clear=True):
            first = context.Process(target=os.getpid)  # starts the forkserver
            first.start()
            first.join()
    return context


if listed := os.environ.pop(_PRELOAD, None):
    gc.disable()
    for name in Path(listed).read_text().split():
        with suppress(ImportError):  # a few are made at run time
            import_module(name)
    gc.freeze()
    gc.enable()
