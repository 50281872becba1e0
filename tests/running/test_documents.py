import json
import shutil
import subprocess
import tracemalloc
from base64 import b64decode, b64encode
from pathlib import Path

import pytest

import workbench as wb
from tests.documents import image, noise, pdf
from tests.judging import grades

READ = "Read the total."


def stored(cases):
    return sorted(path.name.split(".")[0] for path in (cases.path / "files").iterdir())


def test_a_file_is_stored_once_by_content_and_outlives_its_source(cases):
    first = cases.add("", files=image("scan 1.png"), expected="red")
    assert cases.add("", files=[shutil.copy("scan 1.png", "copy.png")], expected="red") == first
    cases.add("Again", files=["copy.png", pdf()])
    content = Path("copy.png").read_bytes()
    Path("scan 1.png").unlink()
    assert stored(cases) == ["a", "scan-1"]
    assert Path(cases.cases.files[0][0]).read_bytes() == content

    def app(text, files):
        assert all(isinstance(file, Path) for file in files)
        return "red" if files[0].read_bytes() == content else "other"

    run = cases.run(app, checks=lambda output, case: case.files[0].exists())
    assert list(run.results.status) == ["pass", "pass"]
    assert content not in next((cases.path / "runs").glob("*.parquet")).read_bytes()


def test_a_changed_file_is_a_changed_case(cases, api):
    id = cases.add("", files=image(), expected="red", id="scan")
    api.reply = lambda body: "red"
    before = cases.run(wb.Prompt(READ), name="v1")
    cases.add("", files=image(colour="blue"), expected="red", id=id)
    after = cases.run(wb.Prompt(READ), name="v1")
    assert len(api.requests) == 2
    assert "files changed" in wb.compare(before, after).excluded.reason[0]


def test_files_reach_claude_and_openai_before_the_text_and_without_their_names(cases, api, completions):
    Path("spam.txt").write_text("Caf\xe9 total 12, and more words to go by", encoding="cp1252")
    cases.add("Go", files=[image("spam.jpg", format="PNG"), pdf("spam.pdf"), "spam.txt"], expected="ok")
    api.reply = completions.reply = lambda body: "ok"
    for model in (wb.Claude(), wb.OpenAI("gpt-4o-mini")):
        assert cases.run(wb.Prompt("{{ input }}", model=model)).pass_rate == 1
    for server, kinds in ((api, ["image", "document"]), (completions, ["image_url", "file"])):
        blocks = server.requests[0]["messages"][-1]["content"]
        assert [block["type"] for block in blocks] == [*kinds, "text", "text"]
        assert "Caf\xe9 total 12" in blocks[2]["text"] and "spam" not in json.dumps(blocks)
    assert b64decode(api.requests[0]["messages"][0]["content"][0]["source"]["data"]) == Path("spam.jpg").read_bytes()


@pytest.mark.parametrize("via", [None, "batch"])
def test_the_target_and_the_judge_see_them_and_a_moved_set_is_still_reused(cases, api, tmp_path, via, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "tok-0123456789abcdef")
    Path("log.txt").write_text("tok-0123456789abcdef")
    cases.add("", files=[image(), "log.txt"], rubric="Names the colour")
    api.reply = lambda body: grades(["rubric"], 9) if "output_config" in body else "red"
    assert cases.run(wb.Prompt(READ), name="v1", via=via).pass_rate == 1
    target, judge = [batch[0]["params"] for batch in api.batches.values()] if via else api.requests
    assert target["messages"][0]["content"][0] == judge["messages"][0]["content"][0]
    assert "tok-0123" in json.dumps(target) and "tok-0123" not in json.dumps(judge)
    api.requests.clear()
    assert wb.EvalSet(shutil.copytree(cases.path, tmp_path / "moved")).run(wb.Prompt(READ), name="v1").pass_rate == 1
    assert api.requests == []


@pytest.mark.parametrize(
    ("make", "fault"),
    [
        (lambda: image("a.tiff"), "a.tif is of a kind that it cannot take"),
        (lambda: noise("a.png", 1700), "the limit is 7.5 MB"),
        (lambda: image("a.png", size=(8001, 2)), "8,001 pixels"),
        (lambda: pdf(pages=601), "601 pages"),
    ],
)
def test_a_file_that_a_model_cannot_take_is_refused_before_any_call(cases, api, make, fault):
    cases.add("Fine", expected="Fine")
    cases.add("Read", files=make(), rubric="Reads it", id="bad")
    for target, who in ((wb.Prompt("{{ input }}"), "target"), (lambda text, files: "ok", "judge")):
        with pytest.raises(wb.WorkbenchError, match=f"(?s){who}.*case 'bad': .*{fault}"):
            cases.run(target, judge=wb.Judge(lambda messages: "") if who == "target" else None)
    assert api.requests == []


@pytest.mark.parametrize(("harm", "said"), [(Path.unlink, "is missing"), (lambda p: p.write_text("x"), "changed")])
def test_a_lost_or_altered_file_stops_the_run_and_giving_it_again_mends_it(cases, harm, said):
    cases.add("a", files=image(), expected="a")
    harm(Path(cases.cases.files[0][0]))
    with pytest.raises(wb.WorkbenchError, match=said):
        cases.run(lambda text, files: text)
    cases.add("a", files="a.png", expected="a")
    assert cases.run(lambda text, files: text).pass_rate == 1


@pytest.mark.parametrize(
    ("content", "name", "said"),
    [
        (None, "a.png", "is not a file"),
        (b"", "a.txt", "empty"),
        (b"<html>", "a.png", "not that of a .png"),
        (b"PK\3\4\0\0\xff\0\x81", "a.zip", "not an image"),
    ],
)
def test_what_cannot_be_sent_is_not_added(cases, content, name, said):
    if content is not None:
        Path(name).write_bytes(content)
    with pytest.raises(wb.WorkbenchError, match=said):
        cases.add("a", files=name)
    assert len(cases) == 0


def test_a_function_must_take_the_files_and_a_var_of_that_name_still_reaches_it(cases):
    cases.add("a", vars={"files": "three", "user_goal": "none"}, expected="three none")
    assert cases.run(lambda text, files, user_goal: f"{files} {user_goal}").pass_rate == 1
    assert cases.run(wb.Prompt("{{ files }} {{ user_goal }}", model=lambda turns: turns[0]["content"])).pass_rate == 1
    cases.add("b", files=image())
    with pytest.raises(wb.WorkbenchError, match=r"text, files=\(\)"):
        cases.run(str.upper)


def test_a_line_typed_into_the_set_cannot_name_a_file_elsewhere(cases):
    cases.add("a")
    cases._store.flush()
    with (cases.path / "cases.jsonl").open("a") as file:
        file.write(json.dumps({"input": "b", "files": [str(image().resolve())]}) + "\n")
    with pytest.raises(wb.WorkbenchError, match=r"line 2: files: .* is not in the set"):
        len(cases)


def test_a_plain_set_has_no_column_for_any_of_it(cases):
    cases.add("a", expected="a")
    run = cases.run(str)
    for frame in (cases.cases, run.results, wb.compare(run, run.rescore()).fixed):
        assert not {"files", "follow_ups", "user_goal", "match", "messages", "opening", "user_cost"} & set(frame)


def test_git_takes_the_files_as_they_are_whatever_the_project_ignores(cases, tmp_path):
    def git(*words):
        subprocess.run(
            ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "core.autocrlf=true", *words],
            check=True,
            capture_output=True,
        )

    Path(".gitignore").write_text("*.pdf\n*.txt\n")
    Path("a.txt").write_bytes(b"one\ntwo\n")
    cases.add("a", files=[pdf(), "a.txt"], expected="a")
    cases._store.flush()
    for command in (["init"], ["add", "-A"], ["commit", "-m", "Add"], ["clone", ".", "clone"]):
        git(*command)
    assert wb.EvalSet(tmp_path / "clone/cases").run(lambda text, files: text).pass_rate == 1


def test_a_large_set_is_not_in_memory_at_once(cases, api, monkeypatch):
    monkeypatch.setattr("workbench.running.lane._MOST_FILE_BYTES", 2**20)
    cases.extend({"input": "", "files": noise(f"{n}.png", 300, n), "expected": "ok"} for n in range(150))
    api.reply, api.delay = lambda body: api.requests.clear() or "ok", 0.01
    cases.run(wb.Prompt(READ), where={"id": cases.cases.id[0]})
    tracemalloc.start()
    run = cases.run(wb.Prompt(READ), concurrency=150)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert run.pass_rate == 1 and peak < 150 * 3 * 300**2 / 2


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "yaml", "parquet"])
def test_an_export_and_its_import_keep_them(cases, tmp_path, suffix):
    cases.add("a", files=[image(), pdf()], follow_ups=["And, then?", "Why | not?"], user_goal="refund")
    cases.export(f"out/cases.{suffix}")
    other = wb.EvalSet(tmp_path / "other")
    other.extend(Path("out").rename("sent") / f"cases.{suffix}")
    assert (other.version, stored(other)) == (cases.version, ["a", "a"])
    assert cases.extend(f"sent/cases.{suffix}").unchanged == 1


def test_a_sets_frame_copies_it(cases, tmp_path):
    cases.add("a", files=image(), follow_ups="More", user_goal="refund")
    (other := wb.EvalSet(tmp_path / "other")).extend(cases.cases)
    assert (other.version, stored(other)) == (cases.version, ["a"])


def test_a_column_of_paths_is_read_from_beside_its_file(cases):
    image("data/scans/1.png")
    Path("data/a.csv").write_text("files,expected\nscans/1.png,red\n")
    Path("data/b.csv").write_text("question,scan\nColour?,scans\\1.png\n")
    cases.extend("data/a.csv")
    cases.extend("data/b.csv", columns={"files": "scan"})
    assert (list(cases.cases.input), stored(cases)) == (["", "Colour?"], ["1"])
    assert wb.read_cases("data/a.csv").id[0] == cases.cases.id[0]


def test_inspects_image_samples(cases):
    inline = f"data:image/png;base64,{b64encode(image('b.png', 'blue').read_bytes()).decode()}"
    image("data/a.png")
    turns = [[{"type": "text", "text": "Colour?"}, {"type": "image", "image": source}] for source in ("a.png", inline)]
    Path("data/a.json").write_text(
        json.dumps([{"input": [{"role": "user", "content": c}], "target": "x"} for c in turns])
    )
    cases.extend("data/a.json")
    assert (list(cases.cases.input), stored(cases)) == (["Colour?"] * 2, ["a", "inline"])


@pytest.mark.parametrize("path", ["../secret.txt", "{outside}", "link.txt", "http://127.0.0.1:0/a.png", "gone.png"])
def test_an_imported_path_may_not_leave_its_folder(cases, path):
    image("data/a.png")
    (secret := Path("secret.txt").resolve()).write_text("private")
    Path("data/link.txt").symlink_to(secret)
    Path("data/a.csv").write_text(f"input,files\nfine,a.png\nbad,{path.format(outside=secret)}\n")
    with pytest.raises(wb.WorkbenchError, match=r"line 3: files: .*(outside the folder|never fetched|not a file)"):
        cases.extend("data/a.csv")
    assert len(cases) == 0 and not (cases.path / "files").exists()


def test_columns_that_already_had_these_names_go_to_meta(cases):
    Path("a.csv").write_text("input,files,follow_ups,user_goal,match\nq,report.pdf,2,get a refund,yes\n")
    said = " ".join(cases.extend("a.csv").notices)
    assert cases.cases.meta[0] == {
        "files": "report.pdf",
        "follow_ups": "2",
        "user_goal": "get a refund",
        "match": "yes",
    }
    assert cases.cases.id[0] == wb.EvalSet("plain").add("q")
    assert "no such file" in said and "columns={'user_goal': 'user_goal'}" in said


def test_a_scratch_copy_shares_the_files_and_exports_them(cases, tmp_path):
    cases.add("a", files=image(), expected="a")
    explorer = cases.explore(lambda text, files: text if files[0].exists() else "", scratch=True)
    assert explorer.set.run(lambda text, files: text if files[0].exists() else "").pass_rate == 1
    explorer.export(to=(other := wb.EvalSet(tmp_path / "other")))
    assert stored(other) == ["a"]


def test_a_text_that_begins_as_an_image_does_is_text_and_an_input_follows_a_fixed_template(cases):
    Path("a.txt").write_text("BMW Rechnung für März", encoding="utf-8")
    cases.add("In euros.", files="a.txt", must_contain=["für März", "Read the total. In euros."])
    assert cases.run(wb.Prompt(READ, model=lambda turns: turns[0]["content"])).pass_rate == 1


def test_different_documents_under_one_question_are_no_copies(cases):
    cases.extend(
        {"input": f"Question {n % 2}", "files": image(f"{n}.png", (n, 0, 0)), "expected": n} for n in range(20)
    )
    cases.hold_out(0.5)
    assert cases.cases.input[cases.cases.split == "holdout"].nunique() == 2
    assert cases.health().findings.ok[["duplicates", "conflicting answers", "across the hold-out"]].all()
