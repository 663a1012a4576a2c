"""A LangChain agent, on LangChain's fake model.

python langchain_agent.py [ADDR]
"""

import sys
from typing import Any, Self

from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatResult

import kernelframe
from desk import Desk
from kernelframe.langchain import KernelframeMiddleware


class ScriptedModel(FakeMessagesListChatModel):
    def bind_tools(self, *args: Any, **kwargs: Any) -> Self:
        return self

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        print(f"--- the model received\n{messages[-1].text}")
        return super()._generate(messages, *args, **kwargs)


buys = [AIMessage("", tool_calls=[{"id": f"call_{lot}", "name": "buy", "args": {"qty": 5}}]) for lot in range(2)]
desk = Desk()

with kernelframe.Client(sys.argv[1] if sys.argv[1:] else "127.0.0.1:50051") as client:
    agent = create_agent(
        ScriptedModel(responses=[*buys, AIMessage("Bought 10 AAPL.")]),
        tools=[desk.buy],
        system_prompt="You run a trading desk.",
        middleware=[KernelframeMiddleware(client, lambda request: desk)],
    )
    print(agent.invoke({"messages": [{"role": "user", "content": "Buy 10 AAPL, in two lots."}]})["messages"][-1].text)
