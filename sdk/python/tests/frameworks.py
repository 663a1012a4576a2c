"""An agent in each framework, on a provider's real SDK and the strict mock, for the tests and the benchmark.

Its history is kept as JSON, or in the framework's own store, so that the next agent can be as new as another process's.
"""

import asyncio
import json
import os
from contextlib import AsyncExitStack

os.environ.update(LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false", OPENAI_AGENTS_DISABLE_TRACING="1")
os.environ.update(OTEL_SDK_DISABLED="true", AWS_EC2_METADATA_DISABLED="true", PYDANTIC_AI_NO_BANNER="1")

import agents
import anthropic
import boto3
import openai
import pydantic_ai
from google import genai
from google.adk.agents import LlmAgent, RunConfig
from google.adk.agents.run_config import StreamingMode
from google.adk.apps.app import App, EventsCompactionConfig
from google.adk.apps.llm_event_summarizer import LlmEventSummarizer
from google.adk.models import Gemini
from google.adk.models.anthropic_llm import AnthropicLlm
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_aws import ChatBedrockConverse
from langchain_core.messages import messages_from_dict, messages_to_dict
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from pydantic_ai.messages import ModelMessagesTypeAdapter
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.bedrock import BedrockConverseModel
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.bedrock import BedrockProvider
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.openai import OpenAIProvider

from kernelframe import google_adk, openai_agents
from kernelframe.langchain import KernelframeMiddleware
from kernelframe.pydantic_ai import KernelframeCapability

KEY = "not-a-key"
RULES = "Keep within the limits, and go flat before the close. " * 400  # long enough for any provider to cache
THREAD = {"configurable": {"thread_id": "t1"}}
_aws = boto3.Session(aws_access_key_id=KEY, aws_secret_access_key=KEY, region_name="us-east-1")


def quote() -> str:
    """Quote a price."""
    return "4.83"


class Framework:
    """model is "provider:name". frames is the adapter's arguments, or None for an agent without kernelframe."""

    def __init__(self, url, model, frames, store=None, **settings):
        self.url, self.store = url, {} if store is None else store
        self.provider, _, self.name = model.partition(":")
        self.stack = AsyncExitStack()
        self.agent = self.build(frames, **settings)

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.stack.aclose()

    def sdk(self):
        if self.provider == "bedrock":
            client = _aws.client("bedrock-runtime", endpoint_url=self.url)
            self.stack.callback(client.close)
        elif self.provider == "gemini":
            client = genai.Client(vertexai=False, api_key=KEY, http_options={"base_url": self.url})
            self.stack.push_async_callback(client.aio.aclose)
        else:
            kind = anthropic.AsyncAnthropic if self.provider == "anthropic" else openai.AsyncOpenAI
            client = kind(base_url=self.url, api_key=KEY, max_retries=0)
            self.stack.push_async_callback(client.close)
        return client


class LangChain(Framework):
    """With a checkpointer. It runs blocking, since LangChain shares its asyncio connections between event loops."""

    def build(self, frames, others=(), tools=(quote,), **settings):
        middleware = [*others, *([KernelframeMiddleware(**frames)] if frames else [])]
        model = self.model(**settings)
        return create_agent(model, tools, system_prompt=RULES, middleware=middleware, checkpointer=self.checkpointer())

    def checkpointer(self):
        return self.store.setdefault("saver", InMemorySaver())

    def model(self, **settings):
        if self.provider == "bedrock":
            client = self.sdk()
            return ChatBedrockConverse(model=self.name, client=client, bedrock_client=client, disable_streaming=True)
        settings |= {"model": self.name, "base_url": self.url, "api_key": KEY, "max_retries": 0}
        if self.provider == "anthropic":
            return ChatAnthropic(**settings)
        if self.provider == "gemini":
            return ChatGoogleGenerativeAI(**settings, vertexai=False)
        return ChatOpenAI(**settings, use_responses_api=self.provider == "openai-responses", stream_usage=True)

    def run(self, input, stream, config=None):
        events = list(self.agent.stream(input, config, stream_mode=["values", "messages"] if stream else ["values"]))
        return next(state for mode, state in reversed(events) if mode == "values")

    async def say(self, text, stream=False):
        return self.run({"messages": [text]}, stream, THREAD)


class LangChainMessages(LangChain):
    """With no checkpointer: the caller stores the messages, and nothing else."""

    def checkpointer(self):
        return None

    async def say(self, text, stream=False):
        history = messages_from_dict(json.loads(self.store.get("json", "[]")))
        state = self.run({"messages": [*history, text]}, stream)
        self.store["json"] = json.dumps(messages_to_dict(state["messages"]))


class PydanticAI(Framework):
    def build(self, frames, others=(), tools=(quote,), **settings):
        kind, provider, argument = {
            "anthropic": (AnthropicModel, AnthropicProvider, "anthropic_client"),
            "bedrock": (BedrockConverseModel, BedrockProvider, "bedrock_client"),
            "gemini": (GoogleModel, GoogleProvider, "client"),
            "openai-chat": (OpenAIChatModel, OpenAIProvider, "openai_client"),
            "openai-responses": (OpenAIResponsesModel, OpenAIProvider, "openai_client"),
        }[self.provider]
        if self.provider == "openai-chat" and "gpt" in self.name:
            settings["thinking"] = False  # or Pydantic AI refuses tools
        return pydantic_ai.Agent(
            kind(self.name, provider=provider(**{argument: self.sdk()})),
            instructions=RULES,
            tools=tools,
            model_settings={"max_tokens": 4096, **settings},
            capabilities=[*others, *([KernelframeCapability(**frames)] if frames else [])],
        )

    async def say(self, text, stream=False):
        async def drain(ctx, events):
            async for _ in events:
                pass

        history = ModelMessagesTypeAdapter.validate_json(self.store.get("json", "[]"))
        result = await self.agent.run(text, message_history=history, event_stream_handler=drain if stream else None)
        self.store["json"] = result.all_messages_json()


class OpenAIAgents(Framework):
    def build(self, frames, tools=None, **settings):
        kind = agents.OpenAIChatCompletionsModel if self.provider == "openai-chat" else agents.OpenAIResponsesModel
        agent = agents.Agent(
            "desk",
            instructions=RULES,
            model=kind(self.name, self.sdk()),
            model_settings=agents.ModelSettings(include_usage=True, **settings),
            tools=[agents.function_tool(quote)] if tools is None else tools,
        )
        return openai_agents.KernelframeAdapter(**frames).attach(agent) if frames else agent

    async def say(self, text, stream=False):
        session = agents.SQLiteSession("s1")
        self.stack.callback(session.close)
        await session.add_items(json.loads(self.store.get("json", "[]")))
        if stream:
            async for _ in agents.Runner.run_streamed(self.agent, text, session=session).stream_events():
                pass
        else:
            await agents.Runner.run(self.agent, text, session=session)
        self.store["json"] = json.dumps(await session.get_items())


class GoogleADK(Framework):
    def build(self, frames, tools=(quote,), summarise_every=None, **settings):
        kind = Gemini if self.provider == "gemini" else AnthropicLlm
        model = kind(model=self.name, client=self.sdk())
        agent = LlmAgent(name="desk", instruction=RULES, model=model, tools=list(tools), **settings)
        if frames:
            google_adk.KernelframeAdapter(**frames).attach(agent)
        sessions = self.store.setdefault("sessions", InMemorySessionService())
        app = App(name="desk", root_agent=agent)
        if summarise_every:
            app.events_compaction_config = EventsCompactionConfig(
                summarizer=LlmEventSummarizer(model), compaction_interval=summarise_every, overlap_size=0
            )
        return Runner(app=app, session_service=sessions, auto_create_session=True)

    async def say(self, text, stream=False):
        message = genai.types.Content(
            role="user", parts=[genai.types.Part(text=text) if isinstance(text, str) else text]
        )
        config = RunConfig(streaming_mode=StreamingMode.SSE if stream else StreamingMode.NONE)
        events = self.agent.run_async(user_id="u1", session_id="s1", new_message=message, run_config=config)
        return [event async for event in events]


def talk(make, *texts, stream=False):
    """Says each text to a new agent."""

    async def run():
        for text in texts:
            async with make() as agent:
                result = await agent.say(text, stream)
        return result

    return asyncio.run(run())
