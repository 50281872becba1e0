"""Bare `workbench`: JupyterLab on the first guide."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from workbench.cli.guides import FIRST_GUIDE, lay_out
from workbench.wording import tell


def configure(parser: ArgumentParser) -> None:
    parser.description = "Copy the guides and example sets into a working folder, and open JupyterLab there."
    parser.epilog = "Other options, such as --no-browser and --port 8890, go to JupyterLab."
    parser.add_argument(
        "--dir",
        type=Path,
        default=Path("workbench-guides"),
        metavar="FOLDER",
        help="the working folder, in which nothing is ever overwritten (default: ./%(default)s)",
    )


def run(options: Namespace) -> int:
    from jupyterlab.labapp import LabApp

    folder = options.dir.expanduser().resolve()
    lay_out(folder)
    tell(f"Your copy of the guides is in {folder}")
    LabApp.launch_instance(
        [
            f"--ServerApp.root_dir={folder}",
            f"--LabApp.default_url=/lab/tree/{FIRST_GUIDE}",
            "--allow-root",  # Containers often have no other user.
            *options.others,
        ]
    )
    return 0
