"""A tool-use loop on Anthropic's own SDK, against a mock.

python anthropic_loop.py [ADDR]
"""

import sys
from typing import Any

from anthropic import Anthropic

import kernelframe
from desk import BUY_SCHEMA, TASK, Desk
from mock_provider import mock_provider


def work(anthropic: Anthropic, conversation: kernelframe.Conversation, desk: Desk, messages: list[Any]) -> str:
    """Calls the model, and the tools that it asks for, until it answers."""
    request = {
        "model": "claude-opus-5-5",
        "max_tokens": 1024,
        "system": "You run a trading desk.",
        "tools": [{"name": "buy", "input_schema": BUY_SCHEMA}],
        "messages": messages,
    }
    while True:
        turn = conversation.prepare(desk, request, provider="anthropic")
        reply = anthropic.messages.create(**turn.request)
        turn.observe(reply)
        messages.append({"role": "assistant", "content": reply.content})
        calls = [block for block in reply.content if block.type == "tool_use"]
        results = [{"type": "tool_result", "tool_use_id": call.id, "content": desk.buy(**call.input)} for call in calls]
        if results:
            messages.append({"role": "user", "content": results})
        elif reply.stop_reason != "pause_turn":
            return "".join(block.text for block in reply.content if block.type == "text")


if __name__ == "__main__":
    with mock_provider() as url, kernelframe.Client(sys.argv[1] if sys.argv[1:] else None) as client:
        anthropic = Anthropic(base_url=url, api_key="unused")
        print(work(anthropic, client.conversation(), Desk(), [{"role": "user", "content": TASK}]))
        print(client.savings())
