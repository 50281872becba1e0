"""Compare stored runs. It fails if the last is worse than the first."""

from argparse import ArgumentParser, Namespace

import workbench
from workbench.cli.arguments import add_set, existing_set, named_runs, print_json


def configure(parser: ArgumentParser) -> None:
    add_set(parser)
    parser.add_argument("first", metavar="A", help="the earlier run's name; a pinned one comes first")
    parser.add_argument("later", metavar="B", nargs="+", help="one or more later runs")
    parser.add_argument("--on", choices=["pass", "score"], default="pass", help="pass rates, or the judge's scores")
    parser.add_argument("--json", action="store_true", help="print JSON in place of Markdown for a pull request")


def run(options: Namespace) -> int:
    from workbench.analysis.baseline import incomparable

    change = workbench.compare(*named_runs(existing_set(options.set), [options.first, *options.later]), on=options.on)
    status = 1 if change.verdict == "worse" else 2 if change._comparison.may_be_worse else 0
    if incomparable(change._comparison):
        status = 2
    if options.json:
        figures = {name: getattr(change, name) for name in ("verdict", "delta", "interval", "p_value")}
        cases = {name: list(getattr(change, name)["id"]) for name in ("fixed", "broken", "excluded")}
        print_json({**figures, **cases, "summary": repr(change), "exit_status": status})
    else:
        print(change.markdown(), end="")
    return status
