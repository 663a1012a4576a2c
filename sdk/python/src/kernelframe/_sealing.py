"""Encrypts the frames that are stored where a framework may show them to its end user."""

import base64
import hashlib
import json
import os
import secrets
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from kernelframe._kept import LOST, Kept

_PREFIX = "sealed1:"
_NONCE = 12  # bytes
_SHORTEST_SECRET = 16  # characters


class Sealer:
    """A sealed frame opens only with the same secret, and for the same thread."""

    def __init__(self, secret: str | None, warn: Callable[[str], None]) -> None:
        if secret is not None and len(secret) < _SHORTEST_SECRET:
            raise ValueError(f"secret must have {_SHORTEST_SECRET} characters or more")
        self._secret = secret
        self._warn = warn

    def seal(self, kept: Kept, thread: str) -> str:
        nonce = secrets.token_bytes(_NONCE)
        sealed = self._cipher.encrypt(nonce, json.dumps(kept, ensure_ascii=False).encode(), ascii(thread).encode())
        return _PREFIX + base64.b64encode(nonce + sealed).decode()

    def open(self, stored: Any, thread: str) -> Kept | None:
        """Histories from before sealing have their frames in the clear."""
        from cryptography.exceptions import InvalidTag

        if not (isinstance(stored, str) and stored.startswith(_PREFIX)):
            return _unpacked(stored) if isinstance(stored, str) else stored
        try:
            data = base64.b64decode(stored[len(_PREFIX) :])
            kept: Kept = json.loads(self._cipher.decrypt(data[:_NONCE], data[_NONCE:], ascii(thread).encode()))
        except (InvalidTag, ValueError):
            self._warn(
                "a stored frame does not open, so the thread goes on without it, and without any thinking that is "
                "bound to it. If threads move between machines or containers, give every adapter the same secret"
            )
            return LOST
        return kept

    @cached_property
    def _cipher(self) -> Any:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM  # only the adapters that seal install it

        return AESGCM(hashlib.sha256(f"kernelframe {self._secret or _machines_secret()}".encode()).digest())


def _unpacked(stored: str) -> Kept:
    form, before, conversation, text = stored.split(" ", 3)
    return {"text": text, "form": form, "before": int(before), "conversation": conversation}


@cache
def _machines_secret() -> str:
    """Made once, and shared by this user's processes. With no home to keep it in, it lasts as long as the process."""
    fresh = secrets.token_hex()
    try:
        folder = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "kernelframe")
        if not (path := folder / "secret").exists():
            folder.mkdir(0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=folder) as draft:
                print(fresh, file=draft, flush=True)
                os.fsync(draft.fileno())
                with suppress(FileExistsError):  # another process was first
                    os.link(draft.name, path)
        return path.read_text().strip() or fresh
    except (OSError, RuntimeError):
        return fresh
