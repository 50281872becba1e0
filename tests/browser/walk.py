"""A person at the table, a colleague on the same set and a kernel that is sometimes busy, all at random.

The person knows a case only by the input that they see, and every text is typed once. `Model` is what should come
of it, in plain Python. For a long walk: WALK_STEPS=3000 WALK_SEEDS=1,2 pytest tests/browser/test_walk.py
"""

from collections import Counter
from contextlib import ExitStack
from itertools import count
from time import monotonic

from tests.browser.walk_model import FIELDS, Case, Model, Step

_SCREEN = """root => {
  const box = root.querySelector(".wb-scroller").getBoundingClientRect();
  const text = (cell) =>
    [...cell.firstElementChild.childNodes].filter((node) => node.nodeType === 3).map((node) => node.data).join("");
  return [...root.querySelectorAll(".wb-row")].map((row) => {
    const { top, bottom } = row.getBoundingClientRect();
    const cells = [...row.querySelectorAll("[data-name]")];
    return {
      number: Number(row.ariaRowIndex),
      in_sight: top >= box.top + 29 && bottom <= box.bottom,
      blank: row.firstElementChild.textContent === "+",
      texts: Object.fromEntries(cells.map((cell) => [cell.dataset.name, text(cell)])),
      unsaved: cells.filter((cell) => cell.matches(".wb-unconfirmed, .wb-refused")).map((cell) => cell.dataset.name),
      cursor: row.querySelector(".wb-cursor")?.dataset.name,
    };
  });
}"""


class Walk:
    def __init__(self, book, table, cases, random):
        self.book, self.table, self.cases, self.random = book, table, cases, random
        self.model, self.named, self.numbers, self.tally = Model(), {}, count(), Counter()
        self.queue, self.steps, self.busy, self.led, self.stale, self.wrote = [], [], None, False, False, 0
        for row in cases.cases.to_dict("records"):
            self.named[row["input"]] = case = Case()
            self.model.put(case, {name: row[name] for name in FIELDS} | {"active": True})
            case.own.clear()
        self.look()
        self.click()

    def run(self, size):
        moves = {self.click: 5, self.arrow: 4, self.retype: 6, self.append: 3, self.add: 3, self.mistype: 1}
        moves |= {self.paste: 2, self.paste_new: 1, self.cut: 2, self.sort: 1, self.search: 1, self.scroll: 1}
        moves |= {self.retire: 2, self.undo: 3, self.redo: 1, self.colleague: 4, self.occupy: 3}
        try:
            for number in range(size):
                (move,) = self.random.choices(list(moves), list(moves.values()))
                print(number, move.__name__, "while busy" if self.busy else "", self.cursor[1])
                self.tally[move.__name__] += 1
                self.tally["while busy"] += bool(self.busy)
                move()
                self.check()
        finally:
            self.release()
        self.check()

    # What the person sees.

    def look(self):
        self.screen = self.table.root.evaluate(_SCREEN)
        for row in self.screen:
            row["case"] = None if row["blank"] else self.named[row["texts"]["input"]]
            if row["case"]:
                row["case"].seen |= {name: row["texts"][name] for name in FIELDS if name not in row["unsaved"]}

    def row(self, down=0):
        """The cursor's row, or one that is drawn near it."""
        (number,) = (row["number"] for row in self.screen if row["cursor"])
        return next((row for row in self.screen if row["number"] == number + down), None)

    def check(self):
        if not self.busy:
            self.table.settle()
            for request in self.queue:
                request()
            self.stale &= not self.queue
            self.queue, self.steps = [], []
        self.look()
        here = self.row()["case"], self.row()["cursor"]
        if self.led and not self.busy:
            self.cursor, self.led = here, False
        assert here == self.cursor, f"the cursor is on {self.row()}"
        if self.busy:
            return
        stored = self.cases.cases[list(FIELDS)].fillna("").to_dict("records")
        assert stored == [{name: case.values[name] for name in FIELDS} for case in self.model.active()]
        for row in self.screen:
            for name in FIELDS if row["case"] and row["case"].values["active"] and not self.stale else ():
                assert row["texts"][name] == self.model.unsaved.get((row["case"], name), row["case"].values[name])
        unsaved = self.table.root.locator(".wb-unsaved button")
        assert [text.split()[0] for text in unsaved.all_inner_texts()] == list(
            map(str, {len(self.model.unsaved)} - {0})
        )
        if self.model.unsaved:
            self.resolve(unsaved)

    def resolve(self, button):
        self.tally["refusals"] += 1
        button.click()
        self.table.settle()
        self.look()
        self.cursor = case, name = self.row()["case"], self.row()["cursor"]
        text = self.model.unsaved.pop(self.cursor)
        assert self.table.box.input_value() == text
        if text.startswith("{") or self.random.random() < 0.3:
            self.table.keys.press("Escape")
        else:
            seen, back = dict(case.values), not case.values["active"]  # The refusal has told them.
            self.ask(lambda step: self.model.write(step, {case: {name: text}}, {case: seen}, True, back))
            self.leave()
        self.check()

    # What the person does.

    def text(self):
        return f"t{next(self.numbers)}"

    def ask(self, request):
        self.steps.append(step := Step())
        self.queue.append(lambda: request(step))
        self.wrote = monotonic()

    def click(self, name=None):
        rows = [row for row in self.screen if row["in_sight"] and row["case"]]
        if not rows:
            self.add()
            return
        row, name = self.random.choice(rows), name or self.random.choice(FIELDS)
        self.table.cell(row["number"], name).click()
        self.cursor, self.led = (row["case"], name), False

    def aim(self, *names):
        """The cursor goes to a case, unless it is on one already."""
        if self.cursor[0] is None or self.cursor[1] not in names or not self.row()["in_sight"]:
            self.click(self.random.choice(names))
            self.check()
        self.led = False
        return self.cursor[0] is not None and self.cursor[1] in names

    def arrow(self):
        down = self.random.choice([-1, 1])
        if row := self.row(down):
            self.table.keys.press("ArrowDown" if down > 0 else "ArrowUp")
            self.cursor, self.led = (row["case"], self.cursor[1]), False

    def leave(self):
        """After Enter the cursor is on the next row as it was drawn, in the same column."""
        below = self.row(1)
        self.table.keys.press("Enter")
        self.cursor = below["case"], self.cursor[1]

    def commit(self, text, valid=True, amended=None):
        (case, name), seen = self.cursor, dict(self.cursor[0].seen)
        if amends := amended is not None:
            seen[name] = amended
        if name == "input":
            self.named[text] = case
        if self.random.random() < 0.2:
            self.colleague(case)
        if valid:
            self.queue.append(lambda: self.model.unsaved.pop((case, name), None))
            self.ask(lambda step: self.model.write(step, {case: {name: text}}, {case: seen}, typed=True, amends=amends))
        else:
            self.ask(lambda step: self.model.unsaved.update({(case, name): text}))
        self.look()
        self.leave()
        if self.busy:
            self.look()
            assert next(row for row in self.screen if row["case"] is case)["texts"][name] == text

    def retype(self):
        if self.aim(*FIELDS):
            self.table.keys.type(text := self.text())
            self.commit(text)

    def append(self):
        if self.aim(*FIELDS) and not (before := self.row()["texts"][self.cursor[1]]).startswith("{"):
            self.table.keys.press("F2")
            self.table.keys.type(text := self.text())
            self.commit(before + text, amended=before)

    def mistype(self):
        if self.aim("expected"):
            self.table.keys.type(text := '{"' + self.text())
            self.commit(text, valid=False)

    def add(self):
        case, input, answer = Case(), self.text(), self.text()
        self.named[input] = case
        self.table.button("+ Add").click()
        self.table.keys.type(input)
        if self.random.random() < 0.4:
            self.colleague()
        for name, text in ("input", input), ("expected", answer):
            self.ask(lambda step, cells={name: text}: self.model.write(step, {case: cells}, {case: Case().seen}))
        self.table.type(f"\t{answer}\n")
        self.cursor, self.led = (None, "input"), False

    def paste(self):
        if self.aim("expected"):
            rows = [self.row(down) for down in range(self.random.randint(1, 3))]
            if all(row and row["case"] for row in rows):
                self.put_block({row["case"]: {"expected": self.text(), "notes": self.text()} for row in rows})

    def paste_new(self):
        self.table.button("+ Add").click()
        self.table.keys.press("Escape")
        cells = {Case(): {"input": self.text(), "expected": self.text()} for _ in range(2)}
        self.named |= {values["input"]: case for case, values in cells.items()}
        self.put_block(cells)
        self.cursor = next(iter(cells)), "input"
        self.release()

    def put_block(self, cells):
        seen = {case: dict(case.seen) for case in cells}
        self.table.paste("\n".join("\t".join(values.values()) for values in cells.values()))
        self.ask(lambda step: self.model.write(step, cells, seen))

    def cut(self):
        if self.aim("expected", "notes"):
            (case, name), text = self.cursor, self.row()["texts"][self.cursor[1]]
            seen = {case: {name: text}}
            self.table.keys.press("Control+x")
            if text:
                assert (
                    self.table.root.evaluate("() => navigator.clipboard.readText()").strip('"').replace('""', '"')
                    == text
                )
            self.queue.append(lambda: self.model.unsaved.pop((case, name), None))
            self.ask(lambda step: self.model.write(step, {case: {name: ""}}, seen, amends=True))

    def sort(self):
        self.table.button(f"Sort by {self.random.choice(FIELDS)}").click()
        self.requeried(led=self.cursor[0] is None or not self.cursor[0].values["active"] or self.searching())

    def searching(self):
        return bool(self.table.root.get_by_label("Search").input_value())

    def search(self):
        words = "" if self.searching() else str(self.random.randrange(10))
        for key in ("Control+f", "Control+a", words or "Delete", "Enter"):
            self.table.keys.press(key)
        self.requeried(led=True)

    def requeried(self, led):
        self.queue.append(lambda: None)
        self.led |= led or bool(self.busy)

    def scroll(self):
        self.table.scroller.evaluate(
            "(box, by) => { box.scrollTop += by; return new Promise((done) => setTimeout(done, 60)) }",
            self.random.randint(-400, 400),
        )

    def retire(self):
        if self.aim(*FIELDS):
            case = self.cursor[0]
            self.table.button("Retire").click()
            self.ask(lambda step: self.model.change(step, {case: {"active": False}}))
            self.led = True

    def undo(self):
        """A change that is still waiting is the one undone, and its text is taken back even if it is refused."""
        model, waiting = self.model, self.steps[-1:]
        self.table.keys.press("Control+z")
        if waiting:
            request, unsaved = self.queue.pop(), {}
            self.queue += [lambda: unsaved.update(model.unsaved), request]
            self.queue.append(
                lambda: [model.unsaved.pop(k) for k in list(model.unsaved) if model.unsaved[k] != unsaved.get(k)]
            )
        self.queue.append(lambda: model.reverse(model.done, model.undone, (waiting or model.done or [None])[-1]))
        self.led, self.wrote = True, monotonic()
        self.release()

    def redo(self):
        model = self.model
        self.table.keys.press("Control+y")
        self.queue.append(lambda: model.reverse(model.undone, model.done, (model.undone or [None])[-1]))
        self.led, self.wrote = True, monotonic()
        self.release()

    # What happens around them.

    def colleague(self, case=None):
        """Not in the moment after a save, when the table may draw the change between a look and the next key."""
        self.book.page.wait_for_timeout(max(0, 1000 * (self.wrote + 0.8 - monotonic())))
        active, self.stale = self.model.active(), True
        case = case if case in active else self.random.choice(active or [None])
        what = self.random.choice(["add", "edit", "edit", "retire"]) if len(active) > 8 else "add"
        self.tally[f"colleague's {what}"] += 1
        print("  colleague:", what, case and case.values)
        if what == "add":
            values = {name: self.text() for name in FIELDS}
            self.cases.add(**values)
            self.named[values["input"]] = case = Case()
            self.model.put(case, values | {"active": True})
            case.own.clear()
            return
        frame = self.cases.cases
        (id,) = frame["id"][frame["input"] == case.values["input"]]
        if what == "retire":
            self.cases.retire(id)
            case.values["active"] = False
        else:
            values = {self.random.choice(FIELDS[1:]): self.text()}
            self.cases.edit(id, **values)
            case.values |= values

    def occupy(self):
        if self.busy:
            self.release()
            return
        self.busy = ExitStack()
        self.busy.enter_context(self.book.busy())

    def release(self):
        if self.busy:
            self.busy.close()
            self.busy, self.wrote = None, monotonic()
