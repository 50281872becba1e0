"""Makes the building of many rows cheaper."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def in_bulk() -> Iterator[None]:
    """Pauses the cycle collector, which would scan the growing rows again and again. Never around a user's code."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            if gc.get_count()[0] > 10_000 and not gc.get_freeze_count():
                gc.freeze()  # This pair moves the new rows to the oldest generation without a scan.
                gc.unfreeze()
            gc.enable()
