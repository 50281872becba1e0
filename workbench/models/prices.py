"""What a call cost."""

from functools import lru_cache

from workbench.cases.trials import Output, Usage


@lru_cache(maxsize=8192)  # Pricing is a tenth of a call's work, and short replies repeat their counts.
def cost_of(model: str, speed: str | None = None, /, **tokens: int) -> float | None:
    """In dollars. None for a model with no known price, which is not the same as free."""
    import genai_prices

    used = {name: amount for name, amount in tokens.items() if amount}
    try:
        context = {"speed": speed} if speed else None
        return float(genai_prices.calc_price(genai_prices.Usage(**used), model, price_context=context).total_price)
    except LookupError:
        return None


def usage_of(output: Output) -> Usage:
    """From whatever a model or a user's function gave as `usage`."""
    given = output.usage if isinstance(output.usage, dict) else {}
    tokens = {
        name: int(amount)
        for name, alias in (("input_tokens", "prompt_tokens"), ("output_tokens", "completion_tokens"))
        if isinstance(amount := given.get(name, given.get(alias)), int | float) and 0 <= amount < 2**63
    }
    cost = cost_of(str(given["model"]), **tokens) if "model" in given and "cost" not in given else given.get("cost")
    return Usage(cost=float(cost) if isinstance(cost, int | float) else None, **tokens)
