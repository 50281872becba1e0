from pathlib import Path

import workbench as wb
from workbench.cases.schema import FIELDS


def read(name, content, **options):
    """The cases of a file with this content, without their empty fields, or the ids that they were given."""
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return filled(wb.read_cases(name, **options), without=("id", "split"))


def filled(frame, without=()):
    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return [{name: row[name] for name in FIELDS if row.get(name) is not None and name not in without} for row in rows]
