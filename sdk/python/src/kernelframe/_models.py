"""What a model's name says about the requests that it accepts."""

import re
from functools import lru_cache

_CLAUDE_5 = r"claude-(?:opus|sonnet|haiku)-5[-.][5-9](?!\d)|claude-[a-z]+-(?:[6-9]|\d\d)(?!\d)"
_PATTERNS = {
    "binds": _CLAUDE_5 + r"|claude-(?:fable|mythos)-5[-.][1-9](?!\d)",
    "system": _CLAUDE_5 + r"|claude-(?:fable-5|mythos-5|opus-5|opus-4[-.]8)|gpt-|(?:^|/)o\d",
    "clear_at": _CLAUDE_5 + r"|claude-(?:fable-5|mythos-5|opus-5|opus-4[-.]8)",
    "alternates": r"gemma-?3|mi[sx]tral-(?:7b|8x|nemo)",
    "no_user_after_tool": r"mi[sx]tral-(?:7b|8x|nemo)",
    "no_text_beside_result": r"llama|pixtral|palmyra",
    "drops_reasoning": r"qwen-?3(?!\.[7-9])|glm-(?:4\.7|5)|gemma-?4|gpt-5(?!\.[6-9])|(?:^|/)o\d",
    "cache_point": r"claude-(?!3-[ohs]|v2|instant)|nova",
    "breakpoints": r"gpt-(?:5\.[6-9]|[6-9])",
}


@lru_cache(256)
def traits_of(model: str) -> frozenset[str]:
    return frozenset(trait for trait, pattern in _PATTERNS.items() if re.search(pattern, model.lower()))
