"""Write one offline HTML file for a run, or for a comparison of several."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import workbench
from workbench.cli.arguments import add_set, existing_set, named_runs, print_json
from workbench.errors import WorkbenchError


def configure(parser: ArgumentParser) -> None:
    add_set(parser)
    parser.add_argument("names", metavar="RUN", nargs="*", help="the runs' names (default: the latest run)")
    parser.add_argument("-o", "--output", type=Path, default="report.html", metavar="FILE", help="default: %(default)s")
    parser.add_argument("--json", action="store_true", help="print the file's path and the summary as JSON")


def run(options: Namespace) -> int:
    cases = existing_set(options.set)
    chosen = named_runs(cases, options.names) or cases.runs.all[-1:]
    if not chosen:
        raise WorkbenchError(f"{options.set} has no runs to report on. Start one with `workbench run`.")
    subject = workbench.compare(*chosen) if len(chosen) > 1 else chosen[0]
    subject.report(options.output)
    if options.json:
        print_json({"path": str(options.output), "summary": repr(subject)})
    else:
        print(f"{subject!r}\nThe report is in {options.output}")
    return 0
