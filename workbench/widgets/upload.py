"""An uploaded file on its way into a set: how it is read, and what it would change."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from workbench.cases.schema import FIELDS, Case
from workbench.errors import Interface, WorkbenchError
from workbench.formats import headers, reading, sheets, sources
from workbench.formats.table import FileOptions, Table
from workbench.store import attachments, edits
from workbench.store.case_store import CaseStore, Change, Plan
from workbench.store.records import Records, revised
from workbench.views import cases as views
from workbench.views.exploring import note_html
from workbench.widgets.form import Field, Form, Submit, Values

_MOST_COLUMNS = 40
_AUTOMATIC = ("", "automatic")
_FIELDS = [_AUTOMATIC, *((name, name) for name in (*FIELDS, "expected and category"))]
_ENCODINGS = {
    **{"utf-8": "UTF-8", "utf-16": "UTF-16", "cp1252": "Western", "cp1250": "Central European", "cp1251": "Cyrillic"},
    **{"cp1253": "Greek", "cp1254": "Turkish", "cp1255": "Hebrew", "cp1256": "Arabic", "cp1257": "Baltic"},
    **{"cp874": "Thai", "cp932": "Japanese", "gb18030": "Chinese", "big5": "Traditional Chinese", "cp949": "Korean"},
    "mac-roman": "Western, old Mac",
}


class Upload(Form):
    """Empty until a file is opened. Nothing is stored until Import is pressed."""

    def __init__(self, store: CaseStore, imported: Callable[[list[Change], str], None]) -> None:
        super().__init__(self._preview)
        self._store, self._imported = store, imported

    def receive(self, name: str, data: bytes) -> None:
        self._name, self._data, self._sheets = name, data, sheets.sheet_names(data) if _is_workbook(name) else []
        self._tables: dict[FileOptions, Table] = {}
        self._preview({})

    def _preview(self, values: Values) -> None:
        self._overwrites = None
        fields, ready = self._file_fields(values), False
        try:
            columns = list(self._table(values).columns)[:_MOST_COLUMNS]
            fields += [Field(f"column {c}", c, "choice", values.get(f"column {c}", ""), _FIELDS) for c in columns]
            found, plan, retired = self._read(values)
            if retired:
                fields.append(Field("back", f"Bring back the {retired:,} retired", "check", values.get("back", False)))
            changes = views.visible(self._store.planned(plan))
            self._overwrites, ready = views.overwrites(changes), bool(changes)
            page = views.preview_html(
                self._name, found, changes, 0 if values.get("back") else retired, self._store.hold_out()
            )
        except WorkbenchError as error:
            page = note_html(str(error), problem=True)
        self.show(fields, [Submit("Import", self._import, enabled=ready), Submit("Cancel", self._close)], page)

    def _file_fields(self, values: Values) -> list[Field]:
        suffix, choices = sources.suffix_of(self._name), {}
        if len(self._sheets) > 1:
            choices["sheet", "Sheet"] = [(name, name) for name in self._sheets]
        if suffix in sources.TEXT_SUFFIXES:
            choices["encoding", "Encoding"] = [(code, f"{title} ({code})") for code, title in _ENCODINGS.items()]
        if suffix in sources.SHEET_SUFFIXES:
            choices["header", "Header row"] = [(str(row), str(row or "none")) for row in range(headers.WITHIN + 1)]
        width = "45%" if len(choices) > 1 else "100%"
        return [
            Field(name, title, "choice", values.get(name, ""), [_AUTOMATIC, *options], flex=width)
            for (name, title), options in choices.items()
        ]

    def _table(self, values: Values) -> Table:
        header = int(values["header"]) if values.get("header") else None
        how = FileOptions(values.get("encoding") or None, values.get("sheet") or None, header)
        if how not in self._tables:
            self._tables = {how: sources.from_bytes(self._name, self._data, (), how, Interface.UPLOAD)}
        return self._tables[how]

    def _read(self, values: Values) -> tuple[reading.Reading, Plan, int]:
        """Also gives how many of the file's cases are retired in the set."""
        table, asked = self._table(values), dict[str, list[str]]()
        for column in table.columns:
            for name in filter(None, values.get(f"column {column}", "").split(" and ")):
                asked.setdefault(name, []).append(column)
        self._found = reading.interpret(table, asked, into=self._store)
        found = replace(self._found, cases=attachments.named(self._found.cases, self._found.place, self._store.folder))
        how = found.exported_from, found.fields, found.tabular, Interface.UPLOAD
        plan, current = edits.import_plan(self._store, found.cases, *how), self._store.current()
        retired = [id for id in edits.with_ids(found.cases) if "retired" in current.get(id, ())]

        def bringing_back(current: Records) -> Iterator[Case]:
            planned = {case["id"]: case for case in plan(current)}
            planned |= {id: revised(planned.get(id, current[id]), {"retired": None}) for id in retired}
            yield from planned.values()

        return found, bringing_back if values.get("back") else plan, len(retired)

    def _import(self, values: Values) -> None:
        found, plan, retired = self._read(values)
        with self._store.folder.locked():
            if views.overwrites(self._store.planned(plan)) != self._overwrites:
                self._preview(values)
                raise WorkbenchError(
                    "Nothing was imported: it would overwrite other values than those shown. Look again."
                )
            attachments.all_attached(self._store.folder, self._found.cases, found.place)
            changes = self._store.change("extend", plan)
        shown = views.visible(changes)
        said = views.import_outcome(shown, len(found.cases), 0 if values.get("back") else retired)
        self._close(values)
        self._imported(changes if shown else [], f"Imported {self._name}: {said}")

    def _close(self, _: Values) -> None:
        self._data, self._tables = b"", {}
        self.show()


def _is_workbook(name: str) -> bool:
    return name.lower().endswith(".xlsx")
