"""The blocking client."""

from typing import Self

from kernelframe._client import BaseClient
from kernelframe._conversation import BaseConversation
from kernelframe._steps import blocking


class Conversation(BaseConversation):
    """The frames of one conversation with one model. Its calls run one at a time."""

    prepare = blocking(BaseConversation._prepare)
    append = blocking(BaseConversation._append)
    frame = blocking(BaseConversation._frame)
    check = blocking(BaseConversation._check)
    close = blocking(BaseConversation._close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Client(BaseClient[Conversation]):
    """Carries any number of conversations on one connection to each replica. Threads may share it."""

    _kind = Conversation
    keyframe = blocking(BaseClient[Conversation]._keyframe)
    legend = blocking(BaseClient[Conversation]._legend)
    savings = blocking(BaseClient[Conversation]._savings)
    close = blocking(BaseClient[Conversation]._close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
