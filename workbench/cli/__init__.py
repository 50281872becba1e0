"""The `workbench` command. Each command is a module with `configure(parser)` and `run(options)`."""

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version

from workbench.cli import lab
from workbench.errors import WorkbenchError


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="workbench", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('eval-workbench')}")
    lab.configure(parser)
    options, others = parser.parse_known_args(argv)
    if others and not others[0].startswith("-"):
        parser.error(f"{others[0]!r} is not a command or an option. To choose the working folder, use --dir.")
    options.others = others
    try:
        return lab.run(options)
    except WorkbenchError as error:
        print(f"workbench: {error}", file=sys.stderr)
        return 2
