"""Checks, on your own account, that a provider accepts what prepare builds and reads it from its cache.

It makes four requests of about 6,000 input tokens each, with made-up state. The provider's SDK finds your key in its
usual way. It exits with 0 if all are accepted and the cache is read, and otherwise with 1.
"""

import argparse
import sys
from collections.abc import Sequence
from typing import get_args

from kernelframe import Client, Conversation, KernelframeError, Options, Provider
from kernelframe._chats import CHATS, Chat

_REQUESTS = 4
# The system prompt has to be longer than any provider's least cached size, which is 4,096 tokens.
_RULES = "".join(f"Rule {number}: hold at most {number + 10} lots of any one name.\n" for number in range(360))


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m kernelframe.check", description=__doc__)
    parser.add_argument("--provider", required=True, choices=get_args(Provider))
    parser.add_argument("--model", required=True)
    parser.add_argument("--policy", choices=["auto", "conversation_cached", "checkpointed", "stateless_redraw"])
    parser.add_argument("--allow-system", action="store_true", help="let frames have the system role")
    parser.add_argument("--base-url", help="the provider's address, if not its SDK's default")
    parser.add_argument("--addr", help="a shared frame server, if not one of its own")
    flags = parser.parse_args(arguments)

    kind = CHATS[flags.provider]
    try:
        chat = kind(kind.connect(flags.base_url), flags.model, f"You run a trading desk.\n{_RULES}")
    except ImportError:
        parser.error(f"this needs the provider's SDK: pip install {kind.package}")
    except Exception as error:  # each SDK has its own, as for a missing key
        parser.error(f"{kind.package}: {error}")
    with Client(flags.addr) as client:
        conversation = client.conversation(options=Options(policy=flags.policy))
        try:
            return _converse(client, conversation, chat, flags.provider, allow_system=flags.allow_system)
        except KernelframeError as error:
            print(f"FAILED: there was no frame to send: {error}")
            return 1


def _converse(client: Client, conversation: Conversation, chat: Chat, provider: Provider, *, allow_system: bool) -> int:
    hits = 0
    for number in range(1, _REQUESTS + 1):
        if chat.calls:
            chat.answer_calls()
        else:
            chat.say("Get a quote for AAPL with your tool, and then tell me my cash in one sentence.")
        state = {"cash": 10_000 - number, "positions": {"AAPL": 10, "MSFT": 12}, "limits": {"flat_by": "15:55"}}
        turn = conversation.prepare(
            state, chat.request(), provider=provider, allow_system=allow_system, allow_stale=True
        )
        try:
            response = chat.send(turn.request)
        except Exception as error:  # each SDK has its own
            print(f"FAILED: request {number}: {type(error).__name__}: {error}")
            return 1
        frame = "no safe place for a frame" if turn.stale else "delta" if turn.frame.is_delta else "keyframe"
        turn.observe(response)
        cached = chat.cached or 0
        print(f"request {number} ({frame}): accepted, {cached} input tokens read from the cache")
        hits += number > 1 and cached > 0
    print(client.savings())
    if not hits:
        print("FAILED: every request was accepted, but none after the first read from the cache")
        return 1
    print(f"OK: every request was accepted, and {hits} of the {_REQUESTS - 1} after the first read from the cache")
    return 0


if __name__ == "__main__":
    sys.exit(main())
