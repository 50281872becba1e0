"""Compare stored runs. It fails if the last is worse than the first."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout

import workbench
from workbench.cli.arguments import add_set, existing_set, model_named, named_runs, print_json


def configure(parser: ArgumentParser) -> None:
    add_set(parser)
    parser.add_argument("first", metavar="A", help="the earlier run's name; a pinned one comes first")
    parser.add_argument("later", metavar="B", nargs="+", help="one or more later runs")
    parser.add_argument(
        "--on", default="pass", metavar="WHAT", help="pass (the default), score, preference or a metric"
    )
    parser.add_argument("--lower-is-better", action="store_true", default=None, help="for the metric")
    parser.add_argument("--judge", help="for preference: MODULE:NAME of a Judge or model, a Claude model id, or people")
    parser.add_argument("--json", action="store_true", help="print JSON in place of Markdown for a pull request")


def run(options: Namespace) -> int:
    from workbench.analysis.baseline import incomparable
    from workbench.views.verdicts import alarms

    runs = named_runs(existing_set(options.set), [options.first, *options.later])
    with redirect_stdout(sys.stderr):  # Whatever a judge prints must stay out of the JSON.
        judge = model_named(options.judge)
        change = workbench.compare(*runs, on=options.on, lower_is_better=options.lower_is_better, judge=judge)
    is_worse = change.verdict == "worse" or any(move.verdict == "worse" for move in alarms(change._comparison))
    status = 1 if is_worse else 2 if change._comparison.may_be_worse else 0
    if incomparable(change._comparison):
        status = 2
    if options.json:
        figures = {name: getattr(change, name) for name in ("verdict", "delta", "interval", "p_value", "best")}
        cases = {name: list(getattr(change, name)["id"]) for name in ("fixed", "broken", "excluded")}
        print_json({**figures, **cases, "summary": repr(change), "exit_status": status})
    else:
        print(change.markdown(), end="")
    return status
