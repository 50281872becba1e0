"""Finding new cases: topics, generation, picks from real logs, and the loop that runs them."""
