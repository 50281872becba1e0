"""Any sequence of changes leaves a set equal to a dictionary that was changed by the documented rules."""

import json
import shutil
from pathlib import Path
from tempfile import mkdtemp

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import workbench as wb
from workbench.widgets.sheet import Sheet

answers = st.sampled_from(["yes", "007", "NA", "two\nlines", "é\u2028"])
has_cases = precondition(lambda self: self.active)


class SetAndDictionary(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.path = Path(mkdtemp(dir=Path.cwd()))
        self.cases = wb.EvalSet(self.path)
        self.given = {}  # In the order added.
        self.active = {}
        self.versions = {}
        self.restorable = {}

    def pick(self, data):
        return data.draw(st.sampled_from(sorted(self.active)))

    def jsonl(self):
        wb.EvalSet(self.path)
        return self.path / "cases.jsonl"

    @rule(rows=st.dictionaries(st.sampled_from("abcdef"), answers, max_size=3))
    def extend(self, rows):
        if rows:
            self.cases.extend({"id": id, "input": id, "expected": answer} for id, answer in rows.items())
        for id, answer in rows.items():
            if id not in self.given or (id in self.active and self.given[id] != answer):
                self.active[id] = answer
            self.given[id] = answer

    @has_cases
    @rule(data=st.data(), answer=answers)
    def edit(self, data, answer):
        id = self.pick(data)
        self.cases.edit(id, expected=answer)
        self.active[id] = answer

    @has_cases
    @rule(data=st.data())
    def retire(self, data):
        id = self.pick(data)
        self.cases.retire(id)
        del self.active[id]

    @has_cases
    @rule(data=st.data(), answer=answers)
    def edit_in_an_editor(self, data, answer):
        id, file = self.pick(data), self.jsonl()
        lines = [json.loads(line) for line in file.read_bytes().splitlines()]
        edited = [line | {"expected": answer} if line["id"] == id else line for line in lines]
        file.write_text("".join(json.dumps(line) + "\n" for line in edited))
        self.active[id] = answer

    @has_cases
    @rule(data=st.data(), answer=answers, then=st.sampled_from(["undo", "redo"]), retire=st.booleans())
    def change_in_the_table_and_undo(self, data, answer, then, retire):
        id, sheet = self.pick(data), Sheet(self.cases._store)
        sheet.retire([id]) if retire else sheet.write([(id, {"expected": answer})], {})
        sheet.steps.undo()
        if then == "redo":
            sheet.steps.redo()
            self.active[id] = answer
            if retire:
                del self.active[id]

    @precondition(lambda self: self.restorable)
    @rule(data=st.data())
    def restore(self, data):
        version = data.draw(st.sampled_from(list(self.restorable)))
        self.cases.restore(version)
        self.active = dict(self.restorable[version])

    @has_cases
    @rule()
    def carry_on_in_a_fresh_clone(self):
        clone = Path(mkdtemp(dir=Path.cwd()))
        shutil.copy(self.jsonl(), clone)
        self.path, self.cases, self.restorable = clone, wb.EvalSet(clone), {}

    @has_cases
    @rule()
    def carry_on_after_a_crash(self):
        self.path = shutil.copytree(self.path, Path(mkdtemp(dir=Path.cwd())), dirs_exist_ok=True)
        self.cases = wb.EvalSet(self.path)

    @invariant()
    def they_agree(self):
        frame, version = self.cases.cases, self.cases.version
        wanted = [(id, self.active[id]) for id in self.given if id in self.active]
        assert list(zip(frame["id"], frame["expected"], strict=True)) == wanted
        assert self.versions.setdefault(frozenset(wanted), version) == version
        assert len(set(self.versions.values())) == len(self.versions)
        self.restorable[version] = dict(self.active)


TestSetAndDictionary = SetAndDictionary.TestCase
TestSetAndDictionary.settings = settings(max_examples=25, stateful_step_count=25)
