"""The Go programs that the benchmarks run, on loopback."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[3]


@contextmanager
def server() -> Iterator[str]:
    command = [f"{ROOT}/bin/frame-server", "--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            yield next(entry["grpc"] for entry in map(json.loads, process.stdout or ()) if entry["msg"] == "serving")
        finally:
            process.kill()


@contextmanager
def mock_provider() -> Iterator[str]:
    with subprocess.Popen(
        [f"{ROOT}/bin/mockprovider"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as mock:
        yield next(iter(mock.stdout or ())).strip()
