"""A tool-use loop on Bedrock's Converse API, with boto3, against a mock.

python bedrock_loop.py [ADDR]
"""

import sys
from typing import Any

import boto3  # type: ignore[import-untyped]

import kernelframe
from desk import BUY_SCHEMA, TASK, Desk
from mock_provider import mock_provider


def work(bedrock: Any, conversation: kernelframe.Conversation, desk: Desk, messages: list[Any]) -> str:
    """Calls the model, and the tools that it asks for, until it answers."""
    request = {
        "modelId": "us.anthropic.claude-opus-5-5",
        "system": [{"text": "You run a trading desk."}],
        "toolConfig": {"tools": [{"toolSpec": {"name": "buy", "inputSchema": {"json": BUY_SCHEMA}}}]},
        "messages": messages,
    }
    while True:
        turn = conversation.prepare(desk, request, provider="bedrock")
        response = bedrock.converse(**turn.request)
        turn.observe(response)
        reply = response["output"]["message"]
        messages.append(reply)
        calls = [block["toolUse"] for block in reply["content"] if "toolUse" in block]
        if not calls:
            return "".join(block.get("text", "") for block in reply["content"])
        results = [{"toolUseId": call["toolUseId"], "content": [{"text": desk.buy(**call["input"])}]} for call in calls]
        messages.append({"role": "user", "content": [{"toolResult": result} for result in results]})


if __name__ == "__main__":
    with mock_provider() as url, kernelframe.Client(sys.argv[1] if sys.argv[1:] else None) as client:
        bedrock = boto3.client(
            "bedrock-runtime", "us-east-1", endpoint_url=url, aws_access_key_id="unused", aws_secret_access_key="unused"
        )
        print(work(bedrock, client.conversation(), Desk(), [{"role": "user", "content": [{"text": TASK}]}]))
        print(client.savings())
