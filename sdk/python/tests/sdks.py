"""Each provider's own SDK, with made-up credentials and a loopback address, so that none looks for its own."""

import os

import anthropic
import boto3
import openai
from google import genai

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
