"""A stand-in for Anthropic's and OpenAI's APIs on loopback, so that the examples need no key.

It asks for the buy tool twice and then answers, and it prints the frame that ends each request.
"""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

ARGUMENTS = {"qty": 5}
ANSWER = "Bought 10 AAPL."


def anthropic_reply(call_id: str | None) -> dict[str, Any]:
    call = {"type": "tool_use", "id": call_id, "name": "buy", "input": ARGUMENTS}
    thinking = {"type": "thinking", "thinking": "The limits allow it.", "signature": "c2ln"}
    return {
        "type": "message",
        "role": "assistant",
        "content": [thinking, call if call_id else {"type": "text", "text": ANSWER}],
        "stop_reason": "tool_use" if call_id else "end_turn",
    }


def chat_reply(call_id: str | None) -> dict[str, Any]:
    call = {"id": call_id, "type": "function", "function": {"name": "buy", "arguments": json.dumps(ARGUMENTS)}}
    message = {"role": "assistant", **({"tool_calls": [call]} if call_id else {"content": ANSWER})}
    return {"choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if call_id else "stop"}]}


def responses_reply(call_id: str | None) -> dict[str, Any]:
    call = {"type": "function_call", "call_id": call_id, "name": "buy", "arguments": json.dumps(ARGUMENTS)}
    message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}
    return {"output": [{"type": "reasoning", "id": "rs_1", "summary": []}, call if call_id else message]}


REPLIES = {"/v1/messages": anthropic_reply, "/v1/chat/completions": chat_reply, "/v1/responses": responses_reply}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        messages = request.get("messages") or request["input"]
        print(f"--- {self.path} received\n{messages[-1]['content']}")
        fills = json.dumps(messages).count("Filled")
        body = json.dumps(REPLIES[self.path](f"call_{fills}" if fills < 2 else None)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def mock_provider() -> Iterator[str]:
    """Yields the base URL."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
