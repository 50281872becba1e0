"""Rates, comparisons and the statistics behind them."""
