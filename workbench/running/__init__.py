"""Calling a target for every case, and recording what comes back."""
