import asyncio
import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import agents
import openai
import pytest

import kernelframe
from frameworks import KEY, OpenAIAgents, quote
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


@pytest.fixture
def compactor(mock):
    """OpenAI's /responses/compact, which the strict mock lacks. It keeps the user's messages and sums up the rest."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.requests.append(body := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            items = body.get("input") or mock.log()[-1]["body"]["input"]
            texts = [item["content"] for item in items if item.get("role") == "user"]
            output = [
                *({"type": "message", "role": "user", "content": [{"type": "input_text", "text": t}]} for t in texts),
                {"type": "compaction", "id": "cmp_1", "encrypted_content": "Quiet."},
            ]
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"id": "resp_1", "object": "response.compaction", "output": output}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("mode", ["input", "previous_response_id"])
def test_a_compaction_session_sends_no_stored_frame_and_gives_a_keyframe(workers, mock, compactor, mode):
    mock.script({"tool_calls": [{}]}, *[{"text": "Noted."}] * 3)
    make = workers.of(OpenAIAgents, MODEL, options=kernelframe.Options(resume=True))

    async def converse():
        url = f"http://127.0.0.1:{compactor.server_port}"
        async with make() as framework, openai.AsyncOpenAI(base_url=url, api_key=KEY, max_retries=0) as client:
            store = agents.SQLiteSession("s1")
            framework.stack.callback(store.close)
            session = agents.OpenAIResponsesCompactionSession(
                "s1",
                store,
                client=client,
                compaction_mode=mode,
                should_trigger_compaction=lambda _: len(mock.log()) == 2,
            )
            for text in ("one", "two", "three"):
                await agents.Runner.run(framework.agent, text, session=session)

    asyncio.run(converse())
    [request] = compactor.requests
    assert mode in request
    assert "provider_data" not in json.dumps(request)
    assert "KERNEL" not in json.dumps(request)
    assert [kinds(entry["frames"]) for entry in workers.assert_sound(4)] == ["K", "KD", "K", "KD"]
