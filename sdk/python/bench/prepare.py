"""Times prepare against one call of each provider's own SDK, which a server on loopback answers at once.

The time of prepare has its round trip to a real frame server in it. Medians are reported.
"""

import json
import os
from contextlib import closing
from copy import deepcopy
from statistics import median
from time import perf_counter

from programs import ROOT, server
from quick_provider import TALK, quick_provider

import kernelframe
from kernelframe._chats import CHATS, Chat

MODELS: dict[kernelframe.Provider, str] = {
    "anthropic": "claude-sonnet-4-6",
    "openai-chat": "gpt-5.6",
    "openai-responses": "gpt-5.6",
    "gemini": "gemini-3-pro",
    "bedrock": "anthropic.claude-sonnet-4-6",
}
KEYS = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GOOGLE_API_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")


def measure(client: kernelframe.Client, provider: kernelframe.Provider, chat: Chat, size: int) -> tuple[float, float]:
    states = [json.loads(line) for line in (ROOT / "examples/traces/day.jsonl").read_text().splitlines()]
    chat.say(TALK)
    chat.send(chat.request())
    *start, question, answer = chat.history
    history = [*start, *(deepcopy(each) for _ in range(size // 2) for each in (question, answer))]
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
    print("| Provider | Messages | The SDK's call, ms | prepare adds, ms | Ratio |\n" + "|---" * 5 + "|")
    with server() as addr, kernelframe.Client(addr) as client, quick_provider() as url:
        for provider, model in MODELS.items():
            with closing(CHATS[provider].connect(url)) as sdk:
                for size in (20, 2000):
                    ours, theirs = measure(client, provider, CHATS[provider](sdk, model, TALK), size)
                    print(f"| {provider} | {size} | {theirs * 1e3:.1f} | {ours * 1e3:.2f} | {ours / theirs:.2f} |")


if __name__ == "__main__":
    main()
