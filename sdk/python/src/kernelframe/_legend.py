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
        typed = {"type": "text"} if target.provider == "anthropic" else {}
        system = request.get("system") or []
        system = [typed | {"text": system}] if isinstance(system, str) else list(system)
        request["system"] = system if _has(system, legend) else [*system, typed | {"text": legend}]
    else:
        messages = request[HISTORY_KEYS[target.provider or "openai-chat"]]
        leading = list(takewhile(lambda message: role_of(fields_of(message)) in ("system", "developer"), messages))
        prompt = [request.get("instructions"), *(part for message in leading for part in parts_of(fields_of(message)))]
        if _has(prompt, legend):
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
        return  # Gemini refuses a system instruction beside cached content
    key = "systemInstruction" if "systemInstruction" in fields else "system_instruction"
    system = fields.get(key)
    if (parts := fields_of(system).get("parts")) is not None:
        system = _with_parts(system, _with_legend(parts, legend, {"text": legend}) if parts else [{"text": legend}])
    else:
        is_one_part = not isinstance(system, str | list) and bool(fields_of(system))
        system = _with_legend([system] if is_one_part else system, legend, legend)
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
    return any(legend.rstrip() in (text_of(part) or "") for part in parts)
