"""What the framework adapters share."""

import inspect
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Generic, NamedTuple, TypeVar

from kernelframe._frame import Frame
from kernelframe._kept import Kept
from kernelframe._legend import _with_legend
from kernelframe._placing import Place
from kernelframe._request import Options, Pane, snapshot
from kernelframe._sealing import Sealer
from kernelframe._sync import Client
from kernelframe._target import Provider, Target
from kernelframe._turn import target_of
from kernelframe._usage import Usage

M = TypeVar("M")
Context = TypeVar("Context")


class View(Generic[M]):
    """A framework's messages in the providers' shapes. It translates only as far back as a scan reads."""

    def __init__(self, messages: Sequence[M], translate: Callable[[M], Sequence[object]]) -> None:
        self._messages = messages
        self._translate = translate

    def __iter__(self) -> Iterator[object]:
        return (item for message in self._messages for item in self._translate(message))

    def __reversed__(self) -> Iterator[object]:
        return (item for message in reversed(self._messages) for item in reversed(self._translate(message)))


class Step(NamedTuple):
    """The frame of one model call."""

    frame: Frame
    place: Place | None
    """None if nothing is to be added: the messages hold the state already, or the request may go stale."""
    is_transient: bool
    observe: Callable[[Usage], None]

    def entry(self, conversation: str = "") -> Kept | None:
        """The frame, in the form that is put into a request and stored."""
        if self.place is None:
            return None
        form = self.place.form if self.place.form in ("system", "part") else "user"
        return Kept(text=self.frame.text, form=form, before=self.place.before, conversation=conversation)


class Adapter(Generic[Context]):
    _has_clear_at = False
    """Whether the framework can write a system message that Anthropic clears."""

    def __init__(
        self,
        client: Client,
        state: Callable[[Context], object],
        *,
        panes: Callable[[Context], Sequence[Pane]] = lambda _: (),
        options: Options | None = None,
        legend: bool = True,
        allow_system: bool = False,
        allow_stale: bool = False,
        secret: str | None = None,
    ) -> None:
        """state and panes are called before each model call. In an async run state may be a coroutine function."""
        # One agent may be run on many threads and event loops, and only the blocking client serves them all.
        if not isinstance(client, Client):
            raise TypeError(
                f"the adapter takes a kernelframe.Client, for async agents too, not {type(client).__name__}"
            )
        self._client = client
        self._state = state
        self._panes = panes
        self._options = options
        self._adds_legend = legend
        self._allows_system = allow_system
        self._allows_stale = allow_stale
        self._scope = object()
        self._sealer = Sealer(secret, client._advice.say_once)

    def _target(
        self, provider: Provider | None, model: str, settings: Mapping[str, Any], last_model: str = ""
    ) -> Target:
        """settings has the names of OpenAI's request, such as truncation. last_model wrote the latest answer."""
        target = target_of(settings, Target(provider, model, self._allows_system, self._allows_stale))
        if target.drops_reasoning is None and last_model != model and Target(model=last_model).has("drops_reasoning"):
            target = replace(target, drops_reasoning=True)  # it was a fallback, and may be again
        if target.has("binds") and target.has("clear_at") and not self._has_clear_at:
            return replace(target, allow_system=False)  # it would ask for that message
        return target

    def _has_transient_frames(self) -> bool:
        return self._options is not None and self._options.policy in ("checkpointed", "stateless_redraw")

    async def _settle(self, state: object) -> object:
        """Serialises on the event loop, where no other task can change the state halfway."""
        return snapshot(await state if inspect.isawaitable(state) else state, self._options)

    def _take_step(
        self, id: Hashable | None, state: object, messages: View[Any] | list[Any], panes: Sequence[Pane], target: Target
    ) -> Step:
        """Agents that share a client and an id still get a conversation each. With no id it lasts for this call."""
        scoped = None if id is None else (self._scope, id)
        conversation = self._client._adapters_conversation(scoped, self._options)
        try:
            frame = conversation._adapter_frame(state, messages, panes, target)
        finally:
            if id is None:
                conversation.close()
        place = frame._place
        # A frame that is the user's whole turn stays, or two answers would meet.
        is_transient = place is not None and frame.transient and not place.opens_turn
        count = len(messages._messages if isinstance(messages, View) else messages)
        return Step(frame, place, is_transient, conversation._observer(frame, target, count))

    def _with_legend(self, prompt: Any) -> Any:
        """prompt is nothing, text, or a list of text blocks."""
        if not self._adds_legend:
            return prompt
        legend = self._client.legend()
        return _with_legend(prompt, legend, {"type": "text", "text": legend})
