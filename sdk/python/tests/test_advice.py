"""The warning about repeated misses names the likely cause, once, and holds no state."""

import pytest

from kernelframe import Options
from support import desk


def workers_take_turns(client, options):
    workers, messages = [client.conversation(options=options) for _ in range(2)], []
    for turn in range(16):
        workers[turn // 2 % 2].append(desk(turn, "secret"), messages)


def a_conversation_for_each_request(client, options):
    messages = []
    for turn in range(8):
        client.conversation(options=options).append(desk(turn, "secret"), messages)


def more_threads_than_the_pool_holds(client, options):
    histories = [[] for _ in range(300)]
    for turn in range(2):
        for thread, messages in enumerate(histories):
            client.conversation(thread, options=options).append(desk(turn, "secret"), messages)


def evicted_conversations_stay_in_use(client, options):
    threads = [(client.conversation(thread, options=options), []) for thread in range(260)]
    for turn in range(2):
        for conversation, messages in threads:
            conversation.append(desk(turn, "secret"), messages)


def an_unknown_shape(client, options):
    conversation, messages = client.conversation(options=options), []
    for turn in range(8):
        messages.append({"role": "user", "blocks": [{"text": conversation.frame(desk(turn, "secret"), messages).text}]})


def no_frame_is_kept(client, options):
    conversation = client.conversation(options=options)
    for turn in range(8):
        conversation.frame(desk(turn, "secret"), [])


def every_frame_is_stored(client, options):
    conversation, messages = client.conversation(options=options), []
    for turn in range(12):
        messages.append(conversation.frame(desk(turn, "secret"), messages).text)


def a_summary_now_and_then(client, options):
    conversation = client.conversation(options=options)
    for _ in range(8):
        messages = []
        for turn in range(2):
            conversation.append(desk(turn, "secret"), messages)


@pytest.mark.parametrize(
    ("run", "options", "advice"),
    [
        (workers_take_turns, None, "another process"),
        (a_conversation_for_each_request, None, "resume=True"),
        (more_threads_than_the_pool_holds, None, "raise pool_size"),
        (evicted_conversations_stay_in_use, None, "raise pool_size"),
        (an_unknown_shape, None, "unknown message shape"),
        (no_frame_is_kept, None, "not kept"),
        (every_frame_is_stored, Options(policy="checkpointed"), "transient frames are stored"),
        (workers_take_turns, Options(resume=True), None),
        (more_threads_than_the_pool_holds, Options(resume=True), None),
        (no_frame_is_kept, Options(policy="stateless_redraw"), None),
        (a_summary_now_and_then, None, None),
    ],
)
def test_the_warning(blocking_client, caplog, run, options, advice):
    run(blocking_client, options)
    warnings = [record.getMessage() for record in caplog.records if record.name == "kernelframe"]
    assert [advice in warning for warning in warnings] == ([True] if advice else [])
    assert "secret" not in caplog.text
