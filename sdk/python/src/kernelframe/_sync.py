"""The blocking client."""

from collections.abc import Mapping, MutableSequence, Reversible
from typing import Any, Self, Unpack

from kernelframe._client import BaseClient
from kernelframe._conversation import AppendArguments, BaseConversation, FrameArguments, PrepareArguments, Provider
from kernelframe._frame import Frame, Savings, Turn
from kernelframe._request import Options
from kernelframe._steps import wait


class Conversation(BaseConversation):
    """The frames of one conversation with one model. Its calls run one at a time."""

    def prepare(
        self, state: object, request: Mapping[str, Any], *, provider: Provider, **given: Unpack[PrepareArguments]
    ) -> Turn:
        """Copies request, the provider SDK's keyword arguments, and adds the legend, the frame and cache markers.

        A kept frame is also added to request's own list of messages. Nothing else of request changes.
        """
        return wait(self._prepare(state, request, provider, given))

    def append(
        self,
        state: object,
        messages: MutableSequence[Any],
        *,
        provider: Provider | None = None,
        **given: Unpack[AppendArguments],
    ) -> Frame:
        """Adds the frame to messages, and takes the last transient one out. After an error they are unchanged."""
        return wait(self._append(state, messages, provider, given))

    def frame(self, state: object, messages: Reversible[object], **given: Unpack[FrameArguments]) -> Frame:
        """The frame for state, to go last in messages, the list about to be sent. Store it unless it is transient."""
        return wait(self._frame(state, messages, given))

    def check(self, messages: Reversible[object]) -> None:
        """Raises NotHeldError unless messages hold the current kernel. Call it on the final request."""
        self._check(messages)

    def close(self) -> None:
        """Ends the stream, once any call in flight is over. A later call opens another."""
        wait(self._close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Client(BaseClient[Conversation]):
    """Carries any number of conversations on one connection to each replica. Threads may share it."""

    _kind = Conversation

    def keyframe(self, state: object, *, options: Options | None = None, **given: Unpack[FrameArguments]) -> Frame:
        """One complete frame, for a caller that keeps none in its history. Send it last; do not store it."""
        return wait(self._keyframe(state, options, given))

    def legend(self, *, timeout: float | None = None) -> str:
        """The note on the notation that belongs in the system prompt."""
        return wait(self._legend(timeout))

    def savings(self, *, timeout: float | None = None) -> Savings:
        """What this client's observed turns cost, and what they would have with the state as JSON."""
        return wait(self._savings(timeout))

    def close(self) -> None:
        """Ends every stream. Calls in flight, and later ones, raise ClosedError."""
        wait(self._close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
