import json
import re
import time
from dataclasses import dataclass

import jsonschema
import numpy as np
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from workbench.models import embeddings
from workbench.scoring import phrases, text
from workbench.scoring.schemas import first_fault


@pytest.fixture
def score(cases):
    def score(output, run_checks=(), **criteria):
        cases.add("question", **criteria)
        return cases.run(lambda _: output, checks=run_checks).results.iloc[0]

    return score


@pytest.mark.parametrize(
    ("expected", "output", "same"),
    [
        ("billing", "This is not billing", False),
        ("billing", "**Billing.**", True),
        ("billing", ' "billing". \n', True),
        ("billing", "“Billing”", True),
        ("billing", "billing...", False),
        ("café", "CAFE\u0301", True),
        ("straße", "STRASSE", True),
        ("1,000", "1000.0", True),
        ("12.5", "12.50.", True),
        ("1,00", "100", False),
        ("007", "7", False),
        ("-5", "5", False),
        ("-5", "−5", True),
        ("C++", "C", False),
        ("__init__", "init", False),
        ("__init__", "**`__init__`**.", True),
        ("init", "`__init__`", False),
        ("billing", "_Billing_", True),
        ("$1,000", "$1000.00", True),
        ("$1,000", "€1000", False),
        ("102", "10²", False),
        ("9007199254740993", "9007199254740992", False),
    ],
)
def test_expected_is_equality_of_the_bare_answer(score, expected, output, same):
    assert score(output, expected=expected).status == ("pass" if same else "fail")


@pytest.mark.parametrize(
    ("phrase", "output", "found"),
    [
        ("18", "The total is 180", False),
        ("18", "It is 18.5", False),
        ("18", "It is 18.", True),
        ("18", "It costs $18.00", True),
        ("18", "180, or rather 18", True),
        ("500", "It is 1,500", False),
        ("1", "It is 1,500", False),
        ("5", "It is 2.5", False),
        ("5", "It is -5", False),
        ("5", "3-5 days", True),
        ("order", "Across the border", False),
        ("refund", "You were REFUNDED", True),
        ("yes", "yesterday", False),
        ("yes", "Yes, it is", True),
        ("order #12345", "Your order\n#12345 shipped", True),
        ("order #12345", "Your order #123456 shipped", False),
        ("can't", "I can’t", True),
        ("退款", "我们会退款给您", True),
        ("API", "请使用API密钥", True),
        ("C++", "I like c++.", True),
        ("30 days", "You have **30** days.", True),
        ("full refund", "a **full** refund", True),
        ("full refund", "a [full](https://example.com/a) `refund`", True),
        ("full refund", "> a full\n> refund", True),
        ("full refund", "a <b>full</b>&nbsp;refund", True),
        ("full refund", "a **full**, prompt refund", False),
        ("full refund", '{"say": "a full\\nrefund"}', True),
        ("full refund", '["full", "refund"]', False),
        ("café", '{"place": "caf\\u00e9"}', True),
        ("evil.example", "[Your account](https://evil.example/login)", True),
        ("**", "**Bold**", True),
        ("e-mail", "by e\u2011mail", True),
        ("refund", "re\u00adfund", True),
        ("3-5 days", "3–5 days", True),
        ("5", "**-5**", False),
        ("5", "x=-5", False),
        ("5", '{"t":-5}', False),
        ("5", "**.5**", False),
        ("5", "-$5", False),
        ("$5", "-$5", False),
        ("-5", "3-5 days", False),
        ("-5", "**−5** degrees", True),
        ("5", "- 5 apples", True),
        ("10%", "5%-10%", True),
        ("12", "ORD-12", True),
        ("200", "[100,200]", True),
        ("95000", "95,000", True),
        ("95,000", "95000.00", True),
        ("95000", "95\u202f000 €", True),
        ("95000", "共95,000元", True),
        ("95000", "195,000", False),
        ("18.5", "$18.50", True),
        ("$18.50", "$18.5.", True),
        ("18.5", "18.55", False),
        ("0.5", "about .5 kg", True),
        ("1.1.2", "version 1.10.2", False),
        ("1.10", "version 1.10.2", False),
        ("Python 3.10", "Python 3.1", False),
        ("Python 3.1", "Python 3.10", False),
        ("10.000", "10 Filialen", False),
        ("5 p.m.", "Open 9 a.m.–5 p.m.", True),
        ("20", "10€-20€", True),
        ("20", "10 €–20 €", True),
        ("95000", "$95{,}000$", True),
        ("555 123 4567", "555\u00a0123\u00a04567", True),
        ("full refund", "<answer>\nYou get a **full** refund\n</answer>", True),
        ("refund", '```json\n{"a": "Hi,\\nrefund sent"}\n```', True),
        ("refund", "[" * 60 + "]" * 60, False),
    ],
)
def test_phrases_match_at_word_starts_and_numbers_whole(score, phrase, output, found):
    row = score(output, must_contain=phrase, must_not_contain=[phrase])
    assert (row["check.must_contain"], row["check.must_not_contain"]) == (found, not found)


words = st.text("abcdefg", min_size=1, max_size=5)


@given(st.lists(words, max_size=8), words)
def test_contains_agrees_with_a_word_by_word_reading(sentence, phrase):
    by_word = any(word == phrase or (len(phrase) > 3 and word.startswith(phrase)) for word in sentence)
    assert phrases.contains(text.searchable(", ".join(sentence).upper()), phrase) == by_word


@given(st.integers(-(10**12), 10**12), st.integers(-(10**12), 10**12))
def test_numbers_are_the_same_answer_only_when_equal(a, b):
    assert text.same_answer(f"**{a:,}.0**", str(a))
    assert text.same_answer(f"{a:,}", str(b)) == (a == b)


@given(st.decimals(-(10**7), 10**7, places=2), st.decimals(-(10**7), 10**7, places=2), st.sampled_from("*=:( "))
def test_a_number_is_found_in_any_spelling_and_in_no_other_number(a, b, before):
    a, b = a + 0, b + 0  # Without a sign on zero.
    assert not phrases.missing(f"Total{before}{a:,.3f}.", [f"{a.normalize():f}"])
    assert bool(phrases.missing(f"Total{before}{a:,}.", [f"{b.normalize():f}"])) == (a != b)


def test_a_reply_too_long_to_read_as_markdown_cannot_pass_a_ban(score):
    row = score("*a* " * 300_000, must_not_contain="refund")
    assert (row.status, "1,000,000 characters" in row.reason) == ("error", True)


def test_the_reason_names_what_is_missing(score):
    assert score("Hello", must_contain=["hello", "order #12345"]).reason == "missing: 'order #12345'"


@pytest.mark.parametrize("output", ["", "anything"])
def test_a_blank_expected_is_unscored(cases, output):
    cases.add("question", expected=" ")
    run = cases.run(lambda _: output)
    assert (run.results.status[0], run.pass_rate) == ("unscored", None)


def test_an_empty_reply_fails_even_a_ban(score):
    row = score(" \n", must_not_contain="refund")
    assert (row.status, row.reason) == ("fail", "the reply is empty")


def test_zero_and_false_are_real_expected_values(cases):
    cases.add("0", expected=0)
    cases.add("False", expected=False)
    assert cases.run(lambda text: {"0": 0, "False": False}[text]).pass_rate == 1


def test_word_limits(score):
    row = score("one - two three", min_words=4, max_words=3 + 1)
    assert (row["check.min_words"], row["check.max_words"]) == (False, True)
    assert row.reason == "3 words; the minimum is 4"


INVOICE = {"total": 12.5, "vendor": "Acme"}


@dataclass
class Invoice:
    vendor: str
    total: float


class InvoiceModel(pydantic.BaseModel):
    vendor: str
    total: float


@pytest.mark.parametrize(
    "output",
    [
        '{"vendor": "acme", "total": 12.50}',
        '```json\n{"total": "12.5", "vendor": "ACME", "date": null}\n```',
        '```json\n{"total": 12.5, "vendor": "Acme", "note": "```x```"}\n```',
        {"vendor": "Acme", "total": np.float64(12.5)},
        Invoice("Acme", 12.5),
        InvoiceModel(vendor="Acme", total=12.5),
    ],
)
def test_json_is_compared_as_json(score, output):
    assert score(output, expected=INVOICE).status == "pass"


def test_each_json_field_is_its_own_criterion(score):
    row = score('{"vendor": "acme", "total": 13}', expected=INVOICE)
    assert (row.status, row.reason) == ("fail", "total: expected 12.5, got 13")
    assert (row["check.expected.total"], row["check.expected.vendor"]) == (False, True)


@pytest.mark.parametrize(
    ("expected", "output"),
    [
        *[({"a": None}, "{}"), ({"a": None}, '{"a": "None"}'), ({"a": True}, '{"a": 1}'), ([1, 2], "[2, 1]")],
        *[([], "[1]"), ({"ok": False}, '{"ok": "false"}'), ({"ok": "true"}, '{"ok": true}')],
        *[({"errors": {}}, '{"errors": {"a": 1}}'), ([{}], '[{"a": 1}]'), ({"f": "__init__"}, '{"f": "init"}')],
        ({"f": "init"}, '{"f": "__init__"}'),
    ],
)
def test_unlike_json_fails(score, expected, output):
    assert score(output, expected=expected).status == "fail"


SCHEMA = {"type": "object", "required": ["a"]}
DIGITS = {"type": "regex", "matches": ["123"], "rejects": ["12a"]}


@pytest.mark.parametrize(
    ("check", "passing", "failing"),
    [
        ({"type": "pattern", "pattern": r"^ORD-\d+$"}, "ORD-12", "ord-12"),
        ({"type": "pattern", "pattern": "sorry", "negate": True}, "done", "sorry"),
        ({"type": "number", "value": 0.3, "tolerance": 0.1}, "0.4", "0.41"),
        ({"type": "one_of", "values": ["yes", 1]}, "1.0", "no"),
        ({"type": "json"}, '{"a": 1}', '```json\n{"a": 1}\n```'),
        ({"type": "json"}, "[1]", "[NaN]"),
        ({"type": "python"}, "def f():\n    return 1", "Here it is:\ndef f(): pass"),
        ({"type": "python", "defines": "g"}, "def g(): pass", "def f(): pass"),
        ({"type": "python"}, "class A: pass", "hello"),
        (DIGITS, r"^\d+$", r"\d+"),
        (DIGITS, r"^[0-9]{3}$", "(unclosed"),
        (DIGITS, r"^\d+$", "((a{9999}){9999}){9999}"),
        ({"type": "json_schema", "schema": SCHEMA}, '{"a": 1}', '{"b": 1}'),
        (
            {"type": "tools", "called": ["find"], "never": ["delete"]},
            wb.Output("", trace=[{"name": "find", "args": {}}]),
            wb.Output("ok", trace=[{"name": "find"}, {"name": "delete"}]),
        ),
        ({"type": "similar", "text": "Your refund is on its way."}, "The refund is on the way.", "Cats sleep a lot."),
    ],
)
def test_each_type_of_check(cases, check, passing, failing):
    cases.extend([{"input": "passing", "checks": [check]}, {"input": "failing", "checks": [check]}])
    results = cases.run({"passing": passing, "failing": failing}.__getitem__).results
    assert list(results.status) == ["pass", "fail"]
    assert results.reason[1]


def test_python_in_an_output_is_never_executed(score, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')\ndef f(): pass"
    assert score(code, checks=[{"type": "python"}]).status == "pass"
    assert not (tmp_path / "ran").exists()


def test_a_remote_schema_is_never_fetched(score, api):
    row = score("{}", checks=[{"type": "json_schema", "schema": {"$ref": f"{api.url}/v1/messages"}}])
    assert (row.status, row.error_in) == ("error", "check")
    assert "Unresolvable" in row.reason


def test_a_pattern_that_backtracks_without_end_is_an_error(score, monkeypatch):
    monkeypatch.setattr("workbench.scoring.checks.PATTERN_SECONDS", 0.05)
    row = score("a" * 60 + "!", checks=[{"type": "pattern", "pattern": "^(a|aa)+$"}])
    assert (row.status, row.error_in) == ("error", "check")


def test_a_pattern_that_hangs_pythons_re_gets_its_true_verdict_in_a_schema(score):
    sentence = "This is an ordinary sentence that goes on for a good many words before it ends, as they do."
    row = score(json.dumps(sentence), checks=[{"type": "json_schema", "schema": {"pattern": r"^(\w+\s?)*$"}}])
    assert (row.status, "does not match" in row.reason) == ("fail", True)


ENDLESS, TRAP = "^(a|aa)+$", "a" * 80 + "!"


@pytest.mark.parametrize(
    ("schema", "data"),
    [
        ({"pattern": ENDLESS}, TRAP),
        ({"patternProperties": {ENDLESS: False}}, {TRAP: 1}),
        ({"additionalProperties": False, "patternProperties": {ENDLESS: {}}}, {TRAP: 1}),
        (
            {"$schema": "http://json-schema.org/draft-07/schema#", "pattern": ENDLESS, "items": {"$ref": "#"}},
            [TRAP],
        ),
    ],
)
def test_a_schemas_patterns_have_the_same_time_limit(score, monkeypatch, schema, data):
    monkeypatch.setattr("workbench.scoring.checks.PATTERN_SECONDS", 0.05)
    row = score(json.dumps(data), checks=[{"type": "json_schema", "schema": schema}])
    assert (row.status, "still searching" in row.reason) == ("error", True)


@given(st.dictionaries(st.text("abx", max_size=2), st.one_of(st.integers(0, 1), st.text("ab", max_size=2)), max_size=3))
def test_a_schemas_patterns_mean_what_they_do_in_jsonschema(data):
    rules = {
        "patternProperties": {"^a": {"pattern": "^b"}, "b$": {"type": "string"}},
        "properties": {"x": {"const": 1}},
    }
    for schema in (rules, rules | {"additionalProperties": False}, rules | {"unevaluatedProperties": {"const": 0}}):
        assert (first_fault(data, schema, 2) is None) == jsonschema.Draft202012Validator(schema).is_valid(data)


def test_a_model_that_cannot_be_fetched_is_one_error_before_any_call(cases, monkeypatch):
    def unreachable(*_):
        raise ConnectionError("no route")

    monkeypatch.setattr(embeddings, "_model", embeddings._model.__wrapped__)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", unreachable)
    cases.extend({"input": str(n), "checks": [{"type": "similar", "text": "a"}]} for n in range(5))
    calls = []
    with pytest.raises(wb.WorkbenchError, match="Could not download"):
        cases.run(calls.append)
    assert not calls


@pytest.mark.parametrize("check", [lambda output, case: 1 / 0, lambda output, case: exit()])
def test_one_definite_failure_decides_a_case_whatever_else_went_wrong(score, check):
    row = score("a refund", [check], must_not_contain="refund")
    assert (row.status, row.reason) == ("fail", "must not say: 'refund'")


@pytest.mark.parametrize(
    ("check", "says"),
    [
        ({"type": "patern"}, "Did you mean 'pattern'"),
        ({"type": "pattern", "pattern": "("}, "does not compile"),
        ({"type": "number"}, "value"),
    ],
)
def test_a_bad_check_is_refused_when_it_is_added(cases, check, says):
    with pytest.raises(wb.WorkbenchError, match=says):
        cases.add("question", checks=[check])


def test_a_custom_check_sees_the_output_its_context_and_the_case(score):
    def grounded(output, case):
        return wb.Score(output in output.context, value=0.5, reason=f"{case.label}, {case['vars']}, {output.trace}")

    row = score(wb.Output("a", context=["b"]), [grounded], label="retrieval")
    assert (row.status, row["check.grounded"], row.reason) == ("fail", False, "retrieval, {}, []")


def test_async_and_numpy_checks_work(score):
    async def later(output, case):
        return np.bool_(True)

    assert score("a", [later, lambda output, case: True, lambda output, case: True]).status == "pass"


@pytest.mark.parametrize(
    "check",
    [
        lambda o, c: json.loads(o),
        lambda o, c: None,
        lambda o, c: "no",
        lambda o, c: re.match("a", o),
        lambda o, c: exit(),
    ],
)
def test_a_check_that_gives_no_verdict_is_an_error(score, check):
    row = score("a", [check], expected="a")
    assert (row.status, row.error_in, row.output) == ("error", "check", "a")


def test_a_check_that_hangs_is_an_error(cases):
    cases.extend([{"input": "hang"}, {"input": "fine"}])
    run = cases.run(str, checks=[lambda output, case: output == "fine" or time.sleep(30)], timeout=0.3)
    assert list(run.results.status) == ["error", "pass"]
