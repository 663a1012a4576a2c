"""Times prepare against one call of each provider's own SDK, which a server on loopback answers at once.

The time of prepare has its round trip to a real frame server in it. Medians are reported.
"""

import json
import os
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from statistics import median
from time import perf_counter
from typing import Any

from programs import ROOT, server

import kernelframe
from kernelframe._chats import CHATS, Chat

TALK = "The desk is quiet and the limits are respected, so I will hold the positions and look again. " * 2
MODELS: dict[kernelframe.Provider, str] = {
    "anthropic": "claude-sonnet-4-6",
    "openai-chat": "gpt-5.6",
    "openai-responses": "gpt-5.6",
    "gemini": "gemini-3-pro",
    "bedrock": "anthropic.claude-sonnet-4-6",
}
OUTPUT = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": TALK}]}
REPLIES: dict[str, Any] = {
    "messages": {"content": [{"type": "text", "text": TALK}]},
    "completions": {"choices": [{"message": {"role": "assistant", "content": TALK}}]},
    "responses": {"output": [OUTPUT]},
    "generateContent": {"candidates": [{"content": {"role": "model", "parts": [{"text": TALK}]}}]},
    "converse": {"output": {"message": {"role": "assistant", "content": [{"text": TALK}]}}, "usage": {}},
}
KEYS = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GOOGLE_API_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")


class Provider(BaseHTTPRequestHandler):
    """It does not read the request, so that only the SDK's own time counts."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        body = json.dumps(next(reply for end, reply in REPLIES.items() if self.path.endswith(end))).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def measure(client: kernelframe.Client, provider: kernelframe.Provider, chat: Chat, size: int) -> tuple[float, float]:
    states = [json.loads(line) for line in (ROOT / "examples/traces/day.jsonl").read_text().splitlines()]
    chat.say(TALK)
    chat.send(chat.request())
    *start, question, answer = chat.history
    history = [*start, *[question, answer] * (size // 2)]
    ours, theirs = [], []
    for state in states:  # so that the first provider does not pay for warming the server up
        client.keyframe(state)
    with client.conversation() as conversation:
        for wake, state in enumerate(states[: 100 if size < 100 else 20]):
            if wake % (5 if size < 100 else 30) == 0:  # as after a summary, so that the size stays about the same
                chat.history = list(history)
            chat.say(TALK)
            request = chat.request()
            before = perf_counter()
            turn = conversation.prepare(state, request, provider=provider)
            between = perf_counter()
            chat.send(turn.request)
            theirs.append(perf_counter() - between)
            ours.append(between - before)
    return median(ours), median(theirs)


def main() -> None:
    os.environ |= dict.fromkeys(KEYS, "unused") | {"AWS_DEFAULT_REGION": "us-east-1"}
    print("| Provider | Messages | prepare, µs | The SDK's call, µs | Ratio |")
    print("|---" * 5 + "|")
    with server() as addr, kernelframe.Client(addr) as client, ThreadingHTTPServer(("127.0.0.1", 0), Provider) as web:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        for provider, model in MODELS.items():
            with closing(CHATS[provider].connect(f"http://127.0.0.1:{web.server_port}")) as sdk:
                for size in (20, 2000):
                    ours, theirs = measure(client, provider, CHATS[provider](sdk, model, TALK), size)
                    print(f"| {provider} | {size} | {ours * 1e6:.0f} | {theirs * 1e6:.0f} | {ours / theirs:.2f} |")
        web.shutdown()


if __name__ == "__main__":
    main()
