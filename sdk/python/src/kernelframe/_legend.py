"""Adding the legend to the system prompt of a copy of a request, unless it is there already."""

from collections.abc import Iterable
from itertools import takewhile
from typing import Any

from kernelframe._shapes import changed, fields_of, parts_of, role_of, text_of
from kernelframe._target import HISTORY_KEYS, Target


def add_legend(request: dict[str, Any], target: Target, legend: str) -> None:
    if target.provider == "gemini":
        _add_for_gemini(request, legend)
    elif target.provider in ("anthropic", "bedrock"):
        system = _whole(request.get("system"))
        part = {"text": legend} if target.provider == "bedrock" else {"type": "text", "text": legend}
        request["system"] = _with_legend(system, legend, part) if system or target.provider != "bedrock" else [part]
    else:
        messages = request[HISTORY_KEYS[target.provider or "openai-chat"]]
        leading = list(takewhile(lambda message: role_of(fields_of(message)) in ("system", "developer"), messages))
        if any(_has(parts_of(fields_of(message)), legend) for message in leading):
            return
        if target.provider == "openai-responses":
            request["instructions"] = _with_legend(request.get("instructions"), legend, None)
        elif leading:
            content = _with_legend(fields_of(leading[0]).get("content"), legend, {"type": "text", "text": legend})
            messages[0] = changed(leading[0], content=content)
        else:
            messages.insert(0, {"role": "system", "content": legend})


def _add_for_gemini(request: dict[str, Any], legend: str) -> None:
    config = request.get("config") or {}
    fields = fields_of(config)
    if fields.get("cached_content") or fields.get("cachedContent"):
        # Gemini refuses a system instruction beside cached content, so the legend leads the messages.
        contents = request["contents"]
        if contents and (parts := fields_of(contents[0]).get("parts")):
            if not _has(parts, legend):
                contents[0] = _with_parts(contents[0], [{"text": legend}, *parts])
        elif not _has(contents[:1], legend):
            contents.insert(0, legend)
        return
    key = "systemInstruction" if "systemInstruction" in fields else "system_instruction"
    system = fields.get(key)
    if (parts := fields_of(system).get("parts")) is not None:
        system = _with_parts(system, _with_legend(parts, legend, {"text": legend}) if parts else [{"text": legend}])
    else:
        system = _with_legend([system] if fields_of(system) else system, legend, legend)
    request["config"] = changed(config, **{key: system})


def _with_parts(content: Any, parts: list[Any]) -> Any:
    if hasattr(content, "model_validate"):
        parts = content.model_validate({"parts": parts}).parts
    return changed(content, parts=parts)


def _with_legend(prompt: Any, legend: str, part: object) -> Any:
    """prompt is nothing, text, or a list of parts, to which the legend is added as part."""
    if not prompt:
        return legend
    if isinstance(prompt, str):
        return prompt if _has([prompt], legend) else f"{prompt}\n\n{legend}"
    return prompt if _has(prompt, legend) else [*prompt, part]


def _has(parts: Iterable[object], legend: str) -> bool:
    return any(legend.strip() in (text_of(part) or "") for part in parts)


def _whole(prompt: Any) -> Any:
    """The SDKs take any iterable of parts."""
    return list(prompt) if prompt and not isinstance(prompt, str) else prompt
