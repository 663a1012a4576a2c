"""An agent in each framework, on a provider's real SDK and the strict mock, for the tests and the benchmark.

Each keeps its history in a folder, by the framework's own store or serialiser, so that another process can go on.
"""

import asyncio
import json
import os
import sqlite3
from contextlib import AsyncExitStack, closing
from typing import ClassVar

os.environ.update(LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false", OPENAI_AGENTS_DISABLE_TRACING="1")
os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True")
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
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.tools import FunctionTool
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_anthropic import ChatAnthropic
from langchain_aws import ChatBedrockConverse
from langchain_core.messages import RemoveMessage, messages_from_dict, messages_to_dict
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command
from pydantic_ai.capabilities import NativeTool
from pydantic_ai.messages import ModelMessagesTypeAdapter
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.bedrock import BedrockConverseModel
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.native_tools import CodeExecutionTool, WebSearchTool
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.bedrock import BedrockProvider
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.openai import OpenAIProvider

from kernelframe import google_adk, openai_agents
from kernelframe.langchain import KernelframeMiddleware
from kernelframe.pydantic_ai import KernelframeCapability
from sdks import Chat, sdk_for

KEY = "not-a-key"
RULES = "Keep within the limits, and go flat before the close. " * 400  # long enough for any provider to cache
THREAD = {"configurable": {"thread_id": "t1"}}
_aws = boto3.Session(aws_access_key_id=KEY, aws_secret_access_key=KEY, region_name="us-east-1")


def quote() -> str:
    """Quote a price."""
    return "4.83"


class Framework:
    """model is "provider:name". frames is the adapter's arguments, or None for an agent without kernelframe.

    uses is what the agent is set up for: "approvals", "server tools", or ADK's "summaries".
    """

    def __init__(self, url, model, frames, folder=None, uses=None, **settings):
        self.url, self.folder, self.uses = url, folder, uses
        self.provider, _, self.name = model.partition(":")
        self.stack = AsyncExitStack()
        self.agent = self.build(frames, **settings)

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.stack.aclose()

    def sdk(self, provider=None, url=None):
        provider, url = provider or self.provider, url or self.url
        if provider == "bedrock":
            client = _aws.client("bedrock-runtime", endpoint_url=url)
            self.stack.callback(client.close)
        elif provider == "gemini":
            client = genai.Client(vertexai=False, api_key=KEY, http_options={"base_url": url})
            self.stack.push_async_callback(client.aio.aclose)
        else:
            kind = anthropic.AsyncAnthropic if provider == "anthropic" else openai.AsyncOpenAI
            client = kind(base_url=url, api_key=KEY, max_retries=0)
            self.stack.push_async_callback(client.close)
        return client

    def load(self):
        file = self.folder / "history.json"
        return file.read_text() if file.exists() else "[]"

    def save(self, text):
        (self.folder / "history.json").write_text(text)


class Prepare(Framework):
    """The history has the SDK's own objects while the process lasts, and is their JSON in the next."""

    def build(self, frames):
        self.state = frames["state"]
        self.conversation = frames["client"].conversation(options=frames.get("options"))
        sdk = self.stack.enter_context(closing(sdk_for(self.provider, self.url)))
        self.chat = Chat(self.provider, sdk, self.name, RULES)
        self.chat.history += json.loads(self.load())
        self.stack.callback(
            lambda: self.save(
                json.dumps(self.chat.history, default=lambda model: model.model_dump(mode="json", exclude_none=True))
            )
        )

    async def say(self, text, stream=False):
        self.chat.say(text)
        while self.chat.send(self.conversation.prepare(self.state(None), self.chat.request, provider=self.provider)):
            pass


class LangChain(Framework):
    """With a checkpointer. It runs blocking, since LangChain shares its asyncio connections between event loops."""

    def build(self, frames, tools=(quote,), **settings):
        middleware = [KernelframeMiddleware(**frames)] if frames else []
        if self.uses == "approvals":
            middleware.insert(0, HumanInTheLoopMiddleware({"quote": True}))
        model = self.model(**settings)
        return create_agent(model, tools, system_prompt=RULES, middleware=middleware, checkpointer=self.checkpointer())

    def checkpointer(self):
        database = sqlite3.connect(self.folder / "threads.db", check_same_thread=False)
        database.execute("pragma synchronous = off")
        return SqliteSaver(self.stack.enter_context(closing(database)))

    def model(self, **settings):
        if self.provider == "bedrock":
            client = self.sdk()
            return ChatBedrockConverse(model=self.name, client=client, bedrock_client=client, disable_streaming=False)
        settings |= {"model": self.name, "base_url": self.url, "api_key": KEY, "max_retries": 0}
        if self.provider == "anthropic":
            return ChatAnthropic(**settings)
        if self.provider == "gemini":
            return ChatGoogleGenerativeAI(**settings, vertexai=False)
        if self.provider == "openai-chat" and "gpt" in self.name:
            settings["reasoning_effort"] = "none"  # or it takes no tools
        return ChatOpenAI(**{"use_responses_api": self.provider == "openai-responses", **settings}, stream_usage=True)

    def run(self, input, stream=False, config=THREAD):
        modes = ["values", "messages"] if stream else ["values"]
        return [state for mode, state in self.agent.stream(input, config, stream_mode=modes) if mode == "values"][-1]

    async def say(self, text, stream=False):
        self.run({"messages": [text]}, stream)

    async def approve(self, is_approved):
        self.run(Command(resume={"decisions": [{"type": "approve" if is_approved else "reject"}]}))

    async def regenerate(self):
        self.run({"messages": [RemoveMessage(self.agent.get_state(THREAD).values["messages"][-1].id)]})


class LangChainMessages(LangChain):
    """With no checkpointer: the caller stores the messages, and nothing else."""

    def checkpointer(self):
        return None

    def history(self):
        return messages_from_dict(json.loads(self.load()))

    def run_on(self, messages, stream=False):
        self.save(json.dumps(messages_to_dict(self.run({"messages": messages}, stream, None)["messages"])))

    async def say(self, text, stream=False):
        self.run_on([*self.history(), text], stream)

    async def regenerate(self):
        self.run_on(self.history()[:-1])


class PydanticAI(Framework):
    deps = None
    MODELS: ClassVar = {
        "anthropic": (AnthropicModel, AnthropicProvider, "anthropic_client"),
        "bedrock": (BedrockConverseModel, BedrockProvider, "bedrock_client"),
        "gemini": (GoogleModel, GoogleProvider, "client"),
        "openai-chat": (OpenAIChatModel, OpenAIProvider, "openai_client"),
        "openai-responses": (OpenAIResponsesModel, OpenAIProvider, "openai_client"),
    }

    def build(self, frames, tools=(quote,), **settings):
        if self.provider == "openai-chat" and "gpt" in self.name:
            settings["thinking"] = False  # or Pydantic AI refuses tools
        capabilities = [*self.capabilities(), *([KernelframeCapability(**frames)] if frames else [])]
        if self.uses == "server tools":  # Pydantic AI ignores the call of one that it lacks
            capabilities.append(NativeTool(CodeExecutionTool() if self.provider == "gemini" else WebSearchTool()))
        asks = self.uses == "approvals"
        return pydantic_ai.Agent(
            self.model(),
            instructions=RULES,
            tools=[pydantic_ai.Tool(tool, requires_approval=asks) for tool in tools],
            output_type=[str, pydantic_ai.DeferredToolRequests] if asks else str,
            model_settings={"max_tokens": 4096, **settings},
            capabilities=capabilities,
        )

    def capabilities(self):
        return []

    def model(self):
        kind, provider, argument = self.MODELS[self.provider]
        return kind(self.name, provider=provider(**{argument: self.sdk()}))

    def history(self):
        return ModelMessagesTypeAdapter.validate_json(self.load())

    async def run(self, text, history, **arguments):
        result = await self.agent.run(text, message_history=history, deps=self.deps, **arguments)
        self.save(result.all_messages_json().decode())

    async def say(self, text, stream=False):
        async def drain(ctx, events):
            async for _ in events:
                pass

        await self.run(text, self.history(), event_stream_handler=drain if stream else None)

    async def approve(self, is_approved):
        history = self.history()
        approvals = {call.tool_call_id: is_approved for call in history[-1].tool_calls}
        await self.run(None, history, deferred_tool_results=pydantic_ai.DeferredToolResults(approvals=approvals))

    async def regenerate(self):
        await self.run(None, self.history()[:-1])


class OpenAIAgents(Framework):
    def model(self):
        if self.provider == "openai-chat":  # by default it sends reasoning back only to DeepSeek
            return agents.OpenAIChatCompletionsModel(
                self.name, self.sdk(), should_replay_reasoning_content=lambda _: True
            )
        return agents.OpenAIResponsesModel(self.name, self.sdk())

    def build(self, frames, tools=(quote,), **settings):
        if self.provider == "openai-chat" and "gpt" in self.name:
            settings["reasoning"] = {"effort": "none"}  # or it takes no tools
        self.session = agents.SQLiteSession("s1", self.folder / "sessions.db" if self.folder else ":memory:")
        self.stack.callback(self.session.close)
        agent = agents.Agent(
            "desk",
            instructions=RULES,
            model=self.model(),
            model_settings=agents.ModelSettings(include_usage=True, **settings),
            tools=[agents.function_tool(tool, needs_approval=self.uses == "approvals") for tool in tools],
        )
        return openai_agents.KernelframeAdapter(**frames).attach(agent) if frames else agent

    async def say(self, text, stream=False):
        if stream:
            result = agents.Runner.run_streamed(self.agent, text, session=self.session)
            async for _ in result.stream_events():
                pass
        else:
            result = await agents.Runner.run(self.agent, text, session=self.session)
        if result.interruptions:
            self.save(result.to_state().to_string())

    async def approve(self, is_approved):
        state = await agents.RunState.from_string(self.agent, self.load())
        (state.approve if is_approved else state.reject)(*state.get_interruptions())
        await self.say(state)

    async def regenerate(self):
        while (item := await self.session.pop_item()).get("role") != "user":
            pass
        await self.say([item])


class GoogleADK(Framework):
    SESSION: ClassVar = {"user_id": "u1", "session_id": "s1"}

    def build(self, frames, tools=(quote,), **settings):
        kind = Gemini if self.provider == "gemini" else AnthropicLlm
        tools = [FunctionTool(tool, require_confirmation=self.uses == "approvals") for tool in tools]
        model = kind(model=self.name, client=self.sdk())
        agent = LlmAgent(name="desk", instruction=RULES, model=model, tools=tools, **settings)
        if frames:
            google_adk.KernelframeAdapter(**frames).attach(agent)
        app = App(name="desk", root_agent=agent)
        if self.uses == "summaries":
            writer = Gemini(model="gemini-2.0-flash", client=self.sdk("gemini", f"{self.url}/summariser"))
            app.events_compaction_config = EventsCompactionConfig(
                summarizer=LlmEventSummarizer(writer), compaction_interval=2, overlap_size=0
            )
        sessions = SqliteSessionService(str(self.folder / "sessions.db")) if self.folder else InMemorySessionService()
        return Runner(app=app, session_service=sessions, auto_create_session=True)

    async def events(self):
        return (await self.agent.session_service.get_session(app_name="desk", **self.SESSION)).events

    async def send(self, part, stream=False):
        config = RunConfig(streaming_mode=StreamingMode.SSE if stream else StreamingMode.NONE)
        message = genai.types.Content(role="user", parts=[part])
        async for _ in self.agent.run_async(**self.SESSION, new_message=message, run_config=config):
            pass

    async def say(self, text, stream=False):
        await self.send({"text": text}, stream)

    async def approve(self, is_approved):
        *_, ask = (call for event in await self.events() for call in event.get_function_calls())
        await self.send({"function_response": {"id": ask.id, "name": ask.name, "response": {"confirmed": is_approved}}})

    async def regenerate(self):
        *_, asked = (event for event in await self.events() if event.author == "user")
        await self.agent.rewind_async(**self.SESSION, rewind_before_invocation_id=asked.invocation_id)
        await self.send(*asked.content.parts)


def run(make, act):
    async def once():
        async with make() as framework:
            return await act(framework)

    return asyncio.run(once())


def talk(make, *texts, stream=False):
    """Says each text to a new agent."""
    for text in texts:
        run(make, lambda agent, text=text: agent.say(text, stream))
