"""The jobs of a run: what to call, and what earlier runs have answered already."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from workbench.cases.bulk import in_bulk
from workbench.cases.results import ANSWER, Result
from workbench.cases.schema import SENT, Case
from workbench.cases.values import digest
from workbench.errors import WorkbenchError
from workbench.formats.outputs import NoOutput
from workbench.running.answers import answer_columns, has_answer
from workbench.running.pipeline import Job
from workbench.running.targets import Target
from workbench.store.run_store import StoredRun
from workbench.wording import tell


@in_bulk()
def jobs_for(target: Target, cases: Sequence[Case], repeats: int = 1) -> list[Job]:
    model = digest(target.model.describe()) if target.model else None
    jobs = []
    for case in cases:
        request = target.request(case)
        key = digest((model, request))
        for repeat in range(repeats):
            jobs.append(Job(case, {"id": case["id"], "repeat": repeat, "request": key}, request))
    return jobs


def jobs_of_outputs(cases: Sequence[Case], outputs: Mapping[str, Sequence[Any]]) -> list[Job]:
    def columns(output: Any) -> Result:
        return {"status": "error", **output._asdict()} if isinstance(output, NoOutput) else answer_columns(output)

    missing = NoOutput("target", "no output was recorded for this case")
    return [
        Job(case, {"id": case["id"], "repeat": repeat, **columns(output)})
        for case in cases
        for repeat, output in enumerate(outputs[case["id"]] or [missing])
    ]


@in_bulk()
def reuse(jobs: Iterable[Job], earlier: Iterable[StoredRun]) -> None:
    """Give each job the output that the first of these runs has for the same case, repeat and request."""
    wanted = {_key(job.result): job for job in jobs}
    for run in earlier:
        if not wanted:
            return
        try:
            results = run.results()
        except WorkbenchError as error:
            tell(f"Nothing was reused from one run. {error}")
            continue
        for result in results:
            if has_answer(result) and (job := wanted.pop(_key(result), None)):
                take_answer(job, result)


def take_answer(job: Job, result: Result) -> None:
    job.result |= {name: result[name] for name in (*ANSWER, "request") if name in result} | {"reused": True}
    job.earlier = result


def _key(result: Result) -> tuple[object, ...]:
    return result["id"], result["repeat"], result.get("request")


def jobs_to_rescore(run: StoredRun, cases: Sequence[Case]) -> list[Job]:
    """A run's outputs beside today's cases. An output of a case that now sends something else answers nothing."""
    current = {case["id"]: case for case in cases}
    jobs = []
    for row in run.rows():
        case = current.get(row["id"])
        if case is None or any(row.get(name) != case.get(name) for name in SENT):
            continue
        job = Job(case, {"id": row["id"], "repeat": row["repeat"]})
        take_answer(job, row)
        if not has_answer(row):
            job.result |= {name: row[name] for name in ("status", "error_in", "reason", "traceback") if name in row}
        jobs.append(job)
    return jobs
