"""Every way to use the client, in every scenario, through a provider's real SDK to the strict mock.

In each cell no request may be refused or lose reasoning, and the frames in each must compose to the current state.
`pytest -rs tests/test_grid.py` lists the cells that cannot exist, with the reasons.
"""

import asyncio
import json
import re
from dataclasses import dataclass
from itertools import pairwise

import pytest

import kernelframe
from frameworks import RULES, SUMMARY, GoogleADK, LangChain, LangChainMessages, OpenAIAgents, PydanticAI, quote
from loops import LangChainExample, LangGraph, LoopExample, Prepare, PydanticAIExample
from processes import in_new_process
from support import PATIENCE, Mock, desk, kinds

# The strictest model of each provider: Claude 5.5 and GPT-5.6 bind their reasoning to all that came before it.
MODELS = {
    "anthropic": "claude-opus-5-5",
    "openai-chat": "gpt-5.6",
    "openai-responses": "gpt-5.6",
    "gemini": "gemini-3-pro",
    "bedrock": "us.anthropic.claude-opus-5-5",
}
OPEN_MODEL = "Qwen/Qwen3-32B"  # for thinking on Chat Completions, where OpenAI's own models return none
ROWS = {
    Prepare: MODELS,
    LoopExample: MODELS,
    LangChain: MODELS,
    LangChainMessages: ["anthropic"],
    LangChainExample: ["anthropic"],
    LangGraph: MODELS,
    PydanticAI: MODELS,
    PydanticAIExample: ["anthropic"],
    OpenAIAgents: ["openai-chat", "openai-responses"],  # the two APIs that the SDK itself speaks
    GoogleADK: ["gemini", "anthropic"],  # likewise, short of LiteLLM
}


@dataclass(frozen=True)
class Scenario:
    acts: list  # each is a method of the agent, and its arguments
    replies: list
    newest: str  # the newest frame in each request: K for a keyframe, D for a delta
    states: tuple = (0, 1, 2, 3, 4)  # each request must show desk(n), for its n here
    uses: str | None = None
    resume: bool = False
    new_processes: bool = False
    is_cached: bool = False  # each request reads all of the one before from the cache
    last_has: str = ""  # a pattern in the last request, which shows that the scenario took place
    last_lacks: str = "(?!)"


ONE, TWO, THREE, FOUR = (("say", text) for text in ("one", "two", "three", "four"))
LONG, STREAMED = ("say", RULES), ("say", "streamed", True)
ANSWER, CALL, CALLS = {"text": "Noted."}, {"tool_calls": [{}]}, {"tool_calls": [{}, {}]}
THINKS = {"thinking": True}
SERVER_TOOLS = {"anthropic": "done", "openai-responses": "web_search", "gemini": "code_execution"}
RESULT = re.escape(quote())

SCENARIOS = {
    "chat turns": Scenario([LONG, STREAMED, THREE], [ANSWER] * 3, "KDD", is_cached=True),
    "parallel tools": Scenario(
        [ONE, STREAMED], [CALLS, ANSWER, CALLS, CALLS, ANSWER], "KDDDD", last_has=f"(.*?{RESULT}){{6}}"
    ),
    "server tool": Scenario(
        [ONE, TWO],
        [CALL | {"server_tool": "the provider's"}, ANSWER, ANSWER],
        "KDD",
        uses="server tools",
        last_has="server_tool_use|web_search_call|codeExecutionResult",
    ),
    # No frame may stand there, so the state stays as it was. test_adapters.py has what happens if it moves.
    "pending server tool": Scenario(
        [ONE, TWO], [{"server_tool": "pending"}, ANSWER, ANSWER], "KKD", (0, 0, 2), "server tools", last_has="srvtoolu"
    ),
    "paused turn": Scenario(
        [ONE, ("go_on",), TWO],
        [{"server_tool": "paused"}, ANSWER, ANSWER],
        "KKD",
        (0, 0, 2),
        "server tools",
        last_has="srvtoolu",
    ),
    "approval": Scenario(
        [ONE, ("approve", True)],
        [CALL, ANSWER],
        "KD",
        uses="approvals",
        resume=True,
        new_processes=True,
        last_has=RESULT,
    ),
    "denial": Scenario(
        [ONE, ("approve", False), TWO], [CALL, ANSWER, ANSWER], "KDD", uses="approvals", last_lacks=RESULT
    ),
    "thinking": Scenario(
        [ONE, TWO],
        [CALL | THINKS, ANSWER | THINKS, CALL | THINKS, ANSWER | THINKS],
        "KDDD",
        last_has="Thought 3|rs_000003",
    ),
    "regenerate": Scenario(
        [ONE, TWO, ("regenerate",), THREE],
        [ANSWER, {"text": "A poor answer."}, ANSWER, ANSWER],
        "KDDD",
        resume=True,
        last_lacks="A poor answer",
    ),
    "summary": Scenario(
        [ONE, TWO, ("summarise",), THREE, FOUR],
        [CALLS, *[ANSWER] * 4],
        "KDDKD",
        uses="summaries",
        last_has=SUMMARY,
        last_lacks=RESULT,
    ),
    "provider's summary": Scenario(
        [ONE, TWO, THREE, FOUR],
        [ANSWER, ANSWER | {"compaction": SUMMARY}, ANSWER, ANSWER],
        "KDKD",
        uses="compaction",
        last_has=SUMMARY,
    ),
    "a new process for each turn": Scenario(
        [LONG, STREAMED, THREE],
        [CALLS, ANSWER, CALL, ANSWER, ANSWER],
        "KDDDD",
        resume=True,
        new_processes=True,
        is_cached=True,
    ),
}

ANY = None
EXAMPLES = (LoopExample, LangChainExample, PydanticAIExample)
OPEN_CALLS, APPROVALS = ("pending server tool", "paused turn"), ("approval", "denial")
CANNOT_EXIST = [
    # scenarios, rows, providers, why
    (["server tool"], ANY, ["openai-chat"], "Chat Completions has no server tool that leaves a call in the history"),
    (["server tool"], ANY, ["bedrock"], "Converse runs no server tools for Claude"),
    (OPEN_CALLS, ANY, MODELS.keys() - {"anthropic"}, "only Anthropic leaves a server tool's call open"),
    (["provider's summary"], ANY, ["openai-chat", "gemini", "bedrock"], "this API does not compact a history"),
    (["server tool", *OPEN_CALLS], [GoogleADK], ["anthropic"], "ADK's AnthropicLlm raises at a server tool's block"),
    (["server tool", *OPEN_CALLS], [PydanticAIExample], ANY, "Pydantic AI drops the call of a tool that it lacks"),
    (["provider's summary"], [GoogleADK], ["anthropic"], "ADK's AnthropicLlm cannot read a compaction block"),
    (["provider's summary"], [LangChainExample], ANY, "ChatAnthropic needs a beta to read it, which the example lacks"),
    (APPROVALS, EXAMPLES, ANY, "the example runs its tool without asking"),
    (APPROVALS, [LangChainMessages], ANY, "LangChain cannot wait for an approval without a checkpointer"),
    (["thinking"], [LoopExample], ["openai-chat"], "the example's model returns no reasoning on Chat Completions"),
    (["thinking"], [LangChain, LangGraph], ["openai-chat"], "ChatOpenAI discards reasoning on Chat Completions"),
]


def cells():
    for cell in ((name, kind, provider) for name in SCENARIOS for kind in ROWS for provider in ROWS[kind]):
        name, kind, provider = cell
        reasons = [why for *among, why in CANNOT_EXIST if all(map(_is_among, cell, among))]
        marks = [pytest.mark.skip(reason=f"{name}: {why}") for why in reasons[:1]]
        yield pytest.param(*cell, marks=marks, id=f"{name}-{kind.__name__}-{provider}")


def _is_among(value, these):
    return these is ANY or value in these


def perform(acts, scenario, kind, model, addr, url, folder):
    """One agent, with a client of its own, does the acts."""
    mock = Mock(url)

    async def run(client):
        frames = {
            "client": client,
            "state": lambda _: desk(scenario.states[len(mock.log())]),
            "options": kernelframe.Options(resume=scenario.resume),
            "allow_system": model.endswith(OPEN_MODEL),  # a user message would erase its reasoning
        }
        async with kind(url, model, frames, folder, scenario.uses) as agent:
            for method, *arguments in acts:
                await getattr(agent, method)(*arguments)

    with kernelframe.Client(addr, timeout=PATIENCE) as client:
        asyncio.run(run(client))


@pytest.fixture(scope="module")
def keyframes(server):
    """The digest of each desk(n), and the legend."""
    with kernelframe.Client(server.addr, timeout=PATIENCE) as client:
        return [client.keyframe(desk(n)).digest for n in range(5)], client.legend()


@pytest.mark.filterwarnings(r"ignore:(?s).*Output may vary each run")  # LangChain's note on Gemini's code execution
@pytest.mark.parametrize(("name", "kind", "provider"), list(cells()))
def test_cell(server, keyframes, mock, tmp_path, name, kind, provider):
    scenario = SCENARIOS[name]
    model = OPEN_MODEL if (name, provider) == ("thinking", "openai-chat") else MODELS[provider]
    own_tool = {"server_tool": SERVER_TOOLS[provider]} if name == "server tool" else {}
    mock.script(scenario.replies[0] | own_tool, *scenario.replies[1:])
    summariser = Mock(f"{mock.url}/summariser")
    summariser.script({"text": SUMMARY})

    folder = None if kind is GoogleADK and not scenario.new_processes else tmp_path  # ADK's SQLite store is slow
    setting = (scenario, kind, f"{provider}:{model}", server.addr, mock.url, folder)
    if scenario.new_processes:
        for act in scenario.acts:
            in_new_process(perform, [act], *setting)
    else:
        perform(scenario.acts, *setting)

    digests, legend = keyframes
    log = mock.assert_sound(digests[n] for n in scenario.states[: len(scenario.replies)])
    assert "".join(kinds(entry["frames"])[-1] for entry in log) == scenario.newest
    last = json.dumps(log[-1]["body"])
    assert re.search(scenario.last_has, last)
    assert not re.search(scenario.last_lacks, last)
    assert json.dumps(log[1]["body"]).count(json.dumps(legend.strip())[1:40]) == 1
    assert "KERNEL" not in json.dumps(summariser.log())
    if scenario.is_cached:
        assert all(entry["bill"]["read"] >= before["bill"]["input"] for before, entry in pairwise(log))
