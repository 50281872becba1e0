"""Do cases repeat each other, or the prompt's own examples?"""

import json
from collections.abc import Iterator, Sequence

from workbench.analysis import similarity
from workbench.analysis.health.finding import Finding, about
from workbench.cases.schema import Case
from workbench.errors import WorkbenchError
from workbench.scoring.text import answer_key, searchable
from workbench.store.folder import Folder

_SHORTEST_EXAMPLE = 12
"""A shorter input turns up in a prompt by chance."""


def findings(folder: Folder, cases: Sequence[Case], prompts: Sequence[str]) -> Iterator[Finding]:
    same: dict[tuple[str, str], list[Case]] = {}
    for case in cases:
        same.setdefault((searchable(similarity.text_of(case)), similarity.files_of(case)), []).append(case)
    units = list(same.values())
    yield about(
        "duplicates",
        (case for unit in units if len(unit) > 1 for case in unit),
        "sending the same as another",
        "Retire all but one of each, unless they test different things. Copies make a rate look surer than it is.",
    )
    try:
        near = similarity.near_cases(folder, [unit[0] for unit in units])
    except WorkbenchError as error:
        near = []
        yield Finding("near-duplicates", None, "Near-duplicates were not looked for.", str(error))
    else:
        yield about(
            "near-duplicates",
            (case for group in near for index in group for case in units[index]),
            "worded almost like another",
            "Read them before retiring any: a negation or a number can be the whole difference.",
        )
    joined = {index for group in near for index in group}
    alike = [[case for index in group for case in units[index]] for group in near]
    alike += [unit for index, unit in enumerate(units) if len(unit) > 1 and index not in joined]
    yield about(
        "conflicting answers",
        (case for group in alike if len(_answers(group)) > 1 for case in group if "expected" in case),
        "like another, but expecting a different answer",
        "Check that the wording really calls for different answers. If not, one of them is mislabelled.",
    )
    if any("split" in case for case in cases):
        yield about(
            "across the hold-out",
            (case for group in alike if len({case.get("split") for case in group}) > 1 for case in group),
            "with a near-copy on the other side of the hold-out",
            "Tuning on one gives the other away. Retire one, or put both on one side with edit(id, split=...).",
        )
    yield _in_prompts(cases, prompts)


def _answers(cases: Sequence[Case]) -> set[object]:
    answers = (case["expected"] for case in cases if "expected" in case)
    return {answer_key(a if isinstance(a, str) else json.dumps(a, sort_keys=True)) for a in answers}


def _in_prompts(cases: Sequence[Case], prompts: Sequence[str]) -> Finding:
    if not prompts:
        remedy = "Run a Prompt, or pass yours as .health(prompt)."
        return Finding("in the prompt", None, "There is no prompt to search for cases.", remedy)
    text = "\0".join(map(searchable, prompts))
    inputs = ((case, searchable(_main_text(case)).rstrip(".?!")) for case in cases)
    return about(
        "in the prompt",
        (case for case, typed in inputs if len(typed) >= _SHORTEST_EXAMPLE and typed in text),
        "quoted in a prompt",
        "The model has been shown the answer. Give the prompt other examples, or retire the cases.",
    )


def _main_text(case: Case) -> str:
    return str(case["input"] or max(map(str, case.get("vars", {}).values()), key=len, default=""))
