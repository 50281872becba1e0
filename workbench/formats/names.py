"""What people call their columns."""

import re

from workbench.cases.schema import FIELDS

ANSWER = "an answer"
"""Not a field: its values go to `expected` or `reference`, by what they are."""

ALIASES = {
    **{name: name for name in FIELDS},
    **dict.fromkeys(("question", "prompt", "query", "task", "text", "user_input", "messages"), "input"),
    **dict.fromkeys(("answer", "target", "ideal", "expected_output", "expected_answer", "ground_truth"), ANSWER),
    **dict.fromkeys(("expected_behavior", "expected_behaviour"), "rubric"),
    "expected_class": "expected",
    "expected_summary_must_contain": "must_contain",
    "expected_tone": "tone",
    "case_id": "id",
    "failure_label": "label",
    "metadata": "meta",
}


def spelled(name: object) -> str:
    """One spelling for "Expected Output", "expected-output" and "expectedOutput"."""
    return re.sub(r"[\s-]+|(?<=[a-z])(?=[A-Z])", "_", str(name).strip().strip("\ufeff\u200b")).lower()
