"""The schemas of a case and of a result."""
