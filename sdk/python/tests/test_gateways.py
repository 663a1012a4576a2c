"""Claude through LiteLLM, OpenRouter and Bedrock's older API, and under deepagents' own cache markers."""

import io
import json

import pytest

import kernelframe
from frameworks import KEY, RULES, LangChain, OpenAIAgents, talk
from kernelframe.langchain import KernelframeMiddleware
from support import desk, kinds

pytestmark = pytest.mark.filterwarnings("ignore")  # LiteLLM warns of its own models and coroutines
SCRIPT = [{"tool_calls": [{}, {}]}, {"text_tokens": 300}] * 2
POLICIES = pytest.mark.parametrize("policy", [None, "stateless_redraw"])


class ChatLiteLLM(LangChain):
    def model(self):
        from langchain_litellm import ChatLiteLLM

        return ChatLiteLLM(model=self.name, api_base=self.url, api_key=KEY, max_retries=1)


class LitellmModel(OpenAIAgents):
    def model(self):
        from agents.extensions.models.litellm_model import LitellmModel

        return LitellmModel(self.name, base_url=self.url, api_key=KEY)


class DeepAgent(LangChain):
    def build(self, frames):
        from deepagents import create_deep_agent
        from deepagents.backends import FilesystemBackend

        (self.folder / "AGENTS.md").write_text("Go flat before the close.")
        return create_deep_agent(
            self.model(),
            system_prompt=RULES,
            middleware=[KernelframeMiddleware(**frames)],
            memory=["/AGENTS.md"],
            backend=FilesystemBackend(self.folder, virtual_mode=True),
            checkpointer=self.checkpointer(),
        )


def assert_cached(workers):
    log = workers.assert_sound(4)
    assert all(entry["bill"]["read"] > 4096 for entry in log[1:])
    assert log[3]["bill"]["read"] > log[1]["bill"]["read"] + 300  # the history too
    return log


@pytest.mark.slow
@POLICIES
@pytest.mark.parametrize("kind", [ChatLiteLLM, LitellmModel])
def test_litellms_sdk(workers, mock, kind, policy):
    mock.script(*SCRIPT)
    talk(
        workers.of(kind, "litellm:anthropic/claude-sonnet-4-6", options=kernelframe.Options(policy=policy)),
        "one",
        "two",
    )
    assert_cached(workers)


@pytest.mark.parametrize("kind", [LangChain, OpenAIAgents])
@pytest.mark.parametrize(
    ("host", "model"), [("openrouter", "anthropic/claude-sonnet-4.6"), ("litellm", "claude-sonnet-4-6")]
)
def test_a_gateway_that_speaks_chat_completions(workers, mock, kind, host, model):
    mock.script(*SCRIPT, host=host)
    talk(workers.of(kind, f"openai-chat:{model}"), "one", "two")
    assert_cached(workers)


@pytest.mark.slow
@pytest.mark.parametrize(("model", "policy"), [("claude-opus-5-5", None), ("claude-sonnet-4-6", "stateless_redraw")])
def test_deepagents_with_memory(workers, mock, model, policy):
    mock.script(*[{"tool_calls": [{"name": "ls", "arguments": {"path": "/"}}]}, {"text_tokens": 300}] * 2)
    talk(workers.of(DeepAgent, f"anthropic:{model}", options=kernelframe.Options(policy=policy)), "one", "two")
    assert kinds(assert_cached(workers)[-1]["frames"]) == ("K" if policy else "KDDD")


def test_chatbedrock_gets_markers(client):
    """The mock has no InvokeModel, so this reads the body that ChatBedrock gives to boto3."""
    from langchain.agents import create_agent
    from langchain_aws import ChatBedrock

    bodies = []

    class Runtime:
        def invoke_model(self, body, **_):
            bodies.append(json.loads(body))
            return {"body": io.BytesIO(b'{"content": [{"type": "text", "text": "Noted."}]}')}

    model = ChatBedrock(
        model="us.anthropic.claude-sonnet-4-6", client=Runtime(), bedrock_client=Runtime(), region="us-east-1"
    )
    frames = KernelframeMiddleware(client, lambda _: desk(0))
    create_agent(model, system_prompt=RULES, middleware=[frames]).invoke({"messages": ["one"]})
    assert "max_qty=20" in json.dumps(bodies[0]["messages"])
    assert all("cache_control" in json.dumps(bodies[0][part]) for part in ("system", "messages"))
