"""Print the cases of a file or a set as JSON Lines."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from workbench.cli.arguments import existing_set, pairs
from workbench.store import records


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, metavar="FILE_OR_SET", help="CSV, TSV, xlsx, JSON, JSON Lines, YAML, Parquet, or a folder")
    add("--column", action="append", default=[], metavar="FIELD=COLUMN", help="as columns= does; may be repeated")
    add("--encoding", help="of a text file that is not in UTF-8, UTF-16 or Windows-1252")
    add("--sheet", help="which sheet of a workbook")
    add("--header", type=int, metavar="ROW", help="the row that names the columns, from 1, or 0 if none does")
    parser.epilog = "Notices go to standard error. The exit status is 2 if the cases cannot be read."


def run(options: Namespace) -> int:
    from workbench.api.importing import cases_in
    from workbench.formats.table import FileOptions

    if options.source.is_dir():
        cases = existing_set(options.source)._store.snapshot().cases
    else:
        how = FileOptions(options.encoding, options.sheet, options.header)
        cases = cases_in(options.source, pairs("--column", options.column, "input=question"), how)
    fields = ({name: case[name] for name in case if name not in records.BOOKKEEPING} for case in cases)
    sys.stdout.buffer.write(records.to_lines(fields))
    return 0
