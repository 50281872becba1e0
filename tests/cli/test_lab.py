import json
import os
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

import workbench as wb
from workbench.cli import main
from workbench.cli.guides import FIRST_GUIDE, lay_out

fetch = build_opener(ProxyHandler({})).open


def test_the_guides_and_sets_are_laid_out(tmp_path):
    lay_out(tmp_path / "new" / "folder")
    assert (tmp_path / "new/folder" / FIRST_GUIDE).is_file()
    assert (tmp_path / "new/folder/notebooks/router.py").is_file()
    assert len(wb.EvalSet("new/folder/golden/tickets")) >= 60


def test_an_edited_guide_is_kept_and_a_deleted_one_comes_back(tmp_path):
    lay_out(tmp_path)
    Path("notebooks/router.py").write_text("mine")
    Path(FIRST_GUIDE).unlink()
    lay_out(tmp_path)
    assert Path("notebooks/router.py").read_text() == "mine"
    assert Path(FIRST_GUIDE).is_file()


def test_a_set_that_is_there_gains_nothing(tmp_path):
    mine = wb.EvalSet("golden/tickets")
    mine.add("My only case.")  # So far it is in the journal alone, with no cases.jsonl.
    lay_out(tmp_path)
    assert list(mine.cases["input"]) == ["My only case."]


def test_a_folder_that_cannot_be_made_is_named(capsys):
    Path("taken").write_text("a file")
    assert main(["--dir", "taken"]) == 2
    assert "taken" in capsys.readouterr().err
    assert Path("taken").read_text() == "a file"


def test_an_unknown_command_starts_nothing(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["lunch"])
    assert "'lunch' is not a command" in capsys.readouterr().err
    assert not Path("workbench-guides").exists()


def test_the_version_is_printed(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"workbench {version('eval-workbench')}\n"


@pytest.fixture
def server(tmp_path):
    """What the JupyterLab that `workbench` started says about itself."""
    own = {name: str(tmp_path / "jupyter") for name in ("JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR")}
    command = [Path(sys.executable).with_name("workbench"), "--no-browser", "--port", "0"]
    with subprocess.Popen(command, env=os.environ | own) as process:
        try:
            for _ in range(1200):
                if any(tmp_path.glob("jupyter/jpserver-*-open.html")) or process.poll() is not None:
                    break
                time.sleep(0.1)
            (info,) = tmp_path.glob("jupyter/jpserver-*.json")
            yield json.loads(info.read_text()) | {"opener": info.with_name(f"{info.stem}-open.html")}
        finally:
            process.terminate()


def test_jupyterlab_opens_on_the_first_guide_behind_a_token_on_loopback(server):
    assert server["hostname"] == "localhost"
    guide = f"{server['url']}api/contents/{FIRST_GUIDE}"
    assert json.load(fetch(f"{guide}?token={server['token']}"))["type"] == "notebook"
    with pytest.raises(HTTPError, match="403"):
        fetch(guide)
    assert f"/lab/tree/{FIRST_GUIDE}" in server["opener"].read_text()
    assert Path("workbench-guides", FIRST_GUIDE).is_file()
