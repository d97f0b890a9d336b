"""What a call took, from any provider's `usage` object."""

from diversity.formats.values import Fields, field_name, first

_INPUT = (
    *("input_tokens", "prompt_tokens", "inputTokens", "promptTokens"),
    *("promptTokenCount", "prompt_token_count", "total_input_tokens"),
)
_OUTPUT = (
    *("output_tokens", "completion_tokens", "outputTokens", "completionTokens"),
    *("candidatesTokenCount", "candidates_token_count", "total_output_tokens"),
)
# Anthropic counts cached input apart, and Gemini thinking. OpenAI's totals include both.
_MORE_INPUT = ("cache_creation_input_tokens", "cache_read_input_tokens")
_MORE_OUTPUT = ("thoughtsTokenCount", "thoughts_token_count", "total_thought_tokens")
FIELDS = (*_INPUT, *_OUTPUT, *_MORE_INPUT, *_MORE_OUTPUT, "cost")
# How providers say that a response ran out of tokens.
_CUT_OFF_REASONS = frozenset(
    {"length", "max_tokens", "max_output_tokens", "max_length", "model_length", "token_limit"}
    | {"model_context_window_exceeded", "incomplete", "truncated"}
)


def is_cut_off(finish_reason: object) -> bool:
    # An SDK's enum prints as `FinishReason.MAX_TOKENS`.
    return field_name(str(finish_reason).rpartition(".")[2]) in _CUT_OFF_REASONS


def read_usage(usage: object) -> Fields:
    """Return those of `input_tokens`, `output_tokens` and `cost` that the object gives."""
    if not isinstance(usage, dict):
        return {}
    # A gateway that copies Anthropic's cache counts has already added them to `prompt_tokens`.
    cached = () if "prompt_tokens" in usage else _MORE_INPUT
    found = {
        "input_tokens": _total(first(usage, *_INPUT), *map(usage.get, cached)),
        "output_tokens": _total(first(usage, *_OUTPUT), first(usage, *_MORE_OUTPUT)),
        "cost": usage["cost"] if _is_amount(usage.get("cost")) else None,
    }
    return {name: amount for name, amount in found.items() if amount is not None}


def shares(usage: Fields, count: int) -> list[Fields]:
    """Divide a call's usage evenly among its choices, so that the totals stay right."""
    return [
        {
            name: amount / count if name == "cost" else amount // count + (n < amount % count)
            for name, amount in usage.items()
        }
        for n in range(count)
    ]


def _total(*counts: object) -> int | None:
    given = [int(n) for n in counts if isinstance(n, int | float) and _is_amount(n)]
    return sum(given) if given else None


def _is_amount(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 2**53
