"""What a call cost."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from workbench.cases.answers import Output
from workbench.cases.trials import Usage

# From Anthropic's price list. Neither factor applies to web searches.
_IN_A_BATCH, _IN_ONE_REGION = 0.5, 1.1
_ONE_PRICE_EVERYWHERE = re.compile(r"claude-(3|(sonnet|opus)-4(-1)?(@|$))")
_DEARER_OR_CHEAPER = ("flex", "priority", "fast")
_NEVER_SELF_HOSTED = re.compile(r"gpt-(?!oss)|o\d|claude|gemini")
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
    details = given.get("prompt_tokens_details") or given.get("input_tokens_details")
    read, cached = read or _count(details, "cached_tokens") or 0, cached or _count(details, "cache_write_tokens") or 0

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


class _Tariff(NamedTuple):
    model: str
    price_list: str | None
    server: str | None
    speed: str | None = None
    service_tier: str | None = None


def _cost(given: dict[str, Any], **tokens: int) -> float | None:
    model, price_list, server = str(given["model"]), given.get("price_list"), given.get("server")
    tier = given.get("service_tier") if server and given.get("service_tier") in _DEARER_OR_CHEAPER else None
    tariff = _Tariff(model, price_list and str(price_list), server and str(server))
    speed = "fast" if given.get("speed") == "fast" else None
    if (cost := _list_price(tariff._replace(speed=speed, service_tier=tier), **tokens)) is None:
        return None
    if given.get("refused_at_once") in _FREE_REFUSALS:
        return 0.0
    if given.get("service_tier") == "batch":
        cost *= _IN_A_BATCH
    in_a_region = price_list == "google" and given.get("region") != "global" and not _ONE_PRICE_EVERYWHERE.match(model)
    if given.get("inference_geo") == "us" or in_a_region:
        cost *= _IN_ONE_REGION
    if searches := _count(given.get("server_tool_use"), "web_search_requests"):
        cost += _list_price(tariff, web_searches=searches) or 0
    return cost


@lru_cache(maxsize=8192)  # Pricing is a tenth of a call's work, and short replies repeat their counts.
def _list_price(tariff: _Tariff, /, **tokens: int) -> float | None:
    """In dollars. None for a model with no known price, which is not the same as free, or counts that do not add up."""
    import genai_prices

    sellers: list[dict[str, Any]] = [{"provider_api_url": tariff.server}] if tariff.server else []
    if not tariff.server or _NEVER_SELF_HOSTED.match(tariff.model):  # An unknown server is then a gateway.
        sellers.append({"provider_id": tariff.price_list})
    context = {name: value for name in ("speed", "service_tier") if (value := getattr(tariff, name))}
    for seller in sellers:
        with suppress(LookupError, ValueError):
            used = genai_prices.Usage(**{name: amount for name, amount in tokens.items() if amount})
            return float(
                genai_prices.calc_price(used, tariff.model, price_context=context or None, **seller).total_price
            )
    return None


def _count(given: Any, *names: str) -> int | None:
    for name in names if isinstance(given, dict) else ():
        if isinstance(amount := given.get(name), int | float) and 0 <= amount < 2**61:
            return int(amount)
    return None
