"""A tool-use loop on OpenAI's own SDK, with the Responses API, against a mock.

python openai_responses_loop.py [ADDR]
"""

import json
import sys
from typing import Any

from openai import OpenAI

import kernelframe
from desk import BUY_SCHEMA, TASK, Desk
from mock_provider import mock_provider


def work(openai: OpenAI, conversation: kernelframe.Conversation, desk: Desk, items: list[Any]) -> str:
    """Calls the model, and the tools that it asks for, until it answers."""
    request = {
        "model": "gpt-5.6",
        "instructions": "You run a trading desk.",
        "tools": [{"type": "function", "name": "buy", "parameters": BUY_SCHEMA, "strict": False}],
        "input": items,  # the whole history: with previous_response_id every frame would be a keyframe
    }
    while True:
        turn = conversation.prepare(desk, request, provider="openai-responses")
        response = openai.responses.create(**turn.request)
        turn.observe(response)
        items += response.output
        calls = [item for item in response.output if item.type == "function_call"]
        if not calls:
            return str(response.output_text)
        for call in calls:
            result = desk.buy(**json.loads(call.arguments))
            items.append({"type": "function_call_output", "call_id": call.call_id, "output": result})


if __name__ == "__main__":
    with mock_provider() as url, kernelframe.Client(sys.argv[1] if sys.argv[1:] else None) as client:
        openai = OpenAI(base_url=f"{url}/v1", api_key="unused")
        print(work(openai, client.conversation(), Desk(), [{"role": "user", "content": TASK}]))
        print(client.savings())
