"""Write a blank notebook for a task of your own."""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

from workbench.cli.guides import template
from workbench.errors import WorkbenchError
from workbench.store import disk


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="it writes NAME.ipynb here, whose set is golden/NAME")
    parser.epilog = "Nothing is ever overwritten."


def run(options: Namespace) -> int:
    name = options.name.removesuffix(".ipynb")
    if not re.fullmatch(r"\w[\w -]{0,80}(?<! )", name):
        raise WorkbenchError(f"{options.name!r} cannot name a file and a folder. Use letters, digits and hyphens.")
    if (notebook := Path(f"{name}.ipynb")).exists():
        raise WorkbenchError(f"{notebook} exists already, and was left as it is. Choose another name.")
    disk.replace(notebook, template().replace("my-task", name).encode())
    print(f"Wrote {notebook}. Open it with: jupyter lab {notebook.name!r}")
    return 0
