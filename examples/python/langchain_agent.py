"""A LangChain agent on ChatAnthropic, against a mock.

python langchain_agent.py [ADDR]
"""

import sys

from langchain.agents import create_agent
from langchain.chat_models import init_chat_model

import kernelframe
from desk import Desk
from kernelframe.langchain import KernelframeMiddleware
from mock_provider import mock_provider

desk = Desk()

with mock_provider() as url, kernelframe.Client(sys.argv[1] if sys.argv[1:] else None) as client:
    agent = create_agent(
        init_chat_model("anthropic:claude-opus-5-5", base_url=url, api_key="unused"),
        tools=[desk.buy],
        system_prompt="You run a trading desk.",
        middleware=[KernelframeMiddleware(client, lambda request: desk)],
    )
    result = agent.invoke({"messages": [{"role": "user", "content": "Buy 10 AAPL, in two lots."}]})

print(result["messages"][-1].text)
