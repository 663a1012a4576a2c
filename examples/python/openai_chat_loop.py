"""A tool-use loop on OpenAI's own SDK, with Chat Completions, against a mock.

python openai_chat_loop.py [ADDR]
"""

import json
import sys
from typing import Any

from openai import OpenAI

import kernelframe
from desk import BUY_SCHEMA, TASK, Desk
from mock_provider import mock_provider


def work(openai: OpenAI, conversation: kernelframe.Conversation, desk: Desk, messages: list[Any]) -> str:
    """Calls the model, and the tools that it asks for, until it answers."""
    request = {
        "model": "gpt-5.6",
        "reasoning_effort": "none",  # on this API, the model takes tools only without reasoning
        "tools": [{"type": "function", "function": {"name": "buy", "parameters": BUY_SCHEMA}}],
        "messages": messages,
    }
    while True:
        turn = conversation.prepare(desk, request, provider="openai-chat")
        completion = openai.chat.completions.create(**turn.request)
        turn.observe(completion)
        reply = completion.choices[0].message
        messages.append(reply)
        if not reply.tool_calls:
            return str(reply.content)
        for call in reply.tool_calls:
            result = desk.buy(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


if __name__ == "__main__":
    with mock_provider() as url, kernelframe.Client(sys.argv[1] if sys.argv[1:] else None) as client:
        messages = [{"role": "system", "content": "You run a trading desk."}, {"role": "user", "content": TASK}]
        print(work(OpenAI(base_url=f"{url}/v1", api_key="unused"), client.conversation(), Desk(), messages))
        print(client.savings())
