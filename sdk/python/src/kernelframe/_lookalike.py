"""Text that a model could take for a frame. The rule is explained in sdk/vectors.json, and copied from there."""

import json
import re
from functools import cache
from importlib.resources import files


def has_lookalike(text: str) -> bool:
    return mentions_kernel(text) and _pattern("frame").search(text) is not None


def has_lookalike_after_frame(text: str) -> bool:
    """For text that starts with a frame. Its own block and panes may quote anything, so they are skipped."""
    _, blank_line, rest = text.partition("\n\n")
    return bool(rest) and has_lookalike(_pattern("panes").sub("", blank_line + rest, count=1))


def has_only_panes(rest: str) -> bool:
    """For what follows a kernel block, from its last line break on."""
    return not _pattern("panes").sub("", rest, count=1).strip()


def mentions_kernel(text: str) -> bool:
    """A quick test that every look-alike passes."""
    return "kernel" in text.lower() if text.isascii() else _pattern("word").search(text) is not None


@cache
def _pattern(name: str) -> re.Pattern[str]:
    rule = json.loads(files("kernelframe.gen").joinpath("lookalike.json").read_bytes())
    expression = "|".join(rule[name]) if isinstance(rule[name], list) else rule[name]
    for part, meaning in reversed(rule["parts"].items()):
        expression = expression.replace(f"<{part}>", meaning)
    return re.compile(expression)
