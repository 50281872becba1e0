"""What a call cost."""

from functools import lru_cache


@lru_cache(maxsize=8192)  # Pricing is a tenth of a call's work, and short replies repeat their counts.
def cost_of(model: str, speed: str | None = None, /, **tokens: int) -> float | None:
    """In dollars. None for a model with no known price, which is not the same as free."""
    from genai_prices import Usage, calc_price

    used = {name: amount for name, amount in tokens.items() if amount}
    try:
        return float(calc_price(Usage(**used), model, price_context={"speed": speed} if speed else None).total_price)
    except LookupError:
        return None
