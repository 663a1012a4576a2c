"""A LangChain agent on ChatAnthropic, against a mock.

python langchain_agent.py [ADDR]
"""

import sys
from typing import Any

from langchain.agents import create_agent
from langchain.chat_models import init_chat_model

import kernelframe
from desk import TASK, Desk
from kernelframe.langchain import KernelframeMiddleware
from mock_provider import mock_provider


def new_agent(client: kernelframe.Client, desk: Desk, url: str) -> Any:
    return create_agent(
        init_chat_model("anthropic:claude-opus-5-5", base_url=url, api_key="unused"),
        tools=[desk.buy],
        system_prompt="You run a trading desk.",
        middleware=[KernelframeMiddleware(client, lambda request: desk)],
    )


if __name__ == "__main__":
    with mock_provider() as url, kernelframe.Client(sys.argv[1] if sys.argv[1:] else None) as client:
        print(new_agent(client, Desk(), url).invoke({"messages": [TASK]})["messages"][-1].text)
        print(client.savings())
