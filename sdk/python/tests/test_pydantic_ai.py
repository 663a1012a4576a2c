import asyncio
from dataclasses import replace

import pytest
from pydantic_ai import Agent
from pydantic_ai.capabilities import AbstractCapability, CompactionResult, ProcessHistory
from pydantic_ai.messages import (
    CompactionPart,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    UserPromptPart,
)
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

import kernelframe
from kernelframe.pydantic_ai import KernelframeCapability
from support import PATIENCE, assert_compose_to, assert_requests_compose, desk, eventually, kinds


def prompts(messages):
    contents = (part.content for message in messages for part in message.parts if isinstance(part, UserPromptPart))
    return [text for content in contents for text in ([content] if isinstance(content, str) else content)]


def frames_in(messages):
    notes = (message.provider_details["kernelframe"] for message in messages if isinstance(message, ModelResponse))
    return [note["text"] for note in notes if note["text"]]


class Desk:
    """An agent whose model calls the tool after each "go", and keeps the texts of the requests."""

    def __init__(self, client, *others, state=None, **settings):
        self.requests, self.streamed = [], 0
        settings.setdefault("options", kernelframe.Options(policy="conversation_cached"))
        frames = KernelframeCapability(client, state or (lambda ctx: desk(len(self.requests))), **settings)
        model = FunctionModel(self.answer, stream_function=self.stream)
        self.agent = Agent(model, instructions="Rules.", capabilities=[frames, *others])
        self.agent.tool_plain(name="quote")(lambda: "4.83")

    async def answer(self, messages, info):
        self.instructions = info.instructions
        self.requests.append(prompts(messages))
        await asyncio.sleep(0)
        answers = [message for message in messages if isinstance(message, ModelResponse)]
        has_quote = answers and (answers[-1].tool_calls or answers[-1].state == "suspended")
        wants_quote = "go" in prompts(messages[-1:]) and not has_quote
        return ModelResponse([ToolCallPart("quote") if wants_quote else TextPart("done")])

    async def stream(self, messages, info):
        self.streamed += 1
        part = (await self.answer(messages, info)).parts[0]
        yield part.content if isinstance(part, TextPart) else {0: DeltaToolCall("quote", "{}")}

    def newest_frames(self):
        return "".join(kinds(request)[-1:] for request in self.requests)

    def run(self, history=None):
        return asyncio.run(self.agent.run("go", message_history=history)).all_messages()

    def run_stream(self, history=None):
        async def run():
            async with self.agent.run_stream("go", message_history=history) as result:
                await result.get_output()
                return result.all_messages()

        return asyncio.run(run())


HOW = pytest.mark.parametrize("run", [Desk.run, Desk.run_stream])


@HOW
def test_deltas_within_a_run_and_across_runs(client, run):
    agent = Desk(client)
    stored = ModelMessagesTypeAdapter.dump_json(run(agent))
    history = run(agent, ModelMessagesTypeAdapter.validate_json(stored))
    assert agent.newest_frames() == kinds(frames_in(history)) == "KDDD"
    assert agent.streamed == (4 if run is Desk.run_stream else 0)
    assert agent.instructions == f"Rules.\n\n{client.legend().strip()}"
    assert_requests_compose(client, agent.requests)


def test_a_fork_goes_on_with_a_delta(client):
    agent = Desk(client, legend=False, panes=lambda _: [kernelframe.Pane("News", "Calm.")])
    history = agent.run()
    agent.run(history)
    agent.run(history)
    assert agent.newest_frames() == "KDDDDD"
    assert agent.instructions == "Rules."
    assert agent.requests[-1][-1].endswith("PANE News\n> Calm.\n")


@HOW
def test_a_history_processor_that_trims(client, run):
    def trim(messages):
        return messages[-1:] if len(agent.requests) == 2 else messages

    agent = Desk(client, ProcessHistory(trim))
    run(agent, run(agent))
    assert agent.newest_frames() == "KDKD"
    assert_requests_compose(client, agent.requests)


def test_a_providers_compaction_gives_a_keyframe(client):
    agent = Desk(client)
    *history, answer = agent.run()
    agent.run([*history, replace(answer, parts=[CompactionPart("Quiet.", provider_name="anthropic"), *answer.parts])])
    assert agent.newest_frames() == "KDKD"


class CompactsOnce(AbstractCapability):
    """Compacts the second request of a run, after its delta was made."""

    async def before_model_request(self, ctx, request_context):
        if ctx.run_step == 2:
            ctx.request_compaction()
        return request_context

    async def compact_history(self, ctx, request):
        part = CompactionPart("Quiet.")
        return CompactionResult(messages=[ModelRequest([part]), request.messages[-1]], part=part, handler="test")


@HOW
def test_compaction_after_the_hooks_gets_a_keyframe_too(client, run):
    agent = Desk(client, CompactsOnce())
    run(agent, run(agent))
    assert agent.newest_frames() == "KKDK"
    assert_requests_compose(client, agent.requests)


def test_concurrent_runs_never_share_a_base(client):
    async def state(ctx):
        return desk(ctx.run_step, ctx.deps)

    agent = Desk(client, state=state).agent

    async def run(owner):
        texts = frames_in((await agent.run("go", deps=owner)).all_messages())
        return kinds(texts), f"owner={owner}\n" in texts[0]

    async def run_all():
        return await asyncio.gather(*map(run, "abcdef"))

    assert set(asyncio.run(run_all())) == {("KD", True)}


def test_idle_conversations_are_closed_and_no_frame_means_no_request(serve):
    server = serve()
    with kernelframe.Client(server.addr, pool_idle=0.05, timeout=PATIENCE) as client:
        Desk(client).run()
        eventually(lambda: server.streams() == 0)
    server.kill()
    with kernelframe.Client(server.addr, timeout=0.1) as client:
        agent = Desk(client, legend=False)
        with pytest.raises(kernelframe.UnavailableError):
            agent.run()
    assert agent.requests == []


def test_a_request_trimmed_after_the_hooks_gets_a_keyframe_too(client):
    class Trims(AbstractCapability):
        async def prepare_model_request(self, ctx, request_context):
            return (
                replace(request_context, messages=request_context.messages[-1:])
                if ctx.run_step > 1
                else request_context
            )

    agent = Desk(client, Trims())
    assert kinds(frames_in(agent.run())) == "KK"
    assert kinds(agent.requests[-1]) == "K"
    assert_requests_compose(client, agent.requests)


def test_a_paused_turn_is_resumed_as_it_stands(client):
    agent = Desk(client)
    *history, answer = agent.run()
    asyncio.run(agent.agent.run(message_history=[*history, replace(answer, state="suspended")]))
    assert agent.requests[2:] == [agent.requests[1]]


@HOW
@pytest.mark.parametrize(
    ("policy", "sent", "stored"), [("stateless_redraw", "KKKK", ""), ("checkpointed", "KDDD", "K")]
)
def test_transient_frames_are_sent_and_never_stored(server, client, run, policy, sent, stored):
    agent = Desk(client, options=kernelframe.Options(policy=policy), model="gpt-4o")
    *history, answer = run(agent, run(agent))
    assert agent.newest_frames() == sent
    assert kinds(frames_in(history)) == stored
    assert kinds(agent.requests[-1]) == stored + sent[-1]
    asyncio.run(agent.agent.run(message_history=[*history, replace(answer, state="suspended")]))
    assert len(agent.requests) == 5
    assert_compose_to(server, [(texts, desk(turn)) for turn, texts in enumerate(agent.requests)])


def test_another_agent_goes_on_with_deltas(server, client):
    first, second = (Desk(client) for _ in range(2))
    second.run(first.run())
    assert second.newest_frames() == "DD"
    assert_compose_to(server, [(texts, desk(turn)) for turn, texts in enumerate(second.requests)])
