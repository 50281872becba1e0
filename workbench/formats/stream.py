"""JSON values from a file that may be too large to hold."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from workbench.errors import WorkbenchError
from workbench.formats.table import MAX_BYTES, check_bytes

_CHUNK = 2**22
_BETWEEN = re.compile(r"[\s,\ufeff]*")
_ARRAY_OF_RECORDS = re.compile(r'\[\s*(?:\{(?!\s*"(?:role|content)"\s*:)|[\[\]])')


def json_values(name: str, file: TextIO) -> Iterator[tuple[str, Any]]:
    """Each with its line, however they are laid out. The items of an outermost list come one by one."""
    decoder, text, at, line, in_a_list = json.JSONDecoder(), file.read(_CHUNK), 0, 1, False
    while True:
        start = gap.end() if (gap := _BETWEEN.match(text, at)) else at
        line, at = line + text.count("\n", at, start), start
        if text.startswith("]", at) if in_a_list else _ARRAY_OF_RECORDS.match(text, at):
            in_a_list, at = not in_a_list, at + 1
            continue
        try:
            value, end = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            may_go_on = error.pos > len(text) - 16 or error.msg.startswith("Unterminated")
            if may_go_on and (more := file.read(min(max(_CHUNK, len(text) - at), MAX_BYTES))):
                text, at = text[at:] + more, 0
                check_bytes(f"One record of {name}", len(text))
                continue
            if at == len(text):
                return
            line += text.count("\n", at, error.pos)
            raise WorkbenchError(f"Nothing was read from {name}: line {line} is not JSON ({error.msg}).") from None
        except RecursionError, ValueError:
            raise WorkbenchError(f"Nothing was read from {name}: line {line} is nested too deeply.") from None
        yield f"line {line}", value
        line, at = line + text.count("\n", at, end), end
