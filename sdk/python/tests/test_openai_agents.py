import asyncio

import agents
import pytest

import kernelframe
from frameworks import OpenAIAgents, quote
from support import kinds

MODEL = "openai-responses:gpt-5.6"


def run(make, input, **arguments):
    async def once():
        async with make() as framework:
            given = await input(framework.agent) if callable(input) else input
            return await agents.Runner.run(framework.agent, given, **arguments)

    return asyncio.run(once())


def test_previous_response_id_gets_keyframes(workers):
    make = workers.of(OpenAIAgents, MODEL)
    first = run(make, "one", auto_previous_response_id=True)
    run(make, "two", previous_response_id=first.last_response_id)
    assert kinds(workers.assert_sound(4)[-1]["frames"]) == "KKKK"


def test_an_approval_in_another_process_keeps_the_deltas(workers):
    settings = {"tools": [agents.function_tool(quote, needs_approval=True)]}
    make = workers.of(OpenAIAgents, MODEL, settings, options=kernelframe.Options(resume=True))
    saved = run(make, "one").to_state().to_string()

    async def approved(agent):
        state = await agents.RunState.from_string(agent, saved)
        state.approve(*state.get_interruptions())
        return state

    run(make, approved)
    assert kinds(workers.assert_sound(2)[-1]["frames"]) == "KD"


def test_an_answer_from_a_model_that_replaced_the_wrapped_one_is_not_used(workers, mock):
    async def replaced():
        async with workers.of(OpenAIAgents, MODEL)() as framework:
            config = agents.RunConfig(model=agents.OpenAIResponsesModel("gpt-5.6", framework.sdk()))
            await agents.Runner.run(framework.agent, "one", run_config=config)

    with pytest.raises(agents.UserError, match="no frame"):
        asyncio.run(replaced())
    assert len(mock.log()) == 1
