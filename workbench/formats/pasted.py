"""Cells on the clipboard, as spreadsheets put them there."""

import re

from workbench.errors import Interface
from workbench.formats import reading, sheets
from workbench.formats.table import ALIASES, check_size, spelled

Block = list[list[str]]
_END = r"\t|\r\n?|\n|\Z"
# A spreadsheet quotes a cell only for a tab, a line break or a quotation mark in it. Any other quotes are the text's.
_CELL = re.compile(
    rf'(?:"(?P<quoted>[^"\t\r\n]*+(?:""|[\t\r\n])(?:[^"]++|"")*+)"|(?P<bare>[^\t\r\n]*+))(?P<end>{_END})'
)


def parse_block(text: str) -> Block:
    block: Block = [[]]
    for cell in _CELL.finditer(text):
        block[-1].append(cell["bare"] if cell["quoted"] is None else cell["quoted"].replace('""', '"'))
        if cell["end"] == "\t":
            continue
        if cell.end() == len(text):
            break
        block.append([])
    check_size("The pasted block", len(block), max(map(len, block)))
    return block


def has_headings(block: Block, at_input: bool) -> bool:
    """Whether the first row names columns. A case's answer may be a class such as "question" or "task".

    So one known name is enough only for a block that is pasted where inputs go.
    """
    first = [cell for cell in block[0] if cell.strip()]
    known = [ALIASES[name] for name in map(spelled, first) if name in ALIASES]
    if any(len(cell.split()) > 4 for cell in first) or (len(block) == 1 and len(known) < 2):
        return False
    if len(set(known)) > 1 and 2 * len(known) >= len(first):
        return True
    return at_input and ("input" in map(spelled, first) or ALIASES.get(spelled(block[0][0])) == "input")


def read_block(block: Block) -> reading.Reading:
    """A block under its headings, read as a file of those cells would be."""
    table = sheets.table_of("the pasted block", block, range(1, len(block) + 1), "row")
    table.interface = Interface.PASTE
    return reading.interpret(table)
