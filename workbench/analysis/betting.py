"""A test that stays valid however often it is looked at. docs/statistics.md explains it."""

import numpy as np

from workbench.analysis.statistics import ALPHA, Floats

_STAKES = np.linspace(0.05, 0.95, 19)


class Bets:
    """For each ordered pair of rivals, the wealth of gamblers who each stake a fixed share on the first to win.

    If it is no better, their mean wealth reaches x with a chance of at most 1/x, ever (Ville's inequality).
    """

    def __init__(self, rivals: int) -> None:
        self._log_wealth = np.zeros((rivals, rivals, len(_STAKES)))
        self._enough = rivals * (rivals - 1) / ALPHA

    def add(self, least: Floats, most: Floats, rivals: list[int]) -> None:
        """These rivals' results, from 0 to 1: a row for each rival, and a column for each piece of evidence.

        A result that an error took lies between `least` and `most`, and counts against every claim.
        """
        for place, rival in enumerate(rivals):
            leads = least[place] - most
            self._log_wealth[rival, rivals] += np.log1p(leads[:, :, None] * _STAKES).sum(axis=1)

    def beaten(self, rivals: list[int]) -> dict[int, int]:
        """Each of these that is shown to be worse than another of them, and the one that shows it best."""
        among = self._log_wealth[np.ix_(rivals, rivals)]
        wealth = np.asarray(np.logaddexp.reduce(among, axis=2)) - np.log(len(_STAKES))
        losers = np.flatnonzero(wealth.max(axis=0) >= np.log(self._enough))
        return {rivals[loser]: rivals[wealth[:, loser].argmax()] for loser in losers}
