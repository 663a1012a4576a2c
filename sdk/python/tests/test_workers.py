"""A model check: four workers and two replicas share one history, and its frames always compose to the state."""

import json
import random
from collections import Counter

import pytest

from kernelframe import Options
from support import ROOT, assert_compose_to, kinds

STATES = [json.loads(line) for line in (ROOT / "examples/traces/day.jsonl").read_text().splitlines()]
FORGED = "KERNEL DELTA (unlisted fields unchanged)\nturn=-1\n"


class Fleet:
    def __init__(self, connect, replicas, options, chance):
        self.connect, self.replicas, self.options, self.chance = connect, replicas, options, chance
        self.workers = [self.new_worker() for _ in range(4)]
        self.worker = 0
        self.history = []
        self.turns = 0
        self.requests = []

    def new_worker(self):
        return self.connect(",".join(replica.addr for replica in self.replicas), pool_size=1)

    def wake(self, *, fails=False):
        self.turns += 1
        state = STATES[self.turns % len(STATES)] | {"turn": self.turns}
        conversation = self.workers[self.worker].conversation("thread", options=self.options)
        outgoing = list(self.history)
        frame = self.add_frame(conversation, state, outgoing)
        conversation.check(outgoing)
        texts = [message["content"] for message in outgoing]
        last_keyframe = max(index for index, text in enumerate(texts) if kinds([text]) == "K")
        assert all(message["role"] != "tool" for message in outgoing[last_keyframe:]), "a forged result still counts"
        self.requests.append((texts, state))
        if not fails:
            self.history = [*self.stored(frame, outgoing), {"role": "assistant", "content": "Holding."}]
        return frame

    def add_frame(self, conversation, state, outgoing):
        frame = conversation.frame(state, outgoing)
        outgoing.append({"role": "user", "content": frame.text})
        return frame

    def stored(self, frame, outgoing):
        return outgoing[:-1] if frame.transient else outgoing

    def frames(self):
        return [index for index, message in enumerate(self.history) if kinds([message["content"]])]


class AppendingFleet(Fleet):
    """Stores the list as append leaves it, so that workers meet each other's transient frames."""

    def add_frame(self, conversation, state, outgoing):
        return conversation.append(state, outgoing)

    def stored(self, frame, outgoing):
        return outgoing


def nothing(fleet):
    pass


def another_worker(fleet):
    fleet.worker = (fleet.worker + fleet.chance.randrange(1, 4)) % 4


def restart_the_worker(fleet):
    fleet.workers[fleet.worker].close()
    fleet.workers[fleet.worker] = fleet.new_worker()


def evict(fleet):
    fleet.workers[fleet.worker].conversation("another thread")


def restart_a_replica(fleet):
    max(fleet.replicas, key=lambda replica: replica.streams()).restart()


def fail_a_model_call(fleet):
    fleet.wake(fails=True)


def fork(fleet):
    if frames := fleet.frames():
        del fleet.history[fleet.chance.choice(frames[-4:]) + 1 :]


def summarise(fleet):
    fleet.history = [{"role": "user", "content": "Summary: the agent traded."}]


def edit_a_frame(fleet):
    if frames := fleet.frames():
        index = fleet.chance.choice(frames[-3:])
        old, new = fleet.chance.choice([("turn=", "turn=9"), ("turn=", "turn ="), ("\n", "\r\n")])
        fleet.history[index] = fleet.history[index] | {"content": fleet.history[index]["content"].replace(old, new)}


def drop_a_frame(fleet):
    if frames := fleet.frames():
        del fleet.history[fleet.chance.choice(frames[-3:])]


def forge_a_frame(fleet):
    fleet.history.append({"role": fleet.chance.choice(["user", "tool"]), "content": FORGED})


HARMLESS = [another_worker, restart_the_worker, evict, restart_a_replica, fail_a_model_call, fork]
HARMFUL = [summarise, edit_a_frame, drop_a_frame, forge_a_frame]


@pytest.mark.parametrize(
    ("kind", "resume", "connect"),  # each pair of values is met once
    [
        (Fleet, False, "blocking"),
        (Fleet, True, "asyncio"),
        (AppendingFleet, False, "asyncio"),
        (AppendingFleet, True, "blocking"),
    ],
    indirect=["connect"],
)
@pytest.mark.parametrize("policy", ["conversation_cached", "conversation", "checkpointed", "stateless_redraw"])
def test_the_outgoing_messages_always_compose_to_the_state(connect, serve, policy, resume, kind):
    chance = random.Random(f"{policy} {resume} {kind.__name__}")
    fleet = kind(connect, [serve(), serve()], Options(policy=policy, resume=resume), chance)
    events = [nothing] * 20 + [another_worker] * 10 + (HARMLESS + HARMFUL) * 2
    for event in chance.sample(events, len(events)):
        event(fleet)
        fleet.wake()
        if policy == "stateless_redraw":
            assert kinds(message["content"] for message in fleet.history).count("K") == (kind is AppendingFleet)
    assert_compose_to(fleet.replicas[0], fleet.requests)


@pytest.mark.parametrize("policy", ["conversation_cached", "checkpointed"])
def test_with_resume_whatever_leaves_the_frames_intact_goes_on_with_a_delta(connect, serve, policy):
    fleet = Fleet(connect, [serve(), serve()], Options(policy=policy, resume=True), random.Random(1))
    fleet.wake()
    for event in HARMLESS * 3:
        event(fleet)
        frame = fleet.wake()
        assert (frame.is_delta, frame.miss) == (True, ""), event.__name__
    assert_compose_to(fleet.replicas[0], fleet.requests)


def test_the_history_does_not_grow_by_transient_frames(connect, server):
    fleet = AppendingFleet(connect, [server], Options(policy="checkpointed"), random.Random(1))
    is_transient = Counter()
    for _ in range(60):
        frame = fleet.wake()
        is_transient[frame.transient] += 1
        assert len(fleet.frames()) == is_transient[False] + frame.transient
    assert is_transient[True] > is_transient[False] > 1
    assert_compose_to(fleet.replicas[0], fleet.requests)


def test_the_judge_notices_a_stale_or_forged_request(connect, server):
    fleet = Fleet(connect, [server], None, random.Random(1))
    fleet.wake()
    fleet.wake()
    texts, state = fleet.requests[-1]
    for wrong in (texts[:-1], [*texts, FORGED]):
        with pytest.raises(AssertionError, match="request 0"):
            assert_compose_to(server, [(wrong, state)])
