"""prepare on each provider's own SDK, and the examples' own code, with the same methods as a framework's agent."""

import json
import pickle
from collections.abc import Mapping
from contextlib import closing
from importlib import import_module

import langchain_agent
import langgraph_graph
import pydantic_ai_agent
import pytest
from langchain_core.messages import HumanMessage, RemoveMessage, ToolMessage, messages_to_dict
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelRequest, UserPromptPart
from pydantic_ai.providers.anthropic import AnthropicProvider

import kernelframe
from frameworks import RULES, SUMMARY, THREAD, Framework, LangChain, LangChainMessages, PydanticAI, quote
from kernelframe._chats import CHATS
from kernelframe._placing import is_assistants
from kernelframe._shapes import fields_of
from sdks import sdk_for


class Prepare(Framework):
    """The history has the SDK's own objects while the process lasts, and is their JSON in the next."""

    def build(self, frames):
        self.state = frames["state"]
        self.settings = {"provider": self.provider, "allow_system": frames["allow_system"]}
        self.conversation = frames["client"].conversation(options=frames["options"])
        sdk = self.stack.enter_context(closing(sdk_for(self.provider, self.url)))
        self.chat = CHATS[self.provider](sdk, self.name, RULES)
        self.chat.history = json.loads(self.load())
        self.stack.callback(lambda: self.save(json.dumps(self.chat.history, default=_as_data)))

    def step(self):
        turn = self.conversation.prepare(self.state(None), self.chat.request(), **self.settings)
        turn.observe(self.chat.send(turn.request))

    def work(self):
        self.step()
        while self.chat.calls and self.uses != "approvals":
            self.chat.answer_calls(quote())
            self.step()
        (self.folder / "waiting").write_bytes(pickle.dumps(self.chat.calls))

    async def say(self, text, stream=False):
        self.chat.say(text)
        self.work()

    async def approve(self, is_approved):
        with pytest.raises(kernelframe.MessagesError, match="no result yet"):
            self.step()
        self.chat.calls = pickle.loads((self.folder / "waiting").read_bytes())
        self.chat.answer_calls(quote() if is_approved else "Not approved.")
        self.work()

    async def regenerate(self):
        while is_assistants(fields_of(self.chat.history[-1])):
            self.chat.history.pop()
        self.work()

    async def summarise(self):
        self.chat.history.clear()
        self.chat.say(SUMMARY)
        self.chat.history.append(_reply(self.provider, "I see."))

    async def go_on(self):
        self.work()


def _as_data(model):
    return model.model_dump(mode="json", exclude_none=True)


def _reply(provider, text):
    if provider == "gemini":
        return {"role": "model", "parts": [{"text": text}]}
    return {"role": "assistant", "content": [{"text": text}] if provider == "bedrock" else text}


class Desk(Mapping):
    """Stands for the examples' desk, with the state that the test gives at the moment that it is read."""

    def __init__(self, state):
        self._state = state

    def items(self):
        return self._state(None).items()

    def __getitem__(self, name):
        return self._state(None)[name]

    def __iter__(self):
        return iter(self._state(None))

    def __len__(self):
        return len(self._state(None))

    def buy(self, qty: int) -> str:
        """Buy shares."""
        return quote()


class LoopExample(Prepare):
    """anthropic_loop.py and its kin."""

    def work(self):
        example = import_module(f"{self.provider.replace('-', '_')}_loop")
        example.work(self.chat.sdk, self.conversation, Desk(self.state), self.chat.history)

    async def go_on(self):
        """The example does so by itself."""


class LangChainExample(LangChainMessages):
    def build(self, frames):
        return langchain_agent.new_agent(frames["client"], Desk(frames["state"]), self.url)

    async def summarise(self):
        self.save(json.dumps(messages_to_dict([HumanMessage(SUMMARY)])))


class PydanticAIExample(PydanticAI):
    def build(self, frames):
        self.deps = Desk(frames["state"])
        return pydantic_ai_agent.new_agent(frames["client"], AnthropicProvider(anthropic_client=self.sdk()))

    async def summarise(self):
        self.save(ModelMessagesTypeAdapter.dump_json([ModelRequest([UserPromptPart(SUMMARY)])]).decode())


class LangGraph(LangChain):
    """The plain StateGraph of langgraph_graph.py, on any provider."""

    def build(self, frames):
        desk = Desk(frames["state"])
        graph = langgraph_graph.new_graph(frames["client"], desk, self.model(), self.provider, self.name)
        return graph.compile(self.checkpointer(), interrupt_before=["tools"] if self.uses == "approvals" else None)

    async def approve(self, is_approved):
        if not is_approved:
            [call] = self.agent.get_state(THREAD).values["messages"][-1].tool_calls
            refusal = ToolMessage("Not approved.", tool_call_id=call["id"], name=call["name"])
            self.agent.update_state(THREAD, {"messages": [refusal]}, as_node="tools")
        self.run(None)

    async def summarise(self):
        self.agent.update_state(THREAD, {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), HumanMessage(SUMMARY)]})
