"""What a model's name says about the requests that it accepts. The table is copied from sdk/vectors.json."""

import json
import re
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any


@lru_cache(256)
def traits_of(provider: str, model: str) -> frozenset[str]:
    name = f"{provider} {model}".lower()
    return frozenset(next((row["traits"] for row in _table() if re.search(row["pattern"], name)), ()))


@cache
def _table() -> Any:
    return json.loads(files("kernelframe.gen").joinpath("models.json").read_bytes())
