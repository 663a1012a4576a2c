"""A tool-use loop on Bedrock's Converse API, with boto3, against a mock.

python bedrock_loop.py [ADDR]
"""

import sys
from typing import Any

import boto3  # type: ignore[import-untyped]

import kernelframe
from desk import BUY_SCHEMA, Desk
from mock_provider import mock_provider

desk = Desk()

with mock_provider() as url, kernelframe.Client(sys.argv[1] if sys.argv[1:] else None) as client:
    bedrock = boto3.client(
        "bedrock-runtime", "us-east-1", endpoint_url=url, aws_access_key_id="unused", aws_secret_access_key="unused"
    )
    conversation = client.conversation()
    messages: list[Any] = [{"role": "user", "content": [{"text": "Buy 10 AAPL, in two lots."}]}]
    request = {
        "modelId": "us.anthropic.claude-sonnet-4-6",
        "system": [{"text": "You run a trading desk."}],
        "toolConfig": {"tools": [{"toolSpec": {"name": "buy", "inputSchema": {"json": BUY_SCHEMA}}}]},
        "messages": messages,
    }

    while True:
        turn = conversation.prepare(desk, request, provider="bedrock")
        response = bedrock.converse(**turn.request)
        turn.observe(response["usage"])
        reply = response["output"]["message"]
        messages.append(reply)
        calls = [block["toolUse"] for block in reply["content"] if "toolUse" in block]
        if not calls:
            break
        results = [{"toolUseId": call["toolUseId"], "content": [{"text": desk.buy(**call["input"])}]} for call in calls]
        messages.append({"role": "user", "content": [{"toolResult": result} for result in results]})

print(reply["content"][-1]["text"])
