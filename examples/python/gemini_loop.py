"""A tool-use loop on Google's own SDK for Gemini, against a mock.

python gemini_loop.py [ADDR]
"""

import sys
from typing import Any

from google import genai
from google.genai import types

import kernelframe
from desk import BUY_SCHEMA, TASK, Desk
from mock_provider import mock_provider


def work(gemini: genai.Client, conversation: kernelframe.Conversation, desk: Desk, contents: list[Any]) -> str:
    """Calls the model, and the tools that it asks for, until it answers."""
    buy = types.FunctionDeclaration(name="buy", parameters_json_schema=BUY_SCHEMA)
    config = types.GenerateContentConfig(
        system_instruction="You run a trading desk.", tools=[types.Tool(function_declarations=[buy])]
    )
    request = {"model": "gemini-3.8-flash", "config": config, "contents": contents}
    while True:
        turn = conversation.prepare(desk, request, provider="gemini")
        response = gemini.models.generate_content(**turn.request)
        turn.observe(response)
        contents += [candidate.content for candidate in response.candidates or ()]
        if not response.function_calls:
            return response.text or ""
        results = [
            types.Part.from_function_response(name="buy", response={"output": desk.buy(**call.args or {})})
            for call in response.function_calls
        ]
        contents.append(types.Content(role="user", parts=results))


if __name__ == "__main__":
    with mock_provider() as url, kernelframe.Client(sys.argv[1] if sys.argv[1:] else None) as client:
        gemini = genai.Client(vertexai=False, api_key="unused", http_options=types.HttpOptions(base_url=url))
        print(work(gemini, client.conversation(), Desk(), [types.UserContent(TASK)]))
        print(client.savings())
