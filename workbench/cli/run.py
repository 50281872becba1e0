"""Run a target over a set, store the run and apply the gate."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Any

import workbench
from workbench.cli.arguments import add_set, existing_set, load, model_named, pairs, print_json
from workbench.errors import WorkbenchError
from workbench.scoring.metrics import named_metrics
from workbench.store.run_store import baseline_named
from workbench.wording import tell


def configure(parser: ArgumentParser) -> None:
    add_set(parser)
    add = parser.add_argument
    add("--target", required=True, metavar="MODULE:NAME", help="a function or Prompt, imported from this folder")
    add("--name", help="the run's name (default: run-N)")
    add("--check", "--checks", action="append", default=[], metavar="MODULE:NAME", help="a check or a list of them")
    add("--metric", "--metrics", action="append", default=[], metavar="METRIC", help="MODULE:NAME, or mrr, recall@K, …")
    add("--judge", metavar="JUDGE", help="MODULE:NAME of a Judge or model, or a Claude model id")
    add("--rubric", metavar="TEXT", help="a rubric for the judge to apply to every case")
    add("--user", metavar="MODEL", help="MODULE:NAME of the model that plays the user, or a Claude model id")
    add("--max-turns", type=int, metavar="N", help="for the simulated user (default: 8)")
    add("--split", choices=["dev", "holdout", "all"], default="dev", help="which cases (default: dev)")
    add("--where", action="append", default=[], metavar="FIELD=VALUE", help="only these cases; may be repeated")
    add("--repeats", type=int, default=1, metavar="N", help="calls for each case")
    add("--concurrency", type=_concurrency, metavar="N", help="a cap on calls at once, or auto")
    add("--timeout", type=float, metavar="SECONDS", help="for each call (default: 300)")
    add("--reuse", action="store_true", help="take unchanged outputs from earlier runs of this name")
    add("--budget", type=float, metavar="DOLLARS", help="stop there; --reuse carries the run on")
    add("--via", choices=["batch"], help="use Claude's Message Batches")
    add = parser.add_argument_group("the gate (rates are from 0 to 1)").add_argument
    add("--min-overall", type=float, metavar="R", help="the least pass rate")
    add("--min-category", type=float, metavar="R", help="the least pass rate of every category")
    add("--min-label", type=float, metavar="R", help="the least pass rate of every label")
    add("--at-least", action="append", default=[], metavar="METRIC=N", help="the least mean; may be repeated")
    add("--at-most", action="append", default=[], metavar="METRIC=N", help="the greatest mean; may be repeated")
    add("--baseline", metavar="NAME", help="a run not to fall behind; a pinned one of that name comes first")
    add("--max-drop", type=float, default=0, metavar="R", help="how far below the baseline (default: 0)")
    add("--max-errors", type=int, default=0, metavar="N", help="errors allowed (default: 0)")
    add("--max-unscored", type=int, default=0, metavar="N", help="unscored results allowed (default: 0)")
    add("--confirm", action=BooleanOptionalAction, help="call changed cases again, so that flaky ones do not count")
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print the result as JSON")
    add("--report", type=Path, metavar="FILE", help="also write an HTML report, against the baseline if there is one")
    add("--pin", action="store_true", help="if the gate passes, keep the run in git as a baseline")


def run(options: Namespace) -> int:
    from workbench.analysis.gate import Limits, rule
    from workbench.analysis.means import MEAN_COLUMNS
    from workbench.views.report import comparison_report, destination, run_report, save

    cases = existing_set(options.set)
    limits = Limits(
        *(options.min_overall, options.min_category, options.min_label),
        *(options.max_drop, options.max_errors, options.max_unscored, options.confirm),
        *(_bounds("--at-least", options.at_least), _bounds("--at-most", options.at_most)),
    )
    # The report's path and the baseline are checked first, so that a slip costs no calls.
    report = destination(options.report) if options.report else None
    baseline = None
    if options.baseline:
        baseline = workbench.Run(cases._store, baseline_named(cases._store.folder, options.baseline, options.split))
    with redirect_stdout(sys.stderr):  # Whatever the target prints must stay out of the JSON.
        result = cases.run(load(options.target), **_settings(options))
        gate = rule(result._run, limits, baseline._run if baseline else None, result._retrials)
        ruling = repr(gate) if not gate.passed or limits != Limits() or baseline else ""
        if report and baseline:
            save(report, comparison_report(workbench.compare(baseline, result)._comparison, ruling))
        elif report:
            save(report, run_report(result._run, ruling))
    if options.pin and gate.passed:
        result.pin()
    elif options.pin:
        tell("Nothing was pinned, since the gate did not pass.")
    status = 2 if gate.obstacles else 1 if gate.shortfalls else 0
    if options.json:
        counts = {name: getattr(result._run.total, name) for name in ("passed", "failed", "errors", "unscored")}
        figures = {name: getattr(result, name) for name in ("name", "version", "pass_rate", "interval", "mean_score")}
        figures["metrics"] = {
            name: {key: getattr(mean, key) for key in MEAN_COLUMNS} for name, mean in result._run.means.items()
        }
        print_json({**figures, **counts, "gate": {"passed": gate.passed, **asdict(gate)}, "exit_status": status})
    else:
        print(f"{result!r}\n{ruling}".strip())
    return status


def _settings(options: Namespace) -> dict[str, Any]:
    loaded = map(load, options.check)
    checks = [check for found in loaded for check in (found if isinstance(found, list | tuple) else [found])]
    judge = model_named(options.judge)
    if options.rubric:
        judge = workbench.Judge(judge.model if isinstance(judge, workbench.Judge) else judge, rubric=options.rubric)
    as_given = ("name", "split", "repeats", "concurrency", "timeout", "reuse", "budget", "via", "max_turns")
    given = {name: getattr(options, name) for name in as_given}
    return {name: value for name, value in given.items() if value is not None} | {
        "checks": checks,
        "metrics": _metrics(options.metric),
        "judge": judge,
        "user": model_named(options.user),
        "where": pairs("--where", options.where, "label=safety"),
    }


def _metrics(given: list[str]) -> dict[str, Any]:
    """A MODULE:NAME may be one metric, or a list or dict of them."""
    return {
        name: metric for each in given for name, metric in named_metrics(load(each) if ":" in each else each).items()
    }


def _bounds(flag: str, given: list[str]) -> dict[str, float] | None:
    try:
        return {name: float(bounds[-1]) for name, bounds in pairs(flag, given, "mrr=0.8").items()} or None
    except ValueError:
        raise WorkbenchError(f"{flag} takes a metric's name and a number. Write it as {flag} mrr=0.8.") from None


def _concurrency(text: str) -> int | str:
    return int(text) if text.isdecimal() else text
