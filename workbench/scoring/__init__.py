"""Deciding whether an output meets its criteria."""
