"""Each provider's own SDK, with made-up credentials and a loopback address, so that none looks for its own."""

import os

import anthropic
import boto3
import openai
from google import genai

from kernelframe._chats import CHATS
from kernelframe._conversation import HISTORY_KEYS

ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("ANTHROPIC_", "OPENAI_", "GOOGLE_", "GEMINI_", "AWS_"))
} | {
    "ANTHROPIC_API_KEY": "unused",
    "OPENAI_API_KEY": "unused",
    "GEMINI_API_KEY": "unused",
    "AWS_ACCESS_KEY_ID": "unused",
    "AWS_SECRET_ACCESS_KEY": "unused",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OTEL_SDK_DISABLED": "true",
}
"""The same, for a program that leaves it to the SDK to find a key."""


def sdk_for(provider, url):
    if provider == "anthropic":
        return anthropic.Anthropic(base_url=url, api_key="unused", max_retries=0)
    if provider == "gemini":
        return genai.Client(vertexai=False, api_key="unused", http_options={"base_url": url})
    if provider == "bedrock":
        return boto3.client(
            "bedrock-runtime", "us-east-1", endpoint_url=url, aws_access_key_id="unused", aws_secret_access_key="unused"
        )
    return openai.OpenAI(base_url=url, api_key="unused", max_retries=0)


class Chat:
    """A conversation with one tool, as kernelframe.check holds it."""

    def __init__(self, provider, sdk, model, system):
        self.request, self._send, self._says = CHATS[provider][-1](sdk, model, system)
        self.history = self.request[HISTORY_KEYS.get(provider, "messages")]

    def say(self, text):
        self.history.append(self._says(text))

    def send(self, turn):
        """Adds the reply, and the results of any tools that it calls. Returns those results."""
        answer = self._send(turn.request)
        turn.observe(answer.response)
        self.history += answer.reply + answer.results
        return answer.results
