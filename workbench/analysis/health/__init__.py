"""Whether a set deserves trust. Nothing here changes it."""

from collections.abc import Sequence

from workbench.analysis.health import copies, makeup, record
from workbench.analysis.health.finding import Finding
from workbench.cases.schema import Case
from workbench.store.case_store import CaseStore
from workbench.store.run_store import list_runs


def examine(store: CaseStore, cases: Sequence[Case], prompts: Sequence[str] = ()) -> list[Finding]:
    """Problems first. `prompts` are searched for cases, and so are those of the stored runs."""
    if not cases:
        return [makeup.size(cases)]
    folder = store.folder
    runs = list_runs(folder)
    latest = {run.info.name: run.info.target for run in runs}.values()
    texts = {*prompts, *(target.get(part) for target in latest for part in ("template", "system"))}
    findings = [
        *makeup.findings(cases),
        *copies.findings(folder, cases, [text for text in texts if text]),
        *record.findings(store, cases, runs),
    ]
    return sorted(findings, key=lambda finding: (False, None, True).index(finding.ok))
