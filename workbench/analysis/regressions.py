"""A turn of a conversation as a regression case, with all that came before it as its history."""

from collections.abc import Mapping
from typing import Any

from workbench.analysis.runs import MarkedRun
from workbench.cases import messages
from workbench.cases.results import to_trial
from workbench.cases.schema import clean_fields, derive_id, same_request
from workbench.errors import WorkbenchError
from workbench.store import edits
from workbench.wording import count, quote


def make_case(run: MarkedRun, row: int, turn: int, fields: Mapping[str, Any]) -> str:
    """`turn` counts the user's turns from 1, or back from -1."""
    part = run.stored.rows([row])
    (case,), (result,) = part.cases(), part.results()
    if run.hold_out.hides(case["id"]):
        raise WorkbenchError(f"Case {case['id']!r} is held out, and a case from it would give it away.")
    answer = to_trial(result).answer
    told = answer.conversation(case) if answer and answer.opening != 0 else messages.opening_of(case)
    told = answer.following(told) if answer and answer.opening == 0 else told
    turns = [at for at, message in enumerate(told) if message.role == "user"]
    if not isinstance(turn, int) or not 0 < abs(turn) <= len(turns):
        raise WorkbenchError(f"There is no turn {quote(turn)}: the user has {count(len(turns), 'turn')}. Count from 1.")
    at = turns[turn - 1 if turn > 0 else turn]
    own_history = messages.read(case.get("history", ()))
    # The application adds its system prompt again.
    history = [message for message in told[:at] if message.role != "system" or message in own_history]
    if any(isinstance(part, messages.File) for message in history for part in message.parts):
        raise WorkbenchError("An earlier turn has a file, which a history cannot hold. Choose a turn before it.")
    sent = {"input": told[at].text or "", "history": messages.written(history), "vars": case.get("vars")}
    observed = next((message.text for message in told[at:] if message.role == "assistant" and message.text), None)
    about = {name: run.table[name][row].as_py() for name in ("label", "category")}
    about |= {"kind": "regression", "notes": run.table["mark_note"][row].as_py()}
    meta = {"varies": case["id"]} | ({"observed": observed} if observed else {})
    origin = {"source": f"{run.info.name}: {case['id']}", "meta": meta}
    new = {
        name: value for name, value in clean_fields(sent | about | origin | dict(fields)).items() if value is not None
    }
    new |= {"files": case["files"]} if "files" in case else {}
    id = case["id"] if same_request(new, case) else new.get("id") or derive_id(new)
    if id in run.store.current():
        edits.retire(run.store, [id], retired=False)
        edits.edit(run.store, {id: clean_fields({"kind": "regression", **fields})})
    else:
        edits.edit(run.store, {}, [new | {"id": id}], "make_case")
    return str(id)
