"""Follows the prompts of a server that may drop the oldest messages unseen, as Ollama does."""

from kernelframe._usage import Usage

_SHORTEST = 1024  # tokens: half of the least context that Ollama has had by default


class Window:
    """Nothing tells the window's size, but it is no less than a prompt that was read.

    So the keyframe is renewed before it has sunk halfway, and whenever a longer history gives no longer a prompt.
    """

    def __init__(self) -> None:
        self.needs_keyframe = False
        self._at_keyframe = 0  # the prompt's tokens
        self._prompt = self._messages = 0  # of the latest request

    def observe(self, usage: Usage, messages: int, *, has_new_keyframe: bool) -> None:
        if has_new_keyframe or not self._at_keyframe:
            self._at_keyframe = usage.prompt
        is_full = messages > self._messages and usage.prompt <= self._prompt
        # A cut changes the start of the prompt, so a read from the cache is taken to show that there is none.
        may_be_cut = not usage.cached and usage.prompt >= _SHORTEST
        self.needs_keyframe = not has_new_keyframe and may_be_cut and (is_full or usage.prompt >= 2 * self._at_keyframe)
        self._prompt, self._messages = usage.prompt, messages
