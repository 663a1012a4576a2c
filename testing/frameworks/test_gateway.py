"""Tool loops through the gateway, by clients that are given only a base URL and the tag."""

import json
import os
import re
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anthropic
import openai
import pytest
import smolagents

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
BINDING = "claude-opus-5-5"  # it answers 400 if anything before its thinking has changed
TURNS = 5
SCHEMA = {"type": "object", "properties": {}}
CHAT_TOOLS: Any = [{"type": "function", "function": {"name": "count", "parameters": SCHEMA}}]
# Without these, LiteLLM fetches its tables from the internet.
OFFLINE = {
    f"LITELLM_LOCAL_{name}": "True"
    for name in ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")
}


def state(count: int) -> dict[str, Any]:
    return {"count": count, **{f"note{i}": f"the cargo of ship {i} is waiting in the harbour" for i in range(60)}}


def call(url: str, body: object = None) -> Any:
    with urllib.request.urlopen(url, None if body is None else json.dumps(body).encode()) as response:
        return json.load(response)


@dataclass
class Run:
    """One conversation with the mock, which calls the tool at each turn but the last."""

    gateway: str
    mock: str
    name: str

    @property
    def url(self) -> str:
        return f"{self.gateway}/proxy/mock/{self.name}"

    def system(self, count: int) -> str:
        return f'You count.\n<kernel_state thread="{self.name}">{json.dumps(state(count))}</kernel_state>'

    def script(self, last: object = None) -> None:
        replies = [{"tool_calls": [{}]}] * (TURNS - 1) + [last or {"text": "Done."}]
        call(f"{self.mock}/{self.name}/mock/script", {"replies": replies})

    def check(self, thinks: bool = False) -> None:
        log = call(f"{self.mock}/{self.name}/mock/log")
        assert len(log) == TURNS
        for count, entry in enumerate(log):
            alone = {"provider": "anthropic", "request": {"messages": []}, "state": state(count)}
            assert (entry["refusal"], entry["dropped_reasoning"]) == (None, 0)
            assert entry["digest"] == call(f"{self.gateway}/v1/prepare", alone)["frame"]["digest"]
            assert entry["frames"][-1].startswith("KERNEL DELTA") == (count > 0)
            assert not thinks or json.dumps(entry["body"]).count('"signature"') == count


@pytest.fixture(scope="session")
def servers(tmp_path_factory: pytest.TempPathFactory) -> Iterator[tuple[str, str]]:
    pipe = subprocess.PIPE
    with subprocess.Popen([ROOT / "bin/mockprovider"], stdin=pipe, stdout=pipe, text=True) as mock:
        assert mock.stdout
        url = mock.stdout.readline().strip()
        flags = [f"--{name}=127.0.0.1:0" for name in ("listen", "metrics-listen", "http-listen")]
        flags += [
            f"--upstream=mock={url}",
            f"--upstream=anthropic={url}/docs",
            f"--store={tmp_path_factory.mktemp('frames')}",
        ]
        with subprocess.Popen([ROOT / "bin/frame-server", *flags], stderr=pipe, text=True) as server:
            assert server.stderr
            try:
                yield "http://" + json.loads(server.stderr.readline())["http"], url
            finally:
                server.kill()


@pytest.fixture
def run(servers: tuple[str, str], request: pytest.FixtureRequest) -> Run:
    return Run(*servers, re.sub(r"\W", "-", request.node.name))


def test_curl(run: Run) -> None:
    run.script()
    messages: list[Any] = [{"role": "user", "content": "Count."}]
    for count in range(TURNS):
        body = {"model": BINDING, "max_tokens": 99, "system": run.system(count), "messages": messages}
        body["tools"] = [{"name": "count", "input_schema": SCHEMA}]
        curl = ["curl", "-sS", "--fail-with-body", f"{run.url}/v1/messages", "-d", json.dumps(body)]
        content = json.loads(subprocess.check_output(curl))["content"]
        result = {"type": "tool_result", "tool_use_id": content[-1].get("id"), "content": "Counted."}
        messages += [{"role": "assistant", "content": content}, {"role": "user", "content": [result]}]
    run.check(thinks=True)


@pytest.mark.parametrize("streams", [False, True])
def test_anthropic(run: Run, streams: bool) -> None:
    run.script()
    client = anthropic.Anthropic(base_url=run.url, api_key="key")
    messages: list[Any] = [{"role": "user", "content": "Count."}]
    for count in range(TURNS):
        request: Any = {"model": BINDING, "max_tokens": 99, "system": run.system(count), "messages": messages}
        request["tools"] = [{"name": "count", "input_schema": SCHEMA}]
        if streams:
            with client.messages.stream(**request) as stream:
                content: Any = stream.get_final_message().content
        else:
            content = client.messages.create(**request).content
        result = {"type": "tool_result", "tool_use_id": getattr(content[-1], "id", None), "content": "Counted."}
        messages += [{"role": "assistant", "content": content}, {"role": "user", "content": [result]}]
    run.check(thinks=True)
    with pytest.raises(anthropic.BadRequestError, match="no thread"):
        client.messages.create(**request | {"system": "<kernel_state>{}</kernel_state>"})


def chat_loop(run: Run, client: openai.OpenAI, model: str) -> None:
    run.script()
    messages: list[Any] = [{"role": "user", "content": "Count."}]
    for count in range(TURNS):
        sent: Any = [{"role": "system", "content": run.system(count)}, *messages]
        reply = client.chat.completions.create(model=model, messages=sent, tools=CHAT_TOOLS).choices[0].message
        messages += [
            reply,
            *({"role": "tool", "tool_call_id": c.id, "content": "Counted."} for c in reply.tool_calls or []),
        ]


def test_openai_chat(run: Run) -> None:
    chat_loop(run, openai.OpenAI(base_url=f"{run.url}/v1", api_key="key"), "gpt-5.2")
    run.check()


@pytest.mark.parametrize("chains", [False, True])
def test_openai_responses(run: Run, chains: bool) -> None:
    run.script()
    client = openai.OpenAI(base_url=f"{run.url}/v1", api_key="key")
    request: Any = {"model": "gpt-5.6", "input": [{"role": "user", "content": "Count."}]}
    request["tools"] = [{"type": "function", "name": "count", "parameters": SCHEMA}]
    for count in range(TURNS):
        *_, last = client.responses.create(**request, instructions=run.system(count), stream=True)
        output = last.response.output
        result = {"type": "function_call_output", "call_id": getattr(output[-1], "call_id", None), "output": "Counted."}
        if chains:
            request |= {"previous_response_id": last.response.id, "input": [result]}
        else:
            request["input"] += [*output, result]
    run.check()


def test_smolagents(run: Run) -> None:
    run.script({"tool_calls": [{"name": "final_answer", "arguments": {"answer": "Done."}}]})
    counted = 0

    @smolagents.tool
    def count() -> str:
        """Counts."""
        nonlocal counted
        counted += 1
        agent.memory.system_prompt.system_prompt = run.system(counted)
        return "Counted."

    model = smolagents.OpenAIModel("gpt-5.2", api_base=f"{run.url}/v1", api_key="key")
    agent = smolagents.ToolCallingAgent([count], model, verbosity_level=0)
    agent.prompt_templates["system_prompt"] = run.system(0)
    assert agent.run("Count.") == "Done."
    run.check()


@pytest.mark.parametrize("api", ["anthropic", "openai"])
def test_langchain_js(run: Run, api: str) -> None:
    run.script()
    subprocess.run(["node", HERE / "langchain.mjs", api, run.url, json.dumps(state(0))], check=True)
    run.check(thinks=api == "anthropic")


def test_litellm_in_front(run: Run, tmp_path: Path) -> None:
    key, target = "sk-only-for-this-test", {"model": f"anthropic/{BINDING}", "api_base": run.url, "api_key": "key"}
    config = {
        "model_list": [{"model_name": "agent", "litellm_params": target}],
        "general_settings": {"master_key": key},
    }
    (tmp_path / "config.yaml").write_text(json.dumps(config))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("litellm"), "--host=127.0.0.1", f"--port={port}", "--config=config.yaml"]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | OFFLINE) as proxy:
        try:
            while proxy.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            chat_loop(run, openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key=key), "agent")
        finally:
            proxy.kill()
    run.check(thinks=True)


def test_the_examples_in_the_docs(servers: tuple[str, str]) -> None:
    gateway, mock = servers
    page = (ROOT / "docs/gateway.md").read_text().replace("http://127.0.0.1:8080", gateway)
    program, *_ = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"ANTHROPIC_API_KEY": "key"}, check=True)
    first, second = call(f"{mock}/docs/mock/log")
    assert second["frames"][0] == first["frames"][0]
    assert second["frames"][1].startswith("KERNEL DELTA")
    command, *_ = re.findall(r"```sh\n(curl .*?)```", page, re.DOTALL)
    assert "KERNEL" in json.dumps(json.loads(subprocess.check_output(command, shell=True))["request"]["messages"])
