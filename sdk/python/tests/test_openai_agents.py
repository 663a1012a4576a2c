import asyncio

import agents
import pytest

import kernelframe
from frameworks import OpenAIAgents
from support import desk, kinds

MODEL = "openai-responses:gpt-5.6"


def run(make, input, **arguments):
    async def once():
        async with make() as framework:
            return await agents.Runner.run(framework.agent, input, **arguments)

    return asyncio.run(once())


def test_previous_response_id_gets_keyframes(workers):
    make = workers.of(OpenAIAgents, MODEL)
    first = run(make, "one", auto_previous_response_id=True)
    run(make, "two", previous_response_id=first.last_response_id)
    assert kinds(workers.assert_sound(4)[-1]["frames"]) == "KKKK"


def test_a_frame_that_was_stored_as_a_dict_goes_on(workers, mock, blocking_client):
    kept = {"text": blocking_client.keyframe(desk(9)).text, "form": "user", "before": 0, "conversation": "c1"}
    answer = {"role": "assistant", "content": "Noted.", "provider_data": {"kernelframe": kept}}
    question = {"role": "user", "content": "Well?"}
    run(workers.of(OpenAIAgents, MODEL, options=kernelframe.Options(resume=True)), [question, answer, question])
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
def test_a_compaction_session_is_accepted_and_gives_a_keyframe(workers, mock, blocking_client, mode):
    mock.script({"tool_calls": [{}]}, *[{"text": "Noted."}] * 4)
    make = workers.of(OpenAIAgents, MODEL, options=kernelframe.Options(resume=True))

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
    assert [entry["digest"] for entry in log] == [blocking_client.keyframe(desk(n)).digest for n in (0, 1, 3, 4)]
