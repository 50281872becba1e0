"""Ragas's samples. There, `answer` and `response` are what the application said, and never the reference."""

from collections.abc import Iterator

from workbench.cases.cells import unpacked
from workbench.formats.shapes import joined, unsupported
from workbench.formats.table import Row, spelled
from workbench.formats.tools.keys import Keys, Source, take
from workbench.formats.tools.turns import conversation, is_conversation
from workbench.wording import quote

WITHOUT_EQUAL = ("rubrics", "reference_tool_calls", "reference_topics")
"""Ragas makes a score of each, and the file does not say what score is a pass."""
_SAMPLE = Keys(
    "a sample",
    f"ground_truths {' '.join(WITHOUT_EQUAL)}",
    "response multi_responses contexts retrieved_contexts retrieved_context_ids synthesizer_name persona_name"
    " query_style query_length evolution_type episode_done",
)


def from_sample(row: Row, source: Source) -> Iterator[Row]:
    source.report_columns(_SAMPLE, row)
    parts = []
    if truths := unpacked(take(row, "ground_truths")):
        parts.append({"ground_truth": "\n".join(truths) if isinstance(truths, list) else truths})
    if (answer := take(row, "answer")) is not None:
        source.say(
            "'answer' is taken for what the application said, and went to meta. "
            f"If it is the right answer, {source.table.interface.assign('answer', 'reference')}."
        )
        parts.append({"meta": {"answer" if "output" in row else "output": answer}})
    for name in WITHOUT_EQUAL:
        if given := unpacked(take(row, name)):
            parts += [unsupported(f"{name} {quote(given, 200)}"), {"meta": {name: given}}]
    for key in [key for key in row if spelled(key) == "user_input"]:
        if is_conversation(turns := unpacked(row[key])):
            sent = conversation(turns, source)
            row[key] = sent.pop("input")
            parts.append(sent)
    yield joined(row, *parts)
