"""Takes each case through the target, the checks and the judge. The three stages overlap."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import msgspec

from workbench import redaction
from workbench.cases.bulk import in_bulk
from workbench.cases.results import Output, Result, Verdict
from workbench.cases.schema import Case, has_criteria
from workbench.cases.values import digest, encode
from workbench.errors import WorkbenchError
from workbench.models.chat import ChatModel, Endpoint
from workbench.models.claude import Claude, NoKey
from workbench.running import answers, faults
from workbench.running.batches import BatchLane
from workbench.running.cluster import is_client, remote
from workbench.running.lane import Call, Lane
from workbench.running.plan import Plan
from workbench.scoring import criteria
from workbench.store.folder import Folder
from workbench.wording import quote

NOT_SCORED = "the run stopped before this output was scored"
_TICK_SECONDS = 0.02


@dataclass(slots=True)
class Job:
    case: Case
    result: Result
    """Starts as the id and repeat. If it has an output or a status already, the target is not called."""
    request: Any = None
    earlier: Result | None = None
    """An earlier result for this output, whose judged verdicts still hold if the judge would be asked the same."""
    verdicts: list[Verdict] | None = None
    asked_again: bool = False


@dataclass
class Tally:
    """How far a run has come."""

    total: int = 0
    wanted: int = 0
    """For cases that are being suggested: how many were asked for. `total` is how many have come."""
    held: int = 0
    """Cases beyond `total` that wait to see whether the budget covers them."""
    answered: int = 0
    done: int = 0
    statuses: Counter[str] = field(default_factory=Counter)
    cost: float = 0
    waiting_share: float = 0
    """For a function that runs one case at a time: the share of its time that it spends waiting."""

    @property
    def size(self) -> int:
        return self.wanted or self.total + self.held


class Pipeline:
    """`keep` gets a result when it is final, and before that too if its output has to wait to be scored."""

    def __init__(self, plan: Plan, keep: Callable[[Result], None], folder: Folder | None = None) -> None:
        self.tally = Tally()
        self.lock = threading.RLock()
        self._plan, self._keep, self._folder = plan, keep, folder
        self._changed = threading.Event()
        self._fault: BaseException | None = None
        self._lanes: dict[str, Lane | BatchLane] = {}
        self._judged_by = plan.judge.model.describe() if plan.judge else None
        self._secrets = redaction.known_secrets()
        if plan.judge:
            self._open_judge(plan.judge.model)
        self._open_checks(plan.checks)

    def submit(self, jobs: Iterable[Job]) -> None:
        """May be called again while the pipeline is working."""
        jobs = list(jobs)
        to_call = [job for job in jobs if "output" not in job.result and "status" not in job.result]
        if to_call and "target" not in self._lanes:
            self._open_target()
        with self.lock, in_bulk():
            self.tally.total += len(jobs)
            if to_call and len(to_call) < len(jobs):
                self._lanes["target"].trust()
            for job in jobs:
                if "output" in job.result or "status" in job.result:
                    self._score(job)
            for job in to_call:
                self._lanes["target"].submit(job, job.request)

    def wait(self, watch: Callable[[Tally], None], more: Callable[[], bool] = lambda: False) -> None:
        """Until every job is done and no `more` are coming. Raises whatever stopped the run."""
        while self._fault is None and (more() or self.tally.done < self.tally.total):
            if not any([lane.work_inline(0.1) for lane in list(self._lanes.values())]):  # noqa: C419
                self._changed.wait(_TICK_SECONDS)
                self._changed.clear()
            with self.lock:
                for lane in self._lanes.values():
                    lane.tick()
            if self._plan.concurrency == 1 and isinstance(target := self._lanes.get("target"), Lane) and target.seconds:
                self.tally.waiting_share = 1 - target.cpu_seconds / target.seconds
            watch(self.tally)
        if self._fault is not None:
            raise self._fault from None

    def halt(self, fault: BaseException) -> None:
        with self.lock:
            self._fault = self._fault or fault
            for lane in self._lanes.values():
                lane.paused = True
        self._changed.set()

    def close(self) -> None:
        self.halt(InterruptedError())
        for lane in self._lanes.values():
            lane.close()

    def collected(self) -> set[str]:
        """The batch requests whose results have been taken."""
        return {id for lane in self._lanes.values() if isinstance(lane, BatchLane) for id in lane.collected}

    def _open_target(self) -> None:
        target = self._plan.target
        assert target is not None
        who = target.settings.get("model", "the target")
        self._open("target", who, target.connect, target.model, self._plan.concurrency, self._answered)

    def _open_checks(self, checks: dict[str, criteria.CustomCheck]) -> None:
        connect = partial(Endpoint, lambda scored: criteria.slow_verdicts(scored[0], scored[1], checks), False)
        self._open("check", "a check", connect, None, None if is_client(self._plan.via) else 1, self._checked)

    def _open_judge(self, model: ChatModel) -> None:
        try:
            self._open("judge", "the judge", model.connect, model, self._plan.judge_concurrency, self._judged)
        except NoKey:
            raise WorkbenchError(
                f"{self._plan.judged_because} need a judge, and ANTHROPIC_API_KEY is not set. Set it to use Claude, "
                "pass judge=wb.Judge(model) with wb.Local(model_id) or a function as the model, or clear them."
            ) from None

    def _open(
        self,
        stage: str,
        who: str,
        connect: Callable[[], Endpoint],
        model: ChatModel | None,
        concurrency: int | None,
        done: Callable[[Call], None],
    ) -> None:
        via, timeout = self._plan.via, self._plan.timeout

        def earlier_stages_are_done() -> bool:
            return stage == "target" or not any(lane.busy for name, lane in self._lanes.items() if name != stage)

        if via == "batch" and isinstance(model, Claude):
            assert self._folder is not None
            self._lanes[stage] = BatchLane(
                model, self._folder, ready=earlier_stages_are_done, lock=self.lock, done=done
            )
            return
        if is_client(via):  # The worker times each call, since a wait in Dask's queue is not the target's.
            endpoint, timeout = remote(via, connect, timeout, replies=stage != "check"), None
        else:
            endpoint = connect()
        pace: dict[str, Any] = {"concurrency": concurrency, "timeout": timeout, "from_provider": model is not None}
        self._lanes[stage] = Lane(endpoint, who, **pace, lock=self.lock, done=done, halt=self.halt)

    def _spend(self, cost: float) -> None:
        """Cases can cost more than those before them, so the budget is checked after every call."""
        self.tally.cost += cost
        if (
            self._plan.budget
            and self.tally.cost >= self._plan.budget
            and isinstance(lane := self._lanes.get("target"), Lane)
        ):
            self.tally.total -= lane.withdraw()

    def _require_price(self, priced: bool, who: str) -> None:
        if self._plan.budget is not None and not priced:
            remedy = "Leave it out, or return wb.Output(text, usage={'cost': ...})."
            self.halt(WorkbenchError(f"The run stopped: {who} has no known cost, so budget= cannot be kept. {remedy}"))

    def _answered(self, call: Call) -> None:
        job: Job = call.job
        job.request = None
        job.result["latency"], job.result["calls"] = call.seconds or None, call.number
        by_model = self._plan.target is not None and self._plan.target.model is not None
        if call.error is None:
            job.result |= answers.answer_columns(call.value)
            self._spend(job.result.get("cost", 0))
            if self._plan.budget and "output" in job.result and (by_model or not self._plan.judge):
                self._require_price("cost" in job.result, "the target")
        else:
            job.result |= answers.error_columns(call.error, "provider" if by_model else "target")
        self._score(job)

    def _score(self, job: Job) -> None:
        self.tally.answered += 1
        case, result = job.case, job.result
        if "status" in result:
            return self._finish(job)
        output = result["output"]
        job.verdicts = criteria.quick_verdicts(case, output)
        if not output or output.isspace():
            return self._conclude(job, self._verdicts_on_nothing(job))
        if "checks" in case or self._plan.checks:
            self._keep_for_now(job, "check")
            return self._lanes["check"].submit(job, (case, answers.output_of(result)))
        return self._ask_judge(job)

    def _verdicts_on_nothing(self, job: Job) -> list[Verdict]:
        """An empty reply fails, unless its emptiness is the answer: a refusal that was wanted, or only tool calls."""
        case, result, plan = job.case, job.result, self._plan
        if result.get("stop_reason") == "refusal" and case.get("refuse"):
            return [*(job.verdicts or ()), Verdict("refuse", True, "the model declined")]
        if "trace" in result and plan.asks_only_for_tools(case):
            return criteria.slow_verdicts(case, answers.output_of(result), {})[0]
        if not (has_criteria(case) or plan.checks or (plan.judge and plan.judge.rubric)):
            return []
        reason = "the model declined" if result.get("stop_reason") == "refusal" else "the reply is empty"
        names = [verdict.name for verdict in job.verdicts or ()]
        names += [entry.get("name") or entry["type"] for entry in case.get("checks", ())] + list(plan.checks)
        judged = plan.judge.criteria(case) if plan.judge else ()
        return [Verdict(name, False, reason) for name in names] + [Verdict(n, False, reason, 1.0, True) for n in judged]

    def _checked(self, call: Call) -> None:
        job: Job = call.job
        if call.error is not None:
            job.result |= answers.error_columns(call.error, "check")
            return self._finish(job)
        verdicts, traceback = call.value
        job.verdicts = [*(job.verdicts or ()), *verdicts]
        if traceback:
            job.result["traceback"] = traceback
        return self._ask_judge(job)

    def _ask_judge(self, job: Job) -> None:
        judge = self._plan.judge
        if judge is None or not judge.criteria(job.case):
            return self._conclude(job, job.verdicts or [])
        chat = judge.chat(job.case, answers.output_of(job.result))
        asked = digest([self._judged_by, chat])
        job.result["judge_request"] = asked
        if job.earlier and job.earlier.get("judge_request") == asked:
            given = [v for v in msgspec.convert(job.earlier.get("criteria", []), list[Verdict]) if v.judged]
            if given and all(verdict.passed is not None for verdict in given):
                self._lanes["judge"].trust()
                return self._conclude(job, [*(job.verdicts or ()), *given], job.earlier.get("clue"))
        self._keep_for_now(job, "judge")
        return self._lanes["judge"].submit(job, chat)

    def _judged(self, call: Call) -> None:
        job: Job = call.job
        judge = self._plan.judge
        assert judge is not None
        output = answers.output_of(job.result)
        if call.error is not None:
            reason = f"the judge failed: {faults.describe(call.error)}"
            if traceback := answers.error_columns(call.error, "judge").get("traceback"):
                job.result["traceback"] = traceback
        else:
            reply = (
                call.value
                if isinstance(call.value, Output)
                else Output(answers.answer_columns(call.value).get("output", ""))
            )
            for name, amount in answers.usage_columns(reply).items():
                job.result[f"judge_{name}"] = job.result.get(f"judge_{name}", 0) + amount
                self._spend(amount if name == "cost" else 0)
            self._require_price("judge_cost" in job.result, "the judge")
            try:
                verdicts, clue = judge.read(job.case, output, reply)
            except ValueError as fault:
                if not job.asked_again:
                    job.asked_again = True
                    return self._lanes["judge"].submit(job, judge.chat(job.case, output, again=True))
                reason = f"the judge's reply is no verdict, as {fault}: {quote(reply.text, 2000)}"
            else:
                return self._conclude(job, [*(job.verdicts or ()), *verdicts], clue)
        undecided = [Verdict(name, None, reason, judged=True) for name in judge.criteria(job.case)]
        return self._conclude(job, [*(job.verdicts or ()), *undecided])

    def _conclude(self, job: Job, verdicts: list[Verdict], judged_clue: str | None = None) -> None:
        result = job.result
        result |= criteria.conclude(verdicts)
        if "context" in result and result["status"] == "fail":
            result["clue"] = criteria.clue(job.case, answers.output_of(result)) or judged_clue
        self._finish(job)

    def _keep_for_now(self, job: Job, stage: str) -> None:
        """The output may have been paid for, so it is stored before it waits."""
        self._keep(self._without_secrets(job.result | {"status": "error", "error_in": stage, "reason": NOT_SCORED}))

    def _finish(self, job: Job) -> None:
        self._keep(self._without_secrets(job.result))
        self.tally.statuses[job.result["status"]] += 1
        self.tally.done += 1
        if self.tally.done == self.tally.total:
            self._changed.set()

    def _without_secrets(self, result: Result) -> Result:
        """Only known credentials are masked in outputs: text that merely looks like one may be the thing under test."""
        if not self._secrets:
            return result
        if not any(map(encode(result).decode().__contains__, self._secrets)):
            return result
        # A reason may quote a secret cut short, so its beginnings are masked too.
        beginnings = [secret[:end] for secret in self._secrets for end in range(len(secret), 7, -1)]
        hidden: Result = redaction.redact_within(msgspec.to_builtins(result), partial(redaction.mask, beginnings))
        return hidden | {"criteria": msgspec.convert(hidden.get("criteria"), list[Verdict] | None)}
