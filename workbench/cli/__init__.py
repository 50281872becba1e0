"""The `workbench` command. Each command is a module with `configure(parser)` and `run(options)`."""

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version

from workbench.cli import cases, compare, lab, new, report, run
from workbench.errors import WorkbenchError
from workbench.redaction import traceback_of

_COMMANDS = {"new": new, "cases": cases, "run": run, "compare": compare, "report": report}
_STATUSES = "Exit status: 0 a pass, 1 a failed gate, 2 anything that kept the gate from being judged."


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    command = _COMMANDS.get(arguments[0], lab) if arguments else lab
    options = _lab_options(arguments) if command is lab else _options(arguments[0], arguments[1:])
    try:
        return int(command.run(options))
    except WorkbenchError as error:
        print(f"workbench: {error}", file=sys.stderr)
    except KeyboardInterrupt as stop:
        from workbench.views.progress import is_explained

        if not is_explained(stop):
            print("workbench: interrupted.", file=sys.stderr)
    except Exception as error:  # Left to Python, a crash would exit with 1 and pass for a failed gate.
        print(traceback_of(error), file=sys.stderr)
    return 2


def _options(name: str, arguments: list[str]) -> argparse.Namespace:
    command = _COMMANDS[name]
    parser = argparse.ArgumentParser(
        f"workbench {name}", description=command.__doc__, epilog=_STATUSES, allow_abbrev=False
    )
    command.configure(parser)
    return parser.parse_args(arguments)


def _lab_options(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "workbench", allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('eval-workbench')}")
    lab.configure(parser)
    commands = "\n".join(f"  {name:9}{command.__doc__}" for name, command in _COMMANDS.items())
    parser.epilog = f"{parser.epilog}\n\ncommands (each has its own --help):\n{commands}"
    options, others = parser.parse_known_args(arguments)
    if others and not others[0].startswith("-"):
        parser.error(f"{others[0]!r} is not a command. Use {', '.join(_COMMANDS)}, or --dir for the working folder.")
    options.others = others
    return options
