from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.judging import grades, judge_by
from workbench.cases import columns
from workbench.cases.answers import Answer, answer_of
from workbench.cases.messages import Message, ToolCall, ToolResult
from workbench.cases.results import to_result, to_trial
from workbench.cases.trials import Failure, Grade, Trial, Usage
from workbench.running.plan import Plan
from workbench.scoring.judge import JudgeScorer
from workbench.store.run_store import StoredRun, results_table

texts = st.text('aé\n"{', max_size=4)
data = st.none() | texts | st.lists(st.integers(0, 9), max_size=2)
calls = st.fixed_dictionaries({"name": texts}, optional={"args": data, "result": data, "id": data})
traces = st.lists(calls, max_size=3)


@st.composite
def trials(draw):
    context, stop_reason = draw(st.none() | st.lists(texts, max_size=2)), draw(st.sampled_from([None, "refusal"]))
    trial = Trial("a", 0, "key", Answer.of(draw(texts), draw(traces), context, stop_reason), grades=[])
    trial.usage = draw(st.sampled_from([{}, {"target": Usage(2, 0.5, 3, 4, 0.1), "judge": Usage(cost=1.0)}]))
    if draw(st.booleans()):
        trial.answer, trial.error = draw(st.sampled_from([None, trial.answer])), Failure("target", draw(texts), "line")
        return trial
    for name in draw(st.lists(texts, max_size=3, unique=True)):
        passed, judged = draw(st.sampled_from([True, False, None])), {"by": "judge", "request": "asked"}
        trial.grades.append(Grade(name, passed, draw(texts), 3.0, **draw(st.sampled_from([{}, judged]))))
    return trial


@given(trials())
def test_a_trial_comes_back_from_its_row_as_it_was(trial):
    table = results_table(columns.to_table([{"id": "a"}]), [to_result(trial)])
    assert list(map(to_trial, StoredRun(None, None, table).results())) == [trial]


@st.composite
def conversations(draw):
    """In Anthropic's form, with results in any order."""
    turns = [{"role": "user", "content": "first"}]
    for step in range(draw(st.integers(0, 3))):
        ids = [f"{step}-{n}" for n in range(draw(st.integers(0, 2)))]
        uses = [{"type": "tool_use", "id": id, "name": id, "input": {"n": draw(data)}} for id in ids]
        turns.append({"role": "assistant", "content": [{"type": "text", "text": draw(texts)}, *uses]})
        answered = draw(st.permutations(ids))
        results = [
            {"type": "tool_result", "tool_use_id": id, "content": f"of {id}", "is_error": draw(st.booleans())}
            for id in answered
        ]
        turns.append(
            {"role": "user", "content": [*results, *draw(st.sampled_from([[], [{"type": "text", "text": "more"}]]))]}
        )
    return turns


@given(conversations())
def test_a_conversation_comes_back_from_its_row_with_each_result_on_its_call(turns):
    answer = answer_of(wb.Output(messages=turns), [], "first")
    assert [call["result"] for call in answer.trace] == [f"of {call['name']}" for call in answer.trace]
    row = to_result(Trial("a", answer=answer))
    (stored,) = StoredRun(None, None, results_table(columns.to_table([{"id": "a"}]), [row])).results()
    again = to_trial(stored).answer
    assert (again.said, again.trace, to_result(Trial("a", answer=again))) == (answer.said, answer.trace, row)


@given(texts, traces)
def test_an_answer_keeps_every_key_of_its_tool_calls(text, trace):
    answer = Answer.of(text, trace)
    assert (answer.text, answer.trace) == (text, trace)


def test_calls_that_are_made_at_once_each_get_their_own_result():
    asked = Message("assistant", (ToolCall("f"), ToolCall("g")))
    answer = Answer((asked, Message("tool", (ToolResult(1, "of g"), ToolResult(0, "of f")))))
    assert answer.trace == [{"name": "f", "result": "of f"}, {"name": "g", "result": "of g"}]


def test_a_second_judge_is_one_more_scorer(api, cases, monkeypatch):
    score, scorers = [2], Plan.scorers
    second = wb.Judge(judge_by(lambda _: score[0]))
    monkeypatch.setattr(
        Plan, "scorers", lambda plan, secrets: [*scorers(plan, secrets), JudgeScorer(second, secrets, reuses=False)]
    )
    api.reply = lambda body: grades(["rubric"], 9)
    cases.add("a", rubric="Fine")
    run = cases.run(str)
    score[0] = 9
    graded = [each.results.filter(like="check.").iloc[0].to_dict() for each in (run, run.rescore().rescore())]
    assert graded == [{"check.rubric": True, "check.rubric_2": passed} for passed in (False, True)]
    assert len(api.requests) == 1
