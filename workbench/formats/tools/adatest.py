"""AdaTest's test trees."""

from collections.abc import Iterator
from urllib.parse import unquote

from workbench.formats.shapes import joined
from workbench.formats.table import Row
from workbench.formats.tools.assertions import check
from workbench.formats.tools.keys import Keys, Source, take

_TEST = Keys("a test", "column_1 topic output description", "labeler author")


def from_test(row: Row, source: Source) -> Iterator[Row]:
    """`label` says whether `output` was acceptable, so a failed one is an answer not to give."""
    # A column such as "model score" is what one model made of the test.
    source.report_columns(_TEST, {name: value for name, value in row.items() if not name.endswith(" score")})
    label, output, topic = (take(row, name) for name in ("label", "output", "topic"))
    if label == "topic_marker":
        return
    verdicts = {"pass": {"expected_output": output}, "fail": check("one_of", "not_as_before", True, values=[output])}
    own = {"id": take(row, "column_1"), "category": unquote(topic or ""), "notes": take(row, "description")}
    yield joined(row, own, verdicts.get(label, {}) if output else {}, {"meta": {"label": label, "output": output}})
