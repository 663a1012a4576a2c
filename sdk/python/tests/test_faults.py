"""Whatever befalls the history or the server, the frames in the outgoing messages compose to the current state."""

import json

import pytest

from support import ROOT, kinds, since_keyframe, verify

STATES = [json.loads(line) for line in (ROOT / "examples/traces/day.jsonl").read_text().splitlines()]


class Agent:
    def __init__(self, client, server):
        self.client, self.server = client, server
        self.conversation = client.conversation()
        self.messages = []
        self.turns = 0
        self.digests = {}
        self.sent = []

    def turn(self):
        self.turns += 1
        state = STATES[self.turns % len(STATES)] | {"turn": self.turns}
        frame = self.conversation.append(state, self.messages)
        self.conversation.check(self.messages)
        # Each frame must compose to a fresh keyframe of its turn's state, not just to its own digest.
        self.digests[frame.text] = self.client.keyframe(state).digest
        held = since_keyframe(message["content"] for message in self.messages)
        assert held[-1] == frame.text
        self.sent += [(text, self.digests[text]) for text in held]
        self.messages.append({"role": "assistant", "content": "Holding."})
        return frame

    def live_frames(self):
        """The positions of the last keyframe and its deltas."""
        marks = [kinds([message["content"]]) or " " for message in self.messages]
        return [index for index in range("".join(marks).rindex("K"), len(marks)) if marks[index] != " "]


def summarise(agent, pick):
    agent.messages = [{"role": "user", "content": "Summary: the agent traded."}]


def trim_the_keyframe(agent, pick):
    del agent.messages[: agent.live_frames()[0] + 1]


def drop_a_delta(agent, pick):
    frames = agent.live_frames()
    del agent.messages[pick(frames[1:-1] or frames)]


def edit_a_frame(agent, pick):
    message = agent.messages[pick(agent.live_frames())]
    message["content"] = message["content"].replace("turn=", "turn=9")


def fail_the_model_call(agent, pick):
    agent.conversation.frame(STATES[agent.turns % len(STATES)] | {"turn": "lost"}, agent.messages)


def fork(agent, pick):
    agent.messages = agent.messages[: pick(agent.live_frames()[1:] or [0])]


def restart_the_server(agent, pick):
    agent.server.restart()


FAULTS = {
    summarise: ("not_held", "no_keyframe"),
    trim_the_keyframe: ("not_held", "no_keyframe"),
    drop_a_delta: ("not_held", "frame_missing"),
    edit_a_frame: ("not_held", "foreign_frame"),
    fail_the_model_call: ("not_held", "frame_missing"),
    fork: ("not_held", "frame_missing"),
    restart_the_server: ("open", ""),
}


@pytest.fixture
def agent(connect, serve):
    server = serve()
    return Agent(connect(server.addr), server)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_gives_a_keyframe_and_then_deltas(agent, fault):
    assert [agent.turn().is_delta for _ in range(4)] == [False, True, True, True]
    fault(agent, lambda choices: choices[0])
    frame = agent.turn()
    assert (frame.is_delta, frame.reason, frame.miss) == (False, *FAULTS[fault])
    assert [agent.turn().is_delta for _ in range(2)] == [True, True]
    verify(agent.sent)


def test_verify_notices_a_missing_delta(agent):
    frames = [agent.turn() for _ in range(6)]
    with pytest.raises(AssertionError, match="frame"):
        verify((frame.text, frame.digest) for frame in (frames[0], frames[-1]))
