import asyncio

import agents
import pytest

from frameworks import OpenAIAgents, run
from support import desk, kinds

MODEL = "openai-responses:gpt-5.6"


def test_a_chain_of_response_ids_gets_deltas(workers):
    async def chain(framework):
        first = await agents.Runner.run(framework.agent, "one", auto_previous_response_id=True)
        await agents.Runner.run(framework.agent, "two", previous_response_id=first.last_response_id)

    run(workers.of(OpenAIAgents, MODEL), chain)
    assert kinds(workers.assert_sound(4)[-1]["frames"]) == "KDDD"


def test_a_frame_that_was_stored_as_a_dict_goes_on(workers, mock, client):
    kept = {"text": client.keyframe(desk(9)).text, "form": "user", "before": 0, "conversation": "c1"}
    answer = {"role": "assistant", "content": "Noted.", "provider_data": {"kernelframe": kept}}
    question = {"role": "user", "content": "Well?"}
    run(workers.of(OpenAIAgents, MODEL), lambda each: agents.Runner.run(each.agent, [question, answer, question]))
    assert kinds(workers.assert_sound(2)[-1]["frames"]) == "KDD"


def test_an_answer_from_a_model_that_replaced_the_wrapped_one_is_not_used(workers, mock):
    async def replaced():
        async with workers.of(OpenAIAgents, MODEL)() as framework:
            config = agents.RunConfig(model=agents.OpenAIResponsesModel("gpt-5.6", framework.sdk()))
            await agents.Runner.run(framework.agent, "one", run_config=config)

    with pytest.raises(agents.UserError, match="no frame"):
        asyncio.run(replaced())
    assert len(mock.log()) == 1


@pytest.mark.parametrize("mode", ["input", "previous_response_id"])
def test_a_compaction_session_is_accepted_and_gives_a_keyframe(workers, mock, client, mode):
    mock.script({"tool_calls": [{}]}, *[{"text": "Noted."}] * 4)
    make = workers.of(OpenAIAgents, MODEL)

    async def converse():
        async with make() as framework:
            session = agents.OpenAIResponsesCompactionSession(
                "s1",
                framework.session,
                client=framework.sdk(),
                model="gpt-5.6",
                compaction_mode=mode,
                should_trigger_compaction=lambda _: len(mock.log()) == 2,
            )
            for text in ("one", "two", "three"):
                await agents.Runner.run(framework.agent, text, session=session)

    asyncio.run(converse())
    log = mock.log()
    assert [entry["refusal"] for entry in log] == [None] * 5
    assert mode in log.pop(2)["body"]
    assert [kinds(entry["frames"]) for entry in log] == ["K", "KD", "K", "KD"]
    assert [entry["digest"] for entry in log] == [client.keyframe(desk(n)).digest for n in (0, 1, 3, 4)]
