"""Checks, on your own account, that a provider accepts what prepare builds and reads it from its cache.

It makes four requests of about 6,000 input tokens each, with made-up state. The provider's SDK finds your key in its
usual way. It exits with 0 if all are accepted and the cache is read, and otherwise with 1.
"""

import argparse
import sys
from collections.abc import Sequence

from kernelframe import Client, Options
from kernelframe._chats import CHATS
from kernelframe._conversation import HISTORY_KEYS

_REQUESTS = 4
_QUESTION = "Get a quote for AAPL with your tool, and then tell me my cash in one sentence."
# The system prompt has to be longer than any provider's least cached size, which is 4,096 tokens.
_RULES = "".join(f"Rule {number}: hold at most {number + 10} lots of any one name.\n" for number in range(360))


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m kernelframe.check", description=__doc__)
    parser.add_argument("--provider", required=True, choices=CHATS)
    parser.add_argument("--model", required=True)
    parser.add_argument("--policy", choices=["auto", "conversation_cached", "checkpointed", "stateless_redraw"])
    parser.add_argument("--allow-system", action="store_true", help="let frames have the system role")
    parser.add_argument("--base-url", help="the provider's address, if not its SDK's default")
    parser.add_argument("--addr", help="a shared frame server, if not one of its own")
    flags = parser.parse_args(arguments)

    package, connect, start = CHATS[flags.provider]
    try:
        chat = start(connect(flags.base_url), flags.model, f"You run a trading desk.\n{_RULES}")
    except ImportError:
        parser.error(f"this needs the provider's SDK: pip install {package}")
    except Exception as error:  # each SDK has its own, as for a missing key
        parser.error(f"{package}: {error}")
    history, question = chat.request[HISTORY_KEYS.get(flags.provider, "messages")], chat.says(_QUESTION)
    history.append(question)
    hits = 0
    with Client(flags.addr) as client:
        conversation = client.conversation(options=Options(policy=flags.policy))
        for number in range(1, _REQUESTS + 1):
            state = {"cash": 10_000 - number, "positions": {"AAPL": 10, "MSFT": 12}, "limits": {"flat_by": "15:55"}}
            try:
                turn = conversation.prepare(
                    state, chat.request, provider=flags.provider, allow_system=flags.allow_system, allow_stale=True
                )
                answer = chat.send(turn.request)
            except Exception as error:  # ours, or the SDK's
                print(f"FAILED: request {number}: {type(error).__name__}: {error}")
                return 1
            turn.observe(answer.response)
            history += *answer.reply, *(answer.results or [question])
            frame = "no safe place for a frame" if turn.stale else "delta" if turn.frame.is_delta else "keyframe"
            print(f"request {number} ({frame}): accepted, {answer.cached or 0} input tokens read from the cache")
            hits += number > 1 and bool(answer.cached)
        print(client.savings())
    if not hits:
        print("FAILED: every request was accepted, but none after the first read from the cache")
        return 1
    print(f"OK: every request was accepted, and {hits} of the {_REQUESTS - 1} after the first read from the cache")
    return 0


if __name__ == "__main__":
    sys.exit(main())
