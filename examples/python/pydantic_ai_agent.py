"""A Pydantic AI agent, on Pydantic AI's function model.

python pydantic_ai_agent.py [ADDR]
"""

import sys

from pydantic_ai import Agent, RunContext
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

import kernelframe
from desk import Desk
from kernelframe.pydantic_ai import KernelframeCapability

script = iter([ToolCallPart("buy", {"qty": 5}), ToolCallPart("buy", {"qty": 5})])


def model(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    print(f"--- the model received\n{getattr(messages[-1].parts[-1], 'content', None)}")
    return ModelResponse([next(script, None) or TextPart("Bought 10 AAPL.")])


def buy(ctx: RunContext[Desk], qty: int) -> str:
    return ctx.deps.buy(qty)


with kernelframe.Client(sys.argv[1] if sys.argv[1:] else "127.0.0.1:50051") as client:
    agent = Agent(
        FunctionModel(model),
        deps_type=Desk,
        tools=[buy],
        instructions="You run a trading desk.",
        capabilities=[KernelframeCapability(client, lambda ctx: ctx.deps)],
    )
    print(agent.run_sync("Buy 10 AAPL, in two lots.", deps=Desk()).output)
