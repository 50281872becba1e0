"""Whether a gain on the dev cases holds on the hold-out."""

import math
from typing import Literal

import numpy as np

from workbench.analysis.contrast import Contrast
from workbench.analysis.pairing import SCALES
from workbench.analysis.statistics import Floats, Z
from workbench.store.folder import Folder
from workbench.store.run_store import RunInfo, StoredRun, list_runs

Agreement = Literal["overfitting", "agrees", "too small to tell"]
SMALL_GAP = 0.1
"""Of the scale: ten points of pass rate."""


def holdout_run(folder: Folder, dev: RunInfo) -> StoredRun | None:
    """The latest whole hold-out run of the same version: the same name, and the same prompt or function."""
    found = [
        run
        for run in list_runs(folder)
        if (run.info.split, run.info.name, run.info.target) == ("holdout", dev.name, dev.target)
        and run.info.finished
        and not run.info.filtered
    ]
    return found[-1] if found and dev.split == "dev" else None


def agreement(dev: Contrast, held: Contrast) -> Agreement:
    """From the 95% interval of the gap between the two gains."""
    if dev.finding.delta is None or held.finding.delta is None or dev.scoring_changes or held.scoring_changes:
        return "too small to tell"
    worst, best = SCALES[dev.on]
    gap = dev.finding.delta - held.finding.delta
    margin = gap_margin(dev.differences, held.differences, best - worst)
    if gap > margin:
        return "overfitting"
    confirmed = held.finding.verdict == dev.finding.verdict != "cannot tell"
    gain_survives = gap + margin < max(dev.finding.delta, SMALL_GAP * (best - worst))
    return "agrees" if confirmed or gain_survives else "too small to tell"


def gap_margin(dev: Floats, held: Floats, span: float) -> float:
    """Half the interval. A few cases can be alike by chance, so neither side's spread is taken as less than both's."""
    pooled = np.concatenate([dev, held, [-span, span]]).var()
    return Z * math.sqrt(sum(max(side.var(), pooled) / len(side) for side in (dev, held)))
