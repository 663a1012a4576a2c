import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    LLMToolSelectorMiddleware,
    ModelRetryMiddleware,
    PIIMiddleware,
    SummarizationMiddleware,
    wrap_model_call,
)
from langchain.chat_models import init_chat_model
from langchain_core.language_models.fake_chat_models import FakeListChatModel, GenericFakeChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

import kernelframe
from frameworks import LangChain
from kernelframe.langchain import KernelframeMiddleware, is_frame
from support import PATIENCE, assert_compose_to, assert_requests_compose, desk, eventually, kinds

THREAD = {"configurable": {"thread_id": "t1"}}
KEEPING = kernelframe.Options(policy="conversation_cached")


def asks_for_a_quote(messages):
    return next(message.text for message in reversed(messages) if not is_frame(message)).startswith("go")


class Model(GenericFakeChatModel):
    """Calls the tool after each "go", and keeps the requests. LangChain's fake has no tools of its own."""

    requests: list
    streamed: int = 0
    failures: int = 0

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, *args, **kwargs):
        self.requests.append(messages)
        if self.failures:
            self.failures -= 1
            raise ConnectionError("the provider is down")
        calls = [{"id": f"c{len(self.requests)}", "name": "quote", "args": {}}] * asks_for_a_quote(messages)
        return ChatResult(generations=[ChatGeneration(message=AIMessage("all done", tool_calls=calls))])

    def _stream(self, *args, **kwargs):
        self.streamed += 1
        yield from super()._stream(*args, **kwargs)
        if asks_for_a_quote(self.requests[-1]):
            call = {"id": f"c{len(self.requests)}", "name": "quote", "args": "{}", "index": 0}
            yield ChatGenerationChunk(message=AIMessageChunk("", tool_call_chunks=[call]))

    def texts(self):
        return [
            [block["text"] for message in request for block in message.content_blocks if "text" in block]
            for request in self.requests
        ]

    def newest_frames(self):
        return "".join(kinds(texts)[-1:] for texts in self.texts())


def quote():
    """Quote a price."""
    return "4.83"


def make_agent(client, *, outer=(), inner=(), checkpointer=None, state=None, **settings):
    model = Model(messages=iter([]), requests=[])
    settings.setdefault("options", KEEPING)
    frames = KernelframeMiddleware(client, state or (lambda request: desk(len(model.requests))), **settings)
    middleware = [*outer, frames, *inner]
    return model, create_agent(model, [quote], system_prompt="Rules.", middleware=middleware, checkpointer=checkpointer)


async def drain(events):
    return [event async for event in events]


RUNS = {
    "invoke": lambda agent, *args: agent.invoke(*args),
    "ainvoke": lambda agent, *args: asyncio.run(agent.ainvoke(*args)),
    "stream": lambda agent, *args: list(agent.stream(*args, stream_mode="messages")),
    "astream": lambda agent, *args: asyncio.run(drain(agent.astream(*args, stream_mode="messages"))),
}


@pytest.mark.parametrize("how", RUNS)
def test_deltas_within_a_run_and_across_runs(client, how):
    model, agent = make_agent(client, checkpointer=InMemorySaver())
    for _ in range(2):
        RUNS[how](agent, {"messages": ["go"]}, THREAD)
    assert model.newest_frames() == "KDDD"
    assert model.streamed == (4 if "stream" in how else 0)
    assert model.requests[0][0].text == f"Rules.\n\n{client.legend()}"
    assert_requests_compose(client, model.texts())
    history = agent.get_state(THREAD).values["messages"]
    assert [message.type for message in history] == ["human", "ai", "tool", "ai"] * 2
    assert "KERNEL" not in repr(history)
    assert [is_frame(message) for message in model.requests[1][1:]] == [True, False, False, False, True]


def test_a_history_handed_back_with_no_checkpointer(client):
    model, agent = make_agent(client, legend=False, panes=lambda _: [kernelframe.Pane("News", "Calm.")])
    history = agent.invoke({"messages": ["go"]})["messages"]
    agent.invoke({"messages": ["go"]})
    agent.invoke({"messages": [*history, "go"]})
    assert model.newest_frames() == "KDKDDD"
    assert model.requests[-1][0].text == "Rules."
    assert model.requests[-1][-1].text.endswith("PANE News\n> Calm.\n")


def test_summarisation_gives_a_keyframe(client):
    summariser = SummarizationMiddleware(
        FakeListChatModel(responses=["Nothing happened."]), trigger=("messages", 9), keep=("messages", 2)
    )
    model, agent = make_agent(client, inner=[summariser], checkpointer=InMemorySaver())
    for _ in range(3):
        agent.invoke({"messages": ["go"]}, THREAD)
    assert model.newest_frames() == "KDDDKD"
    assert_requests_compose(client, model.texts())


@pytest.mark.parametrize(
    "block",
    [
        {"type": "compaction", "content": "Quiet."},
        {"type": "non_standard", "value": {"type": "compaction", "content": "Quiet."}},
    ],
)
def test_a_providers_compaction_gives_a_keyframe(client, block):
    model, agent = make_agent(client)
    history = agent.invoke({"messages": ["go"]})["messages"]
    agent.invoke({"messages": [*history, AIMessage([block]), "go"]})
    assert model.newest_frames() == "KDKD"


def keeping(select):
    return wrap_model_call(lambda request, handler: handler(request.override(messages=select(request.messages))))


@pytest.mark.parametrize("side", ["outer", "inner"])
def test_trimming_on_either_side_gives_keyframes(client, side):
    model, agent = make_agent(client, **{side: [keeping(lambda messages: messages[-1:])]})
    agent.invoke({"messages": ["go"]})
    assert model.newest_frames() == "KK"


def test_a_model_that_later_middleware_chooses_gets_the_frame(client):
    other = Model(messages=iter([]), requests=[])
    switch = wrap_model_call(lambda request, handler: handler(request.override(model=other)))
    _, agent = make_agent(client, inner=[switch], state=lambda request: desk(len(request.messages)))
    agent.invoke({"messages": ["go"]})
    assert other.newest_frames() == "KD"


@pytest.mark.parametrize("wrap", ["configurable", "bound", "with fallbacks"])
def test_a_model_inside_one_of_langchains_wrappers(workers, mock, client, wrap):
    fields = {"configurable_fields": ["temperature"]} if wrap == "configurable" else {}
    model = init_chat_model("anthropic:claude-sonnet-4-6", base_url=mock.url, api_key="unused", **fields)
    model = model.bind(max_tokens=99) if wrap == "bound" else model if fields else model.with_fallbacks([model])
    frames = KernelframeMiddleware(client, lambda _: desk(len(mock.log())))
    create_agent(model, [quote], middleware=[frames]).invoke({"messages": ["go"]})
    assert "cache_control" in str(workers.assert_sound(2)[-1]["body"])


def test_an_answer_made_without_the_frame_is_not_used(client):
    _, agent = make_agent(client, inner=[wrap_model_call(lambda request, _: request.model.invoke("hi"))])
    with pytest.raises(kernelframe.NotHeldError):
        agent.invoke({"messages": ["go"]})


def test_another_middlewares_own_model_call_is_left_alone(client):
    @wrap_model_call
    def consult(request, handler):
        request.model.bind_tools([quote]).invoke("Which tools?")
        return handler(request)

    model, agent = make_agent(client, inner=[consult], state=lambda request: desk(len(request.messages)))
    agent.invoke({"messages": ["go"]})
    assert [kinds(texts) for texts in model.texts()] == ["", "K", "", "KD"]


@pytest.mark.parametrize("has_threads", [True, False])
def test_concurrent_threads_never_share_a_base(client, has_threads):
    def state(request):
        return desk(len(request.messages), request.messages[0].text)

    model, agent = make_agent(client, state=state, checkpointer=InMemorySaver() if has_threads else None)

    def run(owner):
        config = {"configurable": {"thread_id": owner}} if has_threads else None
        agent.invoke({"messages": [owner, "go"]}, config)
        texts = [texts for texts in model.texts() if owner in texts][-1][1:]
        return kinds(texts), f"owner={owner}\n" in texts[1]

    with ThreadPoolExecutor(6) as threads:
        assert set(threads.map(run, "abcdef")) == {("KD", True)}


def test_idle_threads_are_closed_and_no_frame_means_no_model_call(serve):
    server = serve()
    with kernelframe.Client(server.addr, pool_idle=0.05, timeout=PATIENCE) as client:
        make_agent(client)[1].invoke({"messages": ["go"]})
        eventually(lambda: server.streams() == 0)
    server.kill()
    with kernelframe.Client(server.addr, timeout=0.1) as client:
        model, agent = make_agent(client)
        with pytest.raises(kernelframe.UnavailableError):
            agent.invoke({"messages": ["go"]})
    assert model.requests == []


def test_state_from_a_coroutine(client):
    async def state(request):
        return desk(len(request.messages))

    model, agent = make_agent(client, state=state)
    RUNS["ainvoke"](agent, {"messages": ["go"]})
    assert model.newest_frames() == "KD"
    with pytest.raises(TypeError, match="ainvoke"):
        agent.invoke({"messages": ["go"]})


def test_a_subagent_does_not_disturb_its_parents_thread(client):
    frames = KernelframeMiddleware(client, lambda request: desk(len(request.messages)), options=KEEPING)
    child_model, parent_model = (Model(messages=iter([]), requests=[]) for _ in range(2))
    child = create_agent(child_model, [quote], middleware=[frames])

    @tool("quote")
    def delegate():
        """Ask a subagent."""
        return child.invoke({"messages": ["go"]})["messages"][-1].text

    parent = create_agent(parent_model, [delegate], middleware=[frames], checkpointer=InMemorySaver())
    parent.invoke({"messages": ["go"]}, THREAD)
    assert (parent_model.newest_frames(), child_model.newest_frames()) == ("KD", "KD")


@pytest.mark.parametrize(("how", "config"), [("invoke", THREAD), ("astream", None)])
@pytest.mark.parametrize(
    ("policy", "sent", "stored"), [("stateless_redraw", "KKKK", ""), ("checkpointed", "KDDD", "K")]
)
def test_transient_frames_are_sent_and_never_stored(server, client, how, config, policy, sent, stored):
    model, agent = make_agent(client, options=kernelframe.Options(policy=policy), model="gpt-4o")
    history = agent.invoke({"messages": ["go"]}, config)["messages"]
    RUNS[how](agent, {"messages": [*history, "go"]}, config)
    assert model.newest_frames() == sent
    assert kinds(model.texts()[1][:-1]) == stored
    assert kinds(message.text for message in history) == ""
    assert kinds(model.texts()[-1]) == stored + sent[-1]
    assert_compose_to(server, [(texts, desk(turn)) for turn, texts in enumerate(model.texts())])


def test_another_agent_and_a_retry_go_on_with_deltas(server, client):
    history = make_agent(client)[1].invoke({"messages": ["go"]})["messages"]
    retry = ModelRetryMiddleware(initial_delay=0, jitter=False)
    model, agent = make_agent(client, outer=[retry])
    model.failures = 1
    agent.invoke({"messages": [*history, "go"]})
    assert model.newest_frames() == "DDD"
    assert_compose_to(server, [(texts, desk(turn)) for turn, texts in enumerate(model.texts())])


def test_a_history_with_frames_among_its_messages_goes_on(server, client):
    keyframe = HumanMessage(client.keyframe(desk(0)).text, id="kernelframe:lineage:1")
    model, agent = make_agent(client, state=lambda _: desk(1))
    agent.invoke({"messages": ["hi", keyframe, AIMessage("Hello."), "go"]})
    assert kinds(model.texts()[-1]) == "KD"
    assert_compose_to(server, [(texts, desk(1)) for texts in model.texts()])


def test_the_stock_middleware_is_given_the_same_messages(client):
    def given(*frames):
        seen = {"selector": [], "summariser": [], "pii": []}

        class Selector(FakeListChatModel):
            def with_structured_output(self, schema):
                return RunnableLambda(lambda asked: seen["selector"].append(asked[-1].text) or {"tools": ["quote"]})

        class Summariser(FakeListChatModel):
            def _call(self, messages, *args, **kwargs):
                seen["summariser"].append(messages[-1].text)
                return "Quiet."

        middleware = [
            PIIMiddleware("email", detector=lambda text: seen["pii"].append(text) or []),
            SummarizationMiddleware(Summariser(responses=[]), trigger=("messages", 7), keep=("messages", 2)),
            LLMToolSelectorMiddleware(model=Selector(responses=[])),
        ]
        model = Model(messages=iter([]), requests=[])
        agent = create_agent(model, [quote], middleware=[*middleware, *frames], checkpointer=InMemorySaver())
        for turn in range(5):
            agent.invoke({"messages": ["first", f"task {turn}"]}, THREAD)
        return seen

    without = given()
    assert all(without.values())
    assert given(KernelframeMiddleware(client, lambda request: desk(len(request.messages)))) == without


@pytest.mark.parametrize("name", ["anthropic:claude-opus-5-5", "bedrock:us.anthropic.claude-sonnet-4-6"])
def test_append_counts_a_call_once_that_is_both_a_block_and_in_tool_calls(client, mock, tmp_path, name):
    mock.script({"tool_calls": [{}, {}]}, {"text": "Noted."})
    framework = LangChain(mock.url, name, None, tmp_path)
    model = framework.model().bind_tools([quote])
    conversation, messages = client.conversation(), [HumanMessage("go")]
    where = {"provider": "bedrock"} if framework.provider == "bedrock" else {}  # where roles must alternate
    conversation.append(desk(0), messages, **where)
    messages.append(answer := model.invoke(messages))
    assert [block["type"] for block in answer.content].count("tool_use") == len(answer.tool_calls) == 2
    for call in answer.tool_calls:
        with pytest.raises(kernelframe.MessagesError, match="no result yet"):
            conversation.append(desk(1), messages, **where)
        messages.append(ToolMessage(quote(), tool_call_id=call["id"]))
    conversation.append(desk(1), messages, **where)
    model.invoke(messages)
    asyncio.run(framework.stack.aclose())
    log = mock.assert_sound(client.keyframe(desk(turn)).digest for turn in range(2))
    assert kinds(log[-1]["frames"]) == "KD"


def test_only_new_messages_are_read_and_an_edit_in_place_reaches_the_model(client, monkeypatch):
    read, on_the_wire = [], kernelframe.langchain.on_the_wire
    monkeypatch.setattr("kernelframe.langchain.on_the_wire", lambda each: read.append(each) or on_the_wire(each))
    model, agent = make_agent(client, model="gemma-3-27b")  # whose frames join the user's message, in a copy
    history = []
    for _ in range(10):
        read.clear()
        history = agent.invoke({"messages": [*history, "My card is 4111."]})["messages"]
    assert len(read) == 3
    for message in history[::2]:
        message.content = "My card is hidden."
    agent.invoke({"messages": [*history, "Thanks."]})
    assert ["4111" in str(texts) for texts in model.texts()[-2:]] == [True, False]
