"""A tool-use loop on Anthropic's own SDK, against a mock.

python anthropic_loop.py [ADDR]
"""

import sys
from typing import Any

from anthropic import Anthropic

import kernelframe
from desk import BUY_SCHEMA, Desk
from mock_provider import mock_provider

desk = Desk()

with mock_provider() as url, kernelframe.Client(sys.argv[1] if sys.argv[1:] else None) as client:
    anthropic = Anthropic(base_url=url, api_key="unused")
    conversation = client.conversation()
    messages: list[Any] = [{"role": "user", "content": "Buy 10 AAPL, in two lots."}]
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
        turn.observe(reply.usage)
        messages.append({"role": "assistant", "content": reply.content})
        calls = [block for block in reply.content if block.type == "tool_use"]
        if not calls:
            break
        results = [{"type": "tool_result", "tool_use_id": call.id, "content": desk.buy(**call.input)} for call in calls]
        messages.append({"role": "user", "content": results})

print(*(block.text for block in reply.content if block.type == "text"))
