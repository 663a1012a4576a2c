"""A provider on loopback that answers at once and reads nothing, so that only the caller's own time counts."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

TALK = "The desk is quiet and the limits are respected, so I will hold the positions and look again. " * 2
_TOKENS = 100_000  # more than was sent, and all from the cache, so that no client has cause to warn


def _reply(path: str) -> dict[str, object]:
    head = {"id": uuid4().hex, "model": "quick", "created": 0, "created_at": 0}
    usage = {"input_tokens": _TOKENS, "output_tokens": 1, "total_tokens": _TOKENS + 1}
    if path.endswith("messages"):
        said = {"type": "message", "role": "assistant", "content": [{"type": "text", "text": TALK}]}
        return {**head, **said, "stop_reason": "end_turn", "usage": usage | {"cache_read_input_tokens": _TOKENS}}
    if path.endswith("completions"):
        return {**head, "choices": [{"message": {"role": "assistant", "content": TALK}}]}
    if path.endswith("responses"):
        text = {"type": "output_text", "text": TALK, "annotations": []}
        item = {"id": uuid4().hex, "type": "message", "status": "completed", "role": "assistant", "content": [text]}
        details = {
            "input_tokens_details": {"cached_tokens": _TOKENS, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        }
        return {**head, "status": "completed", "output": [item], "usage": usage | details}
    if path.endswith("generateContent"):
        return {
            "candidates": [{"content": {"role": "model", "parts": [{"text": TALK}]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": _TOKENS, "cachedContentTokenCount": _TOKENS},
        }
    return {"output": {"message": {"role": "assistant", "content": [{"text": TALK}]}}, "usage": {}}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        body = json.dumps(_reply(self.path.partition("?")[0])).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def quick_provider() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as web:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{web.server_port}"
        web.shutdown()
