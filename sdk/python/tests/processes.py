"""Runs a program in a forked process, since a new one would spend seconds importing the providers' SDKs."""

import io
import multiprocessing
import os
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout

import mock_provider
from sdks import ENVIRONMENT
from support import ROOT


def run_as_main(run, program, *arguments):
    """The exit status and the output of a program. run is runpy's run_path or run_module."""
    # A program need not close its SDK's client, and newer Pythons warn of any fork beside a thread.
    with warnings.catch_warnings(action="ignore"), ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        return child.submit(_run, run, program, arguments).result()


def _run(run, program, arguments):
    kept = {name: os.environ[name] for name in ("XDG_STATE_HOME", "SSL_CERT_FILE")}
    os.environ.clear()
    os.environ.update(ENVIRONMENT | kept)
    sys.argv = [program, *arguments]
    if "anthropic" not in program:  # one example is enough to show that go run starts it
        mock_provider.COMMAND = [ROOT / "bin/mockprovider"]
    with redirect_stdout(io.StringIO()) as output:
        try:
            run(program, run_name="__main__")
        except SystemExit as exit:
            return exit.code, output.getvalue()
    return 0, output.getvalue()
