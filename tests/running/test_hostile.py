"""Whatever a target or a server does, the run ends and each case has a true status."""

import asyncio

import pytest
from aiohttp import web

import workbench as wb
from tests.standin import Status, last_text
from workbench.scoring import checks


async def drops(request):
    request.transport.abort()
    return web.Response()


async def stalls(request):
    await asyncio.sleep(600)


async def breaks_off(request):
    response = web.StreamResponse(headers={"content-type": "application/json", "content-length": "500"})
    await response.prepare(request)
    await response.write(b'{"id": "msg')
    request.transport.abort()
    return response


def sends(text, kind="application/json"):
    async def handler(request):
        return web.Response(text=text, content_type=kind)

    return handler


FAULTS = {
    "drops": drops,
    "stalls": stalls,
    "breaks off": breaks_off,
    "500": Status(500),
    "malformed": sends('{"id": '),
    "html": sends("<html>Sign in</html>", "text/html"),
    "no message": sends('{"ok": true}'),
    "odd content": sends('{"content": [{"type": "text", "text": null}, 5]}'),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_servers_fault_is_the_providers_error_on_that_case_alone(api, cases, fault):
    cases.extend({"input": text, "must_not_contain": "x"} for text in ("good", "bad"))
    api.reply = lambda body: FAULTS[fault] if last_text(body) == "bad" else "fine"
    results = cases.run(wb.Prompt("{{ input }}"), timeout=2).results
    assert results[["status", "error_in"]].fillna("").values.tolist() == [["pass", ""], ["error", "provider"]]


@pytest.mark.parametrize("fault", [drops, breaks_off, Status(500), Status(529), FAULTS["malformed"]])
def test_a_passing_fault_costs_nothing(api, cases, fault):
    cases.add("a", expected="a")
    api.reply = lambda body: fault if len(api.requests) == 1 else "a"
    assert cases.run(wb.Prompt("{{ input }}")).results[["status", "calls"]].values.tolist() == [["pass", 2]]


def test_a_reply_of_ten_megabytes_is_scored_stored_and_shown_short(cases):
    cases.add("a", must_contain="needle", expected="needle", max_words=5)
    run = cases.run(lambda text: "é hay " * 1_700_000 + "needle")
    assert run.results[["check.must_contain", "check.expected"]].values.tolist() == [[True, False]]
    assert len(run._repr_html_()) + len(run.markdown()) < 50_000


def test_a_pattern_that_backtracks_without_end_is_an_error_in_the_check(cases, monkeypatch):
    monkeypatch.setattr(checks, "PATTERN_SECONDS", 0.2)
    cases.extend(
        {"input": text, "checks": [{"type": "pattern", "pattern": "^(a|aa)+$"}]} for text in ("aa", "a" * 80 + "!")
    )
    assert cases.run(str).results[["status", "error_in"]].fillna("").values.tolist() == [
        ["pass", ""],
        ["error", "check"],
    ]


@pytest.mark.parametrize("raised", [SystemExit(3), asyncio.CancelledError(), GeneratorExit(), ValueError("\ud800")])
def test_an_async_target_that_raises_anything_costs_only_its_case(cases, raised):
    async def target(text):
        if text == "bad":
            raise raised
        return text

    cases.extend({"input": text, "expected": text} for text in ("bad", "good"))
    assert list(cases.run(target).results["status"]) == ["error", "pass"]
