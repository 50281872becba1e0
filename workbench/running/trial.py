"""One trial, from the case to its grades."""

from collections.abc import Sequence

from msgspec.structs import replace

from workbench.cases.schema import Case
from workbench.cases.trials import Failure, Grade, Trial
from workbench.models.chat import CUT_OFF, Call, CallFailed
from workbench.redaction import Secrets
from workbench.running.conversation import converse, is_conversation
from workbench.running.plan import Plan
from workbench.scoring.retrieval import clue
from workbench.scoring.scorers import Scorer, fault_of_silence, named_apart

MASKED = "the output held a credential, which was not stored, so it cannot be graded anew. Run the case again"


async def run_trial(case: Case, trial: Trial, plan: Plan, scorers: Sequence[Scorer], call: Call) -> None:
    """Fill in the trial. If it has an answer already, from an earlier run or a file, the target is not called."""
    earlier, trial.grades = trial.grades, ()
    if trial.error:
        return
    try:
        if trial.answer is None:
            target = plan.target
            assert target is not None
            trial.answer = await (
                converse(case, target, plan.user, call) if is_conversation(case) else target.answer(case, call)
            )
        answer = trial.answer
        if answer.stop_reason in CUT_OFF:
            reason = f"the reply was cut off ({answer.stop_reason}). {CUT_OFF[answer.stop_reason]}"
            raise CallFailed(Failure("target", reason))

        grades: list[Grade] = []
        if answer.stop_reason and (fault := answer.unfinished):
            grades += [grade for scorer in scorers for grade in scorer.fail(case, fault)] or [
                Grade("finishes", False, fault)
            ]
        elif not answer.text.strip() and (fault := fault_of_silence(case, answer, scorers)):
            grades += [grade for scorer in scorers for grade in scorer.fail(case, fault)]
        else:
            for scorer in scorers:
                grades += await scorer.grade(case, answer, earlier, call)
        trial.grades = named_apart(grades) if len(grades) > 1 else grades
        if trial.masked:
            unmasked = {grade.name: grade for grade in earlier if grade.by == "code"}
            trial.grades = [_despite_mask(unmasked.get(grade.name), grade) for grade in trial.grades]
        if "relevant" in case and answer.context is not None and (fact := clue(case["relevant"], answer.context)):
            trial.grades = [replace(grade, clue=fact) if grade.passed is False else grade for grade in trial.grades]
        if plan.metrics or "relevant" in case:
            trial.metrics = await plan.measurer.measure(case, answer, call)
    except CallFailed as failed:
        trial.error, trial.answer = failed.failure, trial.answer or failed.so_far


def _despite_mask(before: Grade | None, now: Grade) -> Grade:
    """A failure from before the mask stands. A new one may be the mask's doing, so it is undecided."""
    if before is None:
        return now
    return before if now.passed or not before.passed else Grade(now.name, None, MASKED)


def without_secrets(trial: Trial, secrets: Secrets) -> Trial:
    """The trial as it may be stored or shown. It has been graded already, so masking changes no verdict."""
    if (answer := trial.answer) is None:
        return trial
    is_plain = len(answer.messages) == 1 and not (answer.opening is not None or answer.context or answer.refusal)
    if not is_plain or secrets.mask(text := answer.text) != text:
        refusal = answer.refusal and secrets.mask_quoted(answer.refusal)
        shown = replace(answer.masked(secrets.mask, secrets.mask_data), refusal=refusal)
        if shown != answer:
            trial = replace(trial, answer=shown, masked=True)
    if trial.error and (reason := secrets.mask_quoted(trial.error.reason)) != trial.error.reason:
        trial = replace(trial, error=replace(trial.error, reason=reason))
    if trial.metrics:
        trial = replace(trial, metrics=[replace(m, reason=secrets.mask_quoted(m.reason)) for m in trial.metrics])
    for grade in trial.grades:
        if grade.reason and secrets.mask_quoted(grade.reason) != grade.reason:
            return replace(trial, grades=[replace(g, reason=secrets.mask_quoted(g.reason)) for g in trial.grades])
    return trial
