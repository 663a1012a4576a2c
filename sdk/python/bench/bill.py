"""Prices the requests that prepare builds, by the strict mock provider's bill, against JSON last.

docs/bill.md has the method and the results.
"""

import argparse
import json
import urllib.request
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from statistics import geometric_mean
from typing import Any, NamedTuple
from uuid import uuid4

from programs import ROOT, mock_provider, server

import kernelframe
from kernelframe import Options, Provider

# JSON last needs a model that lets a message vanish.
MODELS: dict[Provider, str] = {"anthropic": "claude-sonnet-4-6", "openai-chat": "gpt-5.6"}
HEADLINE_TRACES = ("day", "book", "fund", "ops")
OTHER_TRACES = ("coding", "page", "cluster")
ARMS = {
    "Default": (Options(), 1),
    "Four workers, `resume`": (Options(resume=True), 4),
    "Checkpointed": (Options(policy="checkpointed"), 1),
}
SYSTEM = "You run a desk. Keep within the limits. " * 200  # 2,000 tokens
LABEL = "The current state is this JSON:\n"
REPLY_TOKENS = 300
COMPACT_EVERY = 50

Request = dict[str, Any]
Build = Callable[[int, str, Request], Request]
"""Makes the request to send from a wake's number, its state, and the request with no state."""


class Saving(NamedTuple):
    """How many times less than with JSON last."""

    share: float
    whole: float


def fetch(url: str, body: object = None) -> Any:
    request = urllib.request.Request(url, None if body is None else json.dumps(body).encode())
    request.add_header("Content-Type", "application/json")
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return json.loads(response.read() or "null")


def run(mock: str, provider: Provider, states: Sequence[str], build: Build) -> list[Any]:
    """The mock's log of one conversation. A refusal raises."""
    url = f"{mock}/{uuid4().hex}"
    fetch(f"{url}/mock/script", {"replies": [{"text_tokens": REPLY_TOKENS, "thinking": False}] * len(states)})
    is_anthropic = provider == "anthropic"
    request: Request = {"model": MODELS[provider]} | ({"system": SYSTEM, "max_tokens": 1024} if is_anthropic else {})
    for wake, state in enumerate(states):
        if wake % COMPACT_EVERY == 0:
            request["messages"] = [] if is_anthropic else [{"role": "system", "content": SYSTEM}]
        request["messages"].append({"role": "user", "content": f"Wake {wake}."})
        reply = fetch(url + ("/messages" if is_anthropic else "/chat/completions"), build(wake, state, request))
        content = reply["content"] if is_anthropic else reply["choices"][0]["message"]["content"]
        request["messages"].append({"role": "assistant", "content": content})
    return list(fetch(f"{url}/mock/log"))


def cached_by_hand(request: Request) -> Request:
    """Markers on the system prompt, on the end of the last request, and on the end of this one."""
    is_anthropic = "system" in request
    marker = (
        {"cache_control": {"type": "ephemeral"}} if is_anthropic else {"prompt_cache_breakpoint": {"mode": "explicit"}}
    )
    messages = list(request["messages"])
    for index in {len(messages) - 1, max(len(messages) - 3, 0), *([] if is_anthropic else [0])}:
        messages[index] = messages[index] | {
            "content": [{"type": "text", "text": messages[index]["content"], **marker}]
        }
    if is_anthropic:
        return request | {"messages": messages, "system": [{"type": "text", "text": SYSTEM, **marker}]}
    return request | {"messages": messages, "prompt_cache_options": {"mode": "explicit"}}


def json_last(_: int, state: str, request: Request) -> Request:
    """A trace's lines are minified JSON."""
    request = cached_by_hand(request)
    request["messages"].append({"role": "user", "content": LABEL + state})
    return request


def cost(log: list[Any]) -> float:
    return float(sum(entry["bill"]["cost"] for entry in log))


def cost_with_frames(
    addr: str, mock: str, provider: Provider, states: Sequence[str], options: Options, workers: int
) -> float:
    digests = []
    with ExitStack() as stack:
        conversations = [
            stack.enter_context(kernelframe.Client(addr)).conversation(options=options) for _ in range(workers)
        ]

        def build(wake: int, state: str, request: Request) -> Request:
            turn = conversations[wake % workers].prepare(state, request, provider=provider)
            digests.append(turn.frame.digest)
            return turn.request

        log = run(mock, provider, states, build)
    if [entry["digest"] for entry in log] != digests:
        raise SystemExit("a request did not show the current state, so its bill means nothing")
    return cost(log)


def savings(addr: str, mock: str, provider: Provider, trace: str) -> list[Saving]:
    """One for each of ARMS."""
    states = (ROOT / f"examples/traces/{trace}.jsonl").read_text(encoding="utf-8").splitlines()
    no_state = cost(run(mock, provider, states, lambda _, __, request: cached_by_hand(request)))
    baseline = cost(run(mock, provider, states, json_last))
    costs = [cost_with_frames(addr, mock, provider, states, *arm) for arm in ARMS.values()]
    return [Saving((baseline - no_state) / (ours - no_state), baseline / ours) for ours in costs]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()

    def show(model: str, name: str, row: Sequence[Saving]) -> None:
        print(f"| {model} | {name} |", *(f"{each.share:.2f} ({each.whole:.2f}) |" for each in row), flush=True)

    print("| Model | Trace |", *(f"{name} |" for name in ARMS))
    print("|---|---|" + "--:|" * len(ARMS))
    with server() as addr:
        for provider, model in MODELS.items():
            rows = []
            for trace in (*HEADLINE_TRACES, *OTHER_TRACES):
                with mock_provider() as mock:  # it keeps every request, so each trace has a new one
                    rows.append(savings(addr, mock, provider, trace))
                show(f"`{model}`", f"`{trace}`", rows[-1])
                if len(rows) == len(HEADLINE_TRACES):
                    means = [Saving(*map(geometric_mean, zip(*arm, strict=True))) for arm in zip(*rows, strict=True)]
                    show(f"`{model}`", "**mean of those four**", means)


if __name__ == "__main__":
    main()
