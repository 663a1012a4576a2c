"""Runs the project's strict mock of the model providers on loopback, so that the examples need no key. It needs Go.

The mock asks for the buy tool twice and then answers. At the end, the frame that ended each request is printed.
"""

import json
import subprocess
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

COMMAND = ["go", "-C", str(Path(__file__).parents[2]), "run", "./testing/mockprovider/cmd"]
BUY = {"tool_calls": [{"name": "buy", "arguments": {"qty": 5}}]}
SCRIPT = {"replies": [BUY, BUY, {"text": "Bought 10 AAPL."}]}


@contextmanager
def mock_provider() -> Iterator[str]:
    """Yields the base URL. The mock refuses what the real provider would, and the SDK then raises."""
    web = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as mock:
        url = next(iter(mock.stdout or ())).strip() + "/example"
        web.open(f"{url}/mock/script", json.dumps(SCRIPT).encode()).close()
        yield url
        with web.open(f"{url}/mock/log") as log:
            for entry in json.load(log):
                print(f"--- {entry['provider']} received\n{entry['frames'][-1]}")
