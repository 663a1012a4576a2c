"""The place of a value that cannot be serialised, for an error that must not name what omit or redact hides."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

Step = str | int
"""A key, or an index in a list."""

_NAMES = re.compile(r'"(?:[^"\\]|\\.)*"|[^.]+')


def written(path: Iterable[Step]) -> str:
    return "state" + "".join(
        f".{step}" if isinstance(step, str) and step.isidentifier() else f"[{json.dumps(step, ensure_ascii=False)}]"
        for step in path
    )


def hidden_from(path: Sequence[Step], patterns: Iterable[str]) -> int | None:
    """The length of the shortest start of path that a pattern may match."""
    section: list[Step] = ["items"] if path and isinstance(path[0], int) else []  # a state that is a list
    lengths = (_shortest_match(_NAMES.findall(pattern), [*section, *path]) for pattern in patterns)
    return min((max(length - len(section), 0) for length in lengths if length is not None), default=None)


def _shortest_match(pattern: Sequence[str], path: Sequence[Step]) -> int | None:
    """Only the server knows the names of a list's rows, so any name may match an index."""
    reached = {0}  # how many of the pattern's names may have matched
    for length, step in enumerate([*path, None]):
        for index, name in enumerate(pattern):
            if name == "**" and index in reached:
                reached.add(index + 1)
        if len(pattern) in reached:
            return length
        reached = {
            index if name == "**" else index + 1
            for index, name in enumerate(pattern)
            if index in reached and (name in ("*", "**") or isinstance(step, int) or _unquoted(name) == step)
        }
    return None


def _unquoted(name: str) -> str:
    with suppress(ValueError):
        return str(json.loads(name)) if name.startswith('"') else name
    return name
