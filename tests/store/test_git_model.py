"""Two clones that change a set and meet in git end up with what a three-way merge of dictionaries gives.

For a longer search: GIT_EXAMPLES=200 pytest tests/store/test_git_model.py
"""

import json
import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

import workbench as wb
from tests.store.people import git

CLONES, IDS = st.sampled_from([0, 1]), st.sampled_from("abcde")
FIELDS, VALUES = st.sampled_from(["expected", "notes"]), st.sampled_from(["x", "y", "two\nlines"])


def three_way(base, ours, theirs):
    """The merged cases, with ours winning, and the ids of those that clash."""
    merged, clashes = {}, set()
    for id in ours | theirs:
        was, mine, other = base.get(id), ours.get(id), theirs.get(id)
        if mine is None or other is None:
            kept = mine or other
            if was and not kept.get("retired") and kept != was | {"retired": None}:
                clashes.add(id)
            if was is None or (id in clashes and mine):
                merged[id] = kept
            continue
        was = was or dict.fromkeys(mine)
        merged[id] = {name: other[name] if mine[name] == was[name] else mine[name] for name in mine}
        if any(len({was[name], mine[name], other[name]}) == 3 for name in mine):
            clashes.add(id)
    return merged, clashes


class Clone:
    def __init__(self, path):
        self.path, self.file, self.cases = path, path / "set/cases.jsonl", wb.EvalSet(path / "set")

    def git(self, *arguments):
        return git("-C", str(self.path), "-c", "core.editor=true", *arguments).strip()

    def stored(self, commit):
        """Read without the workbench."""
        lines = map(json.loads, self.git("show", f"{commit}:set/cases.jsonl").splitlines())
        return {line["id"]: {name: line.get(name) for name in ("expected", "notes", "retired")} for line in lines}

    def commit(self):
        wb.EvalSet(self.cases.path)
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", f"Change {len(self.git('log', '--all', '--oneline'))}")

    def by_hand(self, change):
        wb.EvalSet(self.cases.path)
        lines = filter(None, map(change, map(json.loads, self.file.read_text().splitlines())))
        self.file.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))

    def bring_in(self, commit, base, command):
        """Run a git command that applies the changes from `base` to `commit`, and give what should come of it."""
        wanted, clashes = three_way(self.stored(base), self.stored("HEAD"), self.stored(commit))
        with suppress(subprocess.CalledProcessError):
            self.git(*command)
        self.settle(clashes)
        return wanted

    def settle(self, clashes):
        """The next use of the set must ask about exactly these cases. Our side is kept."""
        if clashes:
            with pytest.raises(wb.WorkbenchError, match="Both branches") as raised:
                len(self.cases)
            assert set(re.findall(r"case '(\w)'", str(raised.value))) == clashes
            conflict = r"<{7}.*\n((?:.*\n)*?)={7}\n(?:.*\n)*?>{7}.*\n"
            self.file.write_text(re.sub(conflict, r"\1", self.file.read_text()))
        len(self.cases)


class TwoClones(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        root = Path(mkdtemp(dir=Path.cwd()))
        git("init", "-b", "main", str(root / "0"))
        first = Clone(root / "0")
        first.cases.extend({"id": id, "input": id, "expected": "old"} for id in "abc")
        first.commit()
        first.git("branch", "side")
        git("clone", str(root / "0"), str(root / "1"))
        self.clones = [first, Clone(root / "1")]
        self.clones[1].git("branch", "side")
        self.models = [first.stored("HEAD"), first.stored("HEAD")]

    def commit(self, who):
        self.clones[who].commit()
        assert self.clones[who].stored("HEAD") == self.models[who]

    def active(self, who, id):
        return id in self.models[who] and not self.models[who][id]["retired"]

    @rule(who=CLONES, id=IDS, field=FIELDS, value=VALUES, by_hand=st.booleans())
    def add_or_edit(self, who, id, field, value, by_hand):
        clone, model = self.clones[who], self.models[who]
        if id not in model:
            clone.cases.add(id, id=id, **{field: value})
        elif by_hand:
            clone.by_hand(lambda line: line | {field: value} if line["id"] == id else line)
        elif self.active(who, id):
            clone.cases.edit(id, **{field: value})
        else:
            return
        model[id] = model.get(id, dict.fromkeys(("expected", "notes", "retired"))) | {field: value}

    @rule(who=CLONES, id=IDS, by_hand=st.booleans())
    def retire_or_delete(self, who, id, by_hand):
        if self.active(who, id) and by_hand:
            self.clones[who].by_hand(lambda line: line["id"] != id and line)
            del self.models[who][id]
        elif self.active(who, id):
            self.clones[who].cases.retire(id)
            self.models[who][id] = self.models[who][id] | {"retired": True}

    @rule(who=CLONES, branch=st.sampled_from(["main", "side"]))
    def switch(self, who, branch):
        self.commit(who)
        self.clones[who].git("switch", branch)
        self.models[who] = self.clones[who].stored("HEAD")

    @rule(who=CLONES, back=st.integers(0, 2))
    def revert(self, who, back):
        self.commit(who)
        clone = self.clones[who]
        commits = clone.git("rev-list", "--min-parents=1", "--max-parents=1", "HEAD").split()
        commit = commits[min(back, len(commits) - 1)]
        self.models[who] = clone.bring_in(f"{commit}^", commit, ["revert", "--no-commit", commit])
        self.commit(who)

    @rule(who=CLONES, rebase=st.booleans())
    def pull(self, who, rebase):
        self.commit(0), self.commit(1)
        clone = self.clones[who]
        clone.git("fetch", str(self.clones[1 - who].path), "HEAD")
        base, *other_bases = clone.git("merge-base", "--all", "HEAD", "FETCH_HEAD").split()
        if other_bases:
            return
        if not rebase:
            self.models[who] = clone.bring_in("FETCH_HEAD", base, ["merge", "--no-commit", "--no-ff", "FETCH_HEAD"])
            self.commit(who)
            return
        clone.git("reset", "--soft", base)  # One commit to replay, so that the model takes one step.
        self.commit(who)
        wanted, clashes = three_way(clone.stored(base), clone.stored("FETCH_HEAD"), clone.stored("HEAD"))
        try:
            clone.git("rebase", "--empty=keep", "--onto", "FETCH_HEAD", base)
        except subprocess.CalledProcessError:
            clone.settle(clashes)
            clone.git("add", "-A")
            clone.git("rebase", "--continue")
        self.models[who] = wanted

    @invariant()
    def they_agree(self):
        for clone, model in zip(self.clones, self.models, strict=True):
            frame = clone.cases.cases.set_index("id")[["expected", "notes"]].astype(object)
            found = frame.where(frame.notna(), None).assign(retired=None).to_dict("index")
            assert found == {id: case for id, case in model.items() if not case["retired"]}


TestTwoClones = TwoClones.TestCase
TestTwoClones.settings = settings(max_examples=int(os.environ.get("GIT_EXAMPLES", 10)), stateful_step_count=25)
