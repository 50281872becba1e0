"""What should come of a walk through the table, in plain Python."""

from dataclasses import dataclass, field

FIELDS = ("input", "expected", "notes")


@dataclass(eq=False)
class Case:
    values: dict = field(default_factory=lambda: dict.fromkeys(FIELDS, "") | {"active": False})
    seen: dict = field(default_factory=lambda: dict.fromkeys(FIELDS, ""))
    """As the kernel last showed it to the person."""
    own: dict = field(default_factory=dict)
    """As the person last set it."""
    exists: bool = False


@dataclass(eq=False)
class Step:
    changes: list = field(default_factory=list)
    """Each is a case, its values before (None if it was added), and its values after."""
    refused: bool = False


class Model:
    """The documented rules, for requests in the order in which the kernel takes them."""

    def __init__(self):
        self.cases, self.done, self.undone, self.unsaved = [], [], [], {}

    def write(self, step, cells, seen, typed=False, reinstate=False, amends=False):
        for case, values in cells.items():
            for name, text in values.items():
                now = case.values[name]
                trusted = not amends or seen[case][name].startswith("{")  # The kernel refused what was showing.
                clash = now not in (text, seen[case][name], case.own.get(name) if trusted else text)
                if case.exists and not reinstate and (clash or not case.values["active"]):
                    if typed:
                        self.unsaved[case, name] = text
                    return
        self.change(step, {case: values | {"active": True} for case, values in cells.items()})

    def change(self, step, cells):
        for case, values in cells.items():
            if after := {name: value for name, value in values.items() if case.values[name] != value}:
                before = {name: case.values[name] for name in after} if case.exists else None
                step.changes.append((case, before, after if case.exists else case.values | after))
                self.put(case, after)
        if step.changes:
            self.done.append(step)
            self.undone.clear()

    def put(self, case, values):
        case.values |= values
        case.own |= values
        if not case.exists:
            case.exists = True
            self.cases.append(case)

    def reverse(self, source, sink, step):
        if step not in source:
            return
        intact = [
            (case, before, after)
            for case, before, after in step.changes
            if case.exists != (after is None)
            and (after is None or ({"active": True} | after).items() <= case.values.items())
        ]
        if len(intact) < len(step.changes) and not step.refused:
            step.refused = True
            return
        for case, before, _ in intact:
            if before is None:
                case.exists = False
                self.cases.remove(case)
            else:
                self.put(case, before)
        source.remove(step)
        sink.append(Step([(case, after, before) for case, before, after in intact]))

    def active(self):
        return [case for case in self.cases if case.values["active"]]
