"""What a call cost."""

from functools import lru_cache
from typing import Any

from workbench.cases.trials import Output, Usage

# From Anthropic's price list. Neither factor applies to web searches.
_IN_A_BATCH, _IN_THE_US = 0.5, 1.1
_FREE_REFUSALS = ("unnamed", "cyber", "cryptanalysis", "general_harms")
"""The categories in which a refusal is not billed, if it comes before any output."""


def usage_of(output: Output) -> Usage:
    """From whatever a model or a user's function gave as `usage`, in Anthropic's or OpenAI's form."""
    given = output.usage if isinstance(output.usage, dict) else {}
    sent, written = _count(given, "input_tokens", "prompt_tokens"), _count(given, "output_tokens", "completion_tokens")
    # Anthropic counts cached tokens beside the input, and OpenAI within it.
    read, cached = _count(given, "cache_read_input_tokens") or 0, _count(given, "cache_creation_input_tokens") or 0
    if sent is not None and "prompt_tokens" not in given:
        sent += read + cached
    read = read or _count(given.get("prompt_tokens_details") or given.get("input_tokens_details"), "cached_tokens") or 0

    cost = given.get("cost")
    if "cost" not in given and given.get("model") and (sent, written) != (None, None):
        cost = _cost(
            given,
            input_tokens=sent or 0,
            output_tokens=written or 0,
            cache_read_tokens=read,
            cache_write_tokens=cached,
            cache_write_1h_tokens=_count(given.get("cache_creation"), "ephemeral_1h_input_tokens") or 0,
        )
    return Usage(0, 0, sent, written, float(cost) if isinstance(cost, int | float) else None)


def _cost(given: dict[str, Any], **tokens: int) -> float | None:
    model, speed = str(given["model"]), "fast" if given.get("speed") == "fast" else None
    if (cost := _list_price(model, speed, **tokens)) is None:
        return None
    if given.get("refused_at_once") in _FREE_REFUSALS:
        return 0.0
    if given.get("service_tier") == "batch":
        cost *= _IN_A_BATCH
    if given.get("inference_geo") == "us":
        cost *= _IN_THE_US
    if searches := _count(given.get("server_tool_use"), "web_search_requests"):
        cost += _list_price(model, None, web_searches=searches) or 0
    return cost


@lru_cache(maxsize=8192)  # Pricing is a tenth of a call's work, and short replies repeat their counts.
def _list_price(model: str, speed: str | None, /, **tokens: int) -> float | None:
    """In dollars. None for a model with no known price, which is not the same as free, or counts that do not add up."""
    import genai_prices

    used = {name: amount for name, amount in tokens.items() if amount}
    try:
        context = {"speed": speed} if speed else None
        return float(genai_prices.calc_price(genai_prices.Usage(**used), model, price_context=context).total_price)
    except (LookupError, ValueError):
        return None


def _count(given: Any, *names: str) -> int | None:
    for name in names if isinstance(given, dict) else ():
        if isinstance(amount := given.get(name), int | float) and 0 <= amount < 2**61:
            return int(amount)
    return None
