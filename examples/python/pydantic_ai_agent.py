"""A Pydantic AI agent on Anthropic's SDK, against a mock.

python pydantic_ai_agent.py [ADDR]
"""

import sys

from pydantic_ai import Agent, RunContext
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider

import kernelframe
from desk import TASK, Desk
from kernelframe.pydantic_ai import KernelframeCapability
from mock_provider import mock_provider


def buy(ctx: RunContext[Desk], qty: int) -> str:
    return ctx.deps.buy(qty)


def new_agent(client: kernelframe.Client, provider: AnthropicProvider) -> Agent[Desk]:
    return Agent(
        AnthropicModel("claude-opus-5-5", provider=provider),
        deps_type=Desk,
        tools=[buy],
        instructions="You run a trading desk.",
        capabilities=[KernelframeCapability(client, lambda ctx: ctx.deps)],
    )


if __name__ == "__main__":
    with mock_provider() as url, kernelframe.Client(sys.argv[1] if sys.argv[1:] else None) as client:
        agent = new_agent(client, AnthropicProvider(base_url=url, api_key="unused"))
        print(agent.run_sync(TASK, deps=Desk()).output)
        print(client.savings())
