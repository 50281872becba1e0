"""A run's marks as worked examples for a judge."""

from functools import partial

from workbench.analysis.families import families
from workbench.analysis.runs import MarkedRun
from workbench.cases.results import to_trial
from workbench.errors import WorkbenchError
from workbench.scoring.examples import Example, Examples, Kin
from workbench.store.case_store import CaseStore


def examples_in(run: MarkedRun) -> Examples:
    """The marks as they are now. Those that people dispute are left out."""
    outputs = [output for output in run.marked_outputs if not run.hold_out.hides(output.id)]
    part = run.stored.rows([output.rows[0] for output in outputs])
    marked = []
    for output, case, result in zip(outputs, part.cases(), part.results(), strict=True):
        given = {opinion.criterion or "overall": output.verdict(opinion.criterion) for opinion in output.opinions}
        verdicts = {name: passed for name, passed in given.items() if passed is not None}
        if verdicts and (answer := to_trial(result).answer):
            notes = dict.fromkeys(opinion.note for opinion in output.opinions if opinion.note)
            marked.append(Example(case, "\n".join(answer.said), verdicts, "\n".join(notes) or None))
    if not marked:
        raise WorkbenchError(f"{run.info.name!r} has no marks to be examples. Make some with its .review().")
    return Examples(marked, partial(_kin, run.store))


def _kin(store: CaseStore) -> Kin:
    table = store.snapshot().table
    family = families(table, store.folder.related).tolist()
    return Kin(store.hold_out().ids, dict(zip(table["id"].to_pylist(), family, strict=True)))
