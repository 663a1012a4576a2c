"""What a client gathers from all its conversations: usage to price, the savings so far, warnings and the legend."""

import logging
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager

from kernelframe._attributes import fields_of
from kernelframe._edits import folded
from kernelframe._frame import Savings
from kernelframe._messages import text_of
from kernelframe.gen import frame_service_pb2 as pb

_MOST_WAITING, _MOST_IN_A_REQUEST = 4096, 256
_USAGE = ("usage", "usagemetadata")
_READ = ("id", "model", "modelversion", "systemfingerprint", *_USAGE)
_COUNT = re.compile("tokens|tokencount|cache")
_log = logging.getLogger("kernelframe")


def usage_json(response: object) -> str:
    """Only what the server reads of a response or its usage, and so none of the model's words. Empty for None."""
    if response is None:  # some servers send no usage
        return ""
    fields = fields_of(response)
    names = [folded(name) for name in (*fields, *getattr(response, "__dict__", ()))]  # those that are None too
    if any(name in _USAGE for name in names):
        wanted = {name: value for name, value in fields.items() if folded(name) in _READ}
    elif any(map(_COUNT.search, names)):
        wanted = {name: value for name, value in fields.items() if _COUNT.search(folded(name))}
    else:
        raise ValueError(f"this {type(response).__qualname__} has no count of tokens: pass the provider's response")
    return text_of(wanted, "the usage")


class Ledger:
    """It needs no lock: the transport's thread alone takes observations out, and adds up the savings."""

    def __init__(self) -> None:
        self.legend = ""
        self.savings = Savings()
        self.waiting = deque[pb.Observation](maxlen=_MOST_WAITING)
        self._warnings = Counter[str]()

    @contextmanager
    def carried_by(self, request: pb.PromptStreamRequest) -> Iterator[None]:
        taken = [self.waiting.popleft() for _ in range(min(len(self.waiting), _MOST_IN_A_REQUEST))]
        del request.observations[:]
        request.observations.extend(taken)
        try:
            yield
        except BaseException:  # a call that is refused or cancelled brings back no savings
            self.waiting.extend(taken)
            raise

    def take_note(self, response: pb.PromptStreamResponse) -> None:
        self.legend = response.legend or self.legend
        if (more := response.savings).turns:
            old = self.savings
            self.savings = Savings(old.billed + more.billed, old.baseline + more.baseline, old.turns + more.turns)
        for warning in response.warnings:
            self.warn(warning.message, warning.cause, warning.after)
        for pattern in response.frame.unmatched:
            self.warn(f"a pattern matches nothing; if it is misspelt or out of date, it hides nothing: {pattern}")

    def warn(self, message: str, cause: str = "", after: int = 1) -> None:
        """Logs once for each cause, when it has come so many times."""
        self._warnings[cause or message] += 1
        if self._warnings[cause or message] == max(after, 1):
            _log.warning("kernelframe: %s", message)
