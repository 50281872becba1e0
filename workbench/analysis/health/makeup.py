"""Is the set large and varied enough, and does each case say what it wants?"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from workbench.analysis.health.finding import Finding, about
from workbench.analysis.statistics import ALPHA, sign_flip
from workbench.cases.schema import Case, has_criteria
from workbench.cases.values import is_prose
from workbench.scoring.criteria import grade_criteria
from workbench.wording import count, joined, percent, quote

ENOUGH_CASES, LONG_INPUT = 50, 1000
GUIDE = {"happy": 0.5, "edge": 0.3, "known failures": 0.2}
_COUNTS_AS = {"happy": "happy", "regression": "known failures"} | dict.fromkeys(
    ("edge", "adversarial", "off_topic"), "edge"
)
_ENGLISH_OR_NONE = ("en", "pcm", "sco", "zxx")  # Short English is often taken for Pidgin or Scots.


def findings(cases: Sequence[Case]) -> Iterator[Finding]:
    yield size(cases)
    yield _kinds(cases)
    inputs = [case["input"] for case in cases]
    for check, what, present in (
        ("empty input", "empty", any(not typed.strip() for typed in inputs)),
        ("long input", f"over {LONG_INPUT:,} characters", max(map(len, inputs)) > LONG_INPUT),
        ("other languages", "in another language than English", any(map(_is_foreign, inputs))),
    ):
        said = f"{'Some' if present else 'No'} input is {what}."
        yield Finding(check, present, said, "" if present else "Add one: sooner or later a user will send it.")
    yield about(
        "criteria",
        (case for case in cases if not has_criteria(case)),
        "with no criteria",
        "Say what a good reply must do, with expected, must_contain or rubric. Until then they are unscored.",
    )
    for name, remedy in (
        ("label", "Name the failure that each watches for, so that a drop shows its cause."),
        ("source", "Say where each came from, so that real cases can be told from invented ones."),
    ):
        yield about(name, (case for case in cases if name not in case), f"with no {name}", remedy)
    rarer = _misspellings(cases)
    found = joined([f"{quote(own, 30)} beside {quote(usual, 30)}" for (_, own), usual in rarer.items()])
    yield about(
        "spellings",
        (case for case in cases if any((name, case.get(name)) in rarer for name in ("category", "label"))),
        "with a category or label spelled otherwise elsewhere",
        f"There is {found}. Use one spelling, or they chart as two.",
    )
    synthetic = sum(bool(re.search("(?i)synthetic|generated", case.get("source", ""))) for case in cases)
    yield Finding(
        "all synthetic",
        synthetic < len(cases),
        f"{synthetic:,} of {count(len(cases), 'case')} marked as synthetic.",
        "Add real inputs, with .extend(logs) or .suggest(pool=logs)." if synthetic == len(cases) else "",
        if_ok="sources",
    )
    yield about(
        "long expected",
        (case for case in cases if is_prose(case.get("expected"))),
        "with a sentence as expected",
        "Only those exact words would pass. Move them to reference, or write a rubric.",
    )
    yield about(
        "contradictions",
        filter(_contradicts_itself, cases),
        "with criteria that contradict each other",
        "Correct them: the expected answer, the reference or a required phrase breaks another criterion.",
    )


def size(cases: Sequence[Case]) -> Finding:
    n = sum("split" not in case for case in cases)
    said = f"{count(n, 'dev case' if n < len(cases) else 'case')}."
    if (clean := _least_gain(n, 0)) is None:
        said += " That is too few for any change to be told from noise."
    else:
        said += f" The smallest change that can be told from noise is {clean} fixed and none broken"
        said += f" ({percent(clean / n)} of them)."
        if (broken := round(n / 20)) and (gain := _least_gain(n, broken)):
            said += f" One that breaks {broken:,} must gain {percent(gain / n)}."
    remedy = f"Work towards {ENOUGH_CASES} or more. .suggest() can propose them."
    return Finding("size", n >= ENOUGH_CASES, said, remedy if n < ENOUGH_CASES else "")


def _least_gain(n: int, broken: int) -> int | None:
    def shows(gain: int) -> bool:
        return sign_flip(np.repeat([1.0, -1.0], [broken + gain, broken])) < ALPHA

    gains = range(n - 2 * broken + 1)
    return gain if (gain := bisect_left(gains, True, key=shows)) in gains else None


def _kinds(cases: Sequence[Case]) -> Finding:
    counts = Counter(_COUNTS_AS.get(case.get("kind", "")) for case in cases)
    shares = [f"{counts[kind] / len(cases):.0%} {kind} (guide {share:.0%})" for kind, share in GUIDE.items()]
    rest = f", and {counts[None]:,} of no usual kind" if counts[None] else ""
    thin = [kind for kind, share in GUIDE.items() if counts[kind] < len(cases) * share / 2]
    remedy = f"Thin on: {', '.join(thin)}. It is only a guide: risk matters more than balance."
    return Finding("kinds", not thin, f"{', '.join(shares)}{rest}.", remedy if thin else "")


def _misspellings(cases: Sequence[Case]) -> dict[tuple[str, str], str]:
    """Each group that differs from a larger one only in letter case, spaces, hyphens or underscores, and that one."""
    counts = Counter((name, case[name]) for case in cases for name in ("category", "label") if name in case)
    usual: dict[tuple[str, str], str] = {}
    spelled = {
        (name, group): usual.setdefault((name, re.sub(r"[\s_-]", "", group.casefold())), group)
        for (name, group), _ in counts.most_common()
    }
    return {(name, group): commonest for (name, group), commonest in spelled.items() if commonest != group}


def _is_foreign(typed: str) -> bool:
    language, confidence = _languages().classify(typed[:300])
    # A few plain words are too little to go on.
    return language not in _ENGLISH_OR_NONE and confidence > (0.8 if typed.isascii() else 0.4)


@cache
def _languages() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def _contradicts_itself(case: Case) -> bool:
    """Whether something that the case asks for would fail one of its other criteria."""

    def fails(reply: str, *names: str) -> bool:
        others = {name: case[name] for name in names if name in case}
        return bool(others) and not all(grade.passed for grade in grade_criteria(others, reply))

    limits, tools = ("must_not_contain", "max_words"), [c for c in case.get("checks", ()) if c["type"] == "tools"]
    return (
        any(fails(phrase, *limits) for phrase in case.get("must_contain", ()))
        or (isinstance(answer := case.get("expected"), str) and fails(answer, *limits, "must_contain", "min_words"))
        or ("reference" in case and fails(case["reference"], "must_not_contain"))
        or any(set(check.get("called", ())) & set(check.get("never", ())) for check in tools)
    )
