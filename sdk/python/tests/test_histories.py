"""Histories that a release stored go on, with their frames and the thinking that is bound to them.

Each folder in histories/ has one turn with a tool call, which that release wrote through the agents of frameworks.py.
"""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from frameworks import GoogleADK, LangChain, LangChainMessages, OpenAIAgents, Prepare, PydanticAI, talk
from support import kinds


@pytest.mark.parametrize("release", sorted(Path(__file__).with_name("histories").iterdir()), ids=lambda path: path.name)
@pytest.mark.parametrize("kind", [Prepare, LangChain, LangChainMessages, PydanticAI, OpenAIAgents, GoogleADK])
def test_a_stored_history_goes_on(workers, mock, tmp_path, release, kind):
    for file in (release / kind.__name__).iterdir():
        if file.suffix == ".sql":
            with closing(sqlite3.connect(tmp_path / f"{file.stem}.db")) as database:
                database.executescript(file.read_text())
        else:
            shutil.copy(file, tmp_path)
    mock.script(*[{"text": "Noted.", "thinking": True}] * 2)
    model = "openai-responses:gpt-5.6" if kind is OpenAIAgents else "anthropic:claude-opus-5-5"
    talk(workers.of(kind, model), "two", "three")
    last = workers.assert_sound(2)[-1]
    assert kinds(last["frames"]) == "KDDD"
    assert len(re.findall('"type": "(?:thinking|reasoning)"', json.dumps(last["body"]))) == 3
