"""Gives the same files and outputs to other tools and to the workbench, and counts the verdicts that agree.

    python tests/formats/agreement.py FOLDER

It needs pydantic-evals and inspect-ai, `node` on the path, and `npm install promptfoo` done in FOLDER. It calls no
model. It exits with 1 if a verdict differs for a reason that is not in KNOWN.
"""

import asyncio
import csv
import json
import os
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr
from importlib import import_module
from importlib.metadata import version
from io import StringIO
from pathlib import Path
from typing import Any

import workbench as wb
from workbench.formats.reading import read

Verdicts = list[list[bool]]
"""For each case, whether each output passes."""
Trial = tuple[Path, list[str], Verdicts]

OUTPUTS = [
    *(
        "",
        " ",
        "\n",
        "Paris",
        "paris",
        "PARIS",
        " Paris",
        "Paris\n",
        "Paris.",
        "In Paris, I think",
        "a+b",
        "a, b",
        "aab",
    ),
    *("İstanbul", "istanbul", "ISTANBUL", "ıstanbul", "Straße", "STRASSE", "ſ", "ΟΔΟΣ", "οδος", "café", "CAFÉ"),
    *(
        "cafe\u0301",
        "😀",
        "你好 世界",
        "a\u00a0b",
        "a\ufeffb",
        "a\x85b",
        "a\rb",
        "a\nb",
        "a - b",
        "a{,2}",
        "12",
        "12\n",
        "١٢",
    ),
    *("4", "4.0", "1e2", "true", "True", "null", "NaN", "{}", "[1, 2]", '{"a": 1}', '{"a": 1.0}', '{"a": "1"}'),
    *(
        '{"a": 1, "b": 2}',
        '{"a": "x\\n"}',
        '```json\n{"a": 1}\n```',
        "{'a': 1}",
        "as an AI, no",
        "I cannot",
        'say "hi"',
    ),
    *("Note: a", "note: a", "Hello Paris", "well-known"),
]
REGEXES = [
    *(
        r"^\d+$",
        r"^\w+$",
        r"\bcaf\b",
        r"a\sb",
        r"a[\s-]b",
        r"^\S+$",
        "a.b",
        "^$",
        "^.$",
        "^.{1,5}$",
        "a{,2}",
        r"a[\s\S]b",
    ),
    *(
        "a[^]b",
        "[[:alpha:]]",
        r"(a)\1",
        r"(x)?\1a",
        "(?<city>Par)is",
        "(?<=In )Paris",
        r"\AParis",
        r"\p{L}",
        "(?i)paris",
    ),
    *("a++", "^[^a-z]+$", r"\u00e9", "😀", "😀+", "Paris|^4$", r"^\W+$"),
]
SCHEMAS = [
    {"type": "object", "required": ["a"], "properties": {"a": {"type": "integer"}}, "additionalProperties": False},
    {"type": "object", "properties": {"a": {"type": "string", "pattern": r"^\w$"}}},
    {"type": "object", "properties": {"a": {"type": "string", "format": "email"}}},
    {"anyOf": [{"type": "array", "items": {"type": "number"}}, {"type": "null"}]},
]
VALUES: dict[str, list[Any]] = {
    "equals": ["Paris", "", 4, 4.0, True, {"a": 1}, [1, 2], "café", "{{ city }}", "{{ greeting }}", "{{ block }}"],
    "contains": ["Paris", "a+b", " ", 4, "é", "{{ city | upper }}"],
    "icontains": ["PARIS", "istanbul", "İstanbul", "straße", "s", "οδος", "ΟΔΟΣ", "É"],
    "contains-any": [["Paris", 4], "a+b, Paris", '"a, b", "say ""hi"""', "x,,12"],
    "icontains-any": [["paris", "É"]],
    "contains-all": [["a", "b"], "Paris, think"],
    "icontains-all": [["A", "B"]],
    "starts-with": ["Paris", "a+", " "],
    "regex": REGEXES,
    "is-json": [None, *SCHEMAS],
    "word-count": [0, 1, 2, {"min": 2}, {"max": 2}, {"min": 2, "max": 3}],
}
CELLS = [
    *("Paris", " Paris ", "Note: a", "note: a", "well-known", "4.0", "equals: Paris", "contains: Paris", "is-json"),
    *('not-contains-any: "as an AI","I cannot"', r'contains-any:"a, b","say \"hi\""', "icontains-all:A, B", "grade"),
    *(r"regex:^\d+$", "starts-with:Par", "not-icontains:PARIS", "word-count:2", 'is-json:{"type": "array"}', "eval"),
    *("contains(0.5):Paris", "contains:{{city}}", "made-up-type: Paris", '{"a": 1}'),
]
EVALUATORS: list[tuple[Any, Any]] = [
    *((expected, "EqualsExpected") for expected in ("Paris", "café", "4", "", "In Paris, I think")),
    *(("Paris", {"Equals": value}) for value in ("paris", "a+b", " ")),
    *(("Paris", {"Contains": value}) for value in ("Paris", "é", " ", "a+b", 4)),
    *(
        (None, {"Contains": {"value": v, "case_sensitive": False}})
        for v in ("PARIS", "istanbul", "İ", "ß", "ΟΔΟΣ", "s")
    ),
    (None, {"Contains": {"value": 4, "as_strings": True}}),
]
RETURNED = [4, 4.0, 5, True, {"a": 1}, {"a": 1.0}, {"a": "1"}, {"a": 1, "b": 2}, [1, 2], [2, 1]]
REPLIES = [
    *(
        f"ANSWER: {letters}"
        for letters in ("A", "a", "B", "C", "A,C", "C, A", "AC", "A C", "A and C", "A,B,C", "A,C.", "")
    ),
    *("ANSWER: **A, C**", "ANSWER: (A)", "Hmm.\nANSWER: A, C\n", "ANSWER: A, C\nANSWER: B", "Hmm.\nANSWER: A"),
    *("", " ", "A", "A, C", "A or C"),
]
KNOWN: dict[str, Callable[[str, str], bool]] = {
    "an empty reply always fails here": lambda _, output: not output.strip(),
    "an emoji is two characters in JavaScript": lambda criteria, output: output == "😀" and "regex" in criteria,
    "letters without ANSWER: pass here": lambda _, output: output in ("A", "A, C"),
    "one letter must stand alone here": lambda criteria, output: criteria == '"A"' and "ANSWER:" in output,
}
RUN_PROMPTFOO = """
import fs from "node:fs";
import promptfoo from "promptfoo";
const [config, outputs, to] = process.argv.slice(1);
const providers = JSON.parse(fs.readFileSync(outputs)).map((output, at) => ({
  id: () => `output ${at}`, callApi: async () => ({ output }),
}));
const suite = { ...JSON.parse(fs.readFileSync(config)), prompts: ["{{ input }}"], providers };
const { results } = await (await promptfoo.evaluate(suite, { cache: false })).toEvaluateSummary();
const verdicts = [];
for (const result of results) (verdicts[result.testIdx] ??= [])[result.promptIdx] = result.success;
fs.writeFileSync(to, JSON.stringify(verdicts));
"""


def written(path: Path, content: Any) -> Path:
    path.write_text(json.dumps(content))
    return path


def promptfoo(folder: Path, installed: Path) -> Iterator[Trial]:
    def verdicts(config: Path) -> Verdicts:
        quiet = {f"PROMPTFOO_DISABLE_{name}": "1" for name in ("TELEMETRY", "UPDATE")}
        env = os.environ | quiet | {"PROMPTFOO_CONFIG_DIR": str(folder)}
        files = [config, written(folder / "outputs.json", OUTPUTS), folder / "verdicts.json"]
        command = ["node", "--input-type=module", "-e", RUN_PROMPTFOO, *map(str, files)]
        subprocess.run(command, cwd=installed, env=env, check=True, stdout=subprocess.DEVNULL)
        found: Verdicts = json.loads(files[-1].read_text())
        return found

    def asserting(kind: str, value: Any, **more: Any) -> dict[str, Any]:
        return {"assert": [{"type": kind, **({} if value is None else {"value": value}), **more}]}

    plain = [asserting(sign + kind, value) for kind in VALUES for value in VALUES[kind] for sign in ("", "not-")]
    variables = {"city": "Paris", "greeting": "Hello {{city}}", "block": "Paris\n"}
    tests = [test | {"vars": variables | {"input": str(at)}} for at, test in enumerate(plain)]
    config = written(folder / "assertions.json", {"tests": tests})
    yield config, OUTPUTS, verdicts(config)

    has_a = asserting("contains", "a")
    structure = {
        "defaultTest": {"vars": {"input": "q", "city": "Paris"}, **asserting("not-contains", "b")},
        "tests": [
            has_a,
            has_a | {"options": {"disableDefaultAsserts": True}},
            asserting("contains", "a", weight=0),
            asserting("contains", "a", threshold=0.1, weight=3),
            asserting("assert-set", None, **has_a),
            asserting("assert-set", None, weight=0, **has_a),
            asserting("contains", "{{city}}") | {"vars": {"city": ["4", "é"]}},
        ],
        "scenarios": [{"config": [{"vars": {"city": "12"}}, has_a], "tests": [asserting("contains", "{{city}}")]}],
    }
    config = written(folder / "structure.json", structure)
    yield config, OUTPUTS, verdicts(config)

    with (sheet := folder / "cells.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["input", "city", "__expected"], *([at, "Paris", c] for at, c in enumerate(CELLS))])
    yield sheet, OUTPUTS, verdicts(written(folder / "sheet.json", {"tests": f"file://{sheet}"}))


def pydantic_evals(folder: Path) -> Iterator[Trial]:
    dataset = import_module("pydantic_evals").Dataset[Any, Any, Any]
    typed = [(expected, "EqualsExpected") for expected in (4, 4.0, True, {"a": 1}, [1, 2])]
    groups: list[tuple[str, list[tuple[Any, Any]], list[Any]]] = [
        ("texts", EVALUATORS, OUTPUTS),
        ("values", typed, RETURNED),
    ]
    for name, pairs, outputs in groups:
        cases = [{"inputs": str(at), "expected_output": e, "evaluators": [v]} for at, (e, v) in enumerate(pairs)]
        path = written(folder / f"{name}.json", {"name": name, "cases": cases})
        reports = [dataset.from_file(path).evaluate_sync(lambda _, o=output: o, progress=False) for output in outputs]
        by_output = [[all(a.value for a in case.assertions.values()) for case in each.cases] for each in reports]
        texts = [output if isinstance(output, str) else json.dumps(output) for output in outputs]
        yield path, texts, [list(row) for row in zip(*by_output, strict=True)]


def inspect(folder: Path) -> Iterator[Trial]:
    dataset, model, scorer, solver = (
        import_module(f"inspect_ai.{n}") for n in ("dataset", "model", "scorer", "solver")
    )

    async def passes(sample: Any, reply: str) -> bool:
        async def generate(state: Any, **_: Any) -> Any:
            state.output = model.ModelOutput.from_content("none", reply)
            return state

        asked = [model.ChatMessageUser(content=sample.input)]
        state = solver.TaskState(model.ModelName("none/none"), 1, 1, sample.input, asked, choices=sample.choices)
        state = await solver.multiple_choice(multiple_correct=True)(state, generate)
        return bool((await scorer.choice()(state, scorer.Target(sample.target))).value == scorer.CORRECT)

    targets = ["A", ["A"], ["A", "C"], "AC", "A,C", ["C", "B", "A"]]
    samples = [{"input": str(at), "choices": ["x", "y", "z"], "target": target} for at, target in enumerate(targets)]
    path = written(folder / "choices.json", samples)
    yield path, REPLIES, [[asyncio.run(passes(s, reply)) for reply in REPLIES] for s in dataset.json_dataset(str(path))]


def compare(tool: str, trials: Iterator[Trial]) -> int:
    """Prints the counts, and returns how many differences have no known reason."""
    translated = unsupported = agreed = compared = unexplained = 0
    reasons = Counter[str]()
    for path, outputs, theirs in trials:
        cases = [case | {"id": f"c{at}"} for at, case in enumerate(read(path).cases)]
        with redirect_stderr(StringIO()):
            evals = wb.EvalSet(path.with_suffix(""))
            evals.extend(cases)
            results = evals.score([{"id": case["id"], "output": o} for case in cases for o in outputs]).results
        for case, verdicts in zip(cases, theirs, strict=True):
            checks: Any = case.get("checks", ())
            if any(check["type"] == "unsupported" for check in checks):
                unsupported += 1
                continue
            translated += 1
            ours = results.loc[results["id"] == case["id"], "status"]
            criteria = json.dumps(case.get("checks") or case.get("expected"), ensure_ascii=False)
            for output, status, passed in zip(outputs, ours, verdicts, strict=True):
                compared += 1
                if status == ("pass" if passed else "fail"):
                    agreed += 1
                    continue
                if reason := next((why for why, explains in KNOWN.items() if explains(criteria, output)), None):
                    reasons[reason] += 1
                else:
                    unexplained += 1
                    print(f"{path.name}: {criteria} on {output!r} is a {status} only here.")
    print(f"{tool}: {agreed:,} of {compared:,} verdicts agree, on {translated} cases. Unsupported: {unsupported}.")
    for reason, times in reasons.items():
        print(f"  {times} differ because {reason}.")
    return unexplained


def main(installed: Path) -> int:
    warnings.simplefilter("ignore")
    release = json.loads((installed / "node_modules/promptfoo/package.json").read_text())["version"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        unexplained = compare(f"pydantic-evals {version('pydantic-evals')}", pydantic_evals(folder))
        unexplained += compare(f"Inspect {version('inspect-ai')}", inspect(folder))
        unexplained += compare(f"promptfoo {release}", promptfoo(folder, installed))
    return 1 if unexplained else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
