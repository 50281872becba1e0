import os
import subprocess
import sys

import numpy as np
import pytest

import workbench as wb


def test_rows_have_unit_length():
    rows = wb.embed(["Where is my parcel?", "", "word " * 2000, "half a pair \ud83d"])
    assert (rows.shape, rows.dtype) == ((4, 384), np.float32)
    assert np.linalg.norm(rows, axis=1) == pytest.approx(1, abs=1e-5)


def test_a_paraphrase_is_nearer_than_a_text_that_only_shares_words():
    refund, money_back, walk = wb.embed(["I want a refund.", "Give me my money back.", "I want a walk."])
    assert refund @ money_back > refund @ walk


def test_a_row_depends_on_its_own_text_alone():
    texts = [f"order {n} " + "is late " * (n * 7 % 11) for n in range(40)]
    assert wb.embed(iter(texts)) == pytest.approx(np.vstack([wb.embed(text) for text in texts]), abs=1e-5)


def test_a_string_is_one_row_and_nothing_is_none():
    assert wb.embed("hello").shape == (1, 384)
    assert wb.embed([]).shape == (0, 384)


def test_a_missing_value_is_named():
    with pytest.raises(wb.WorkbenchError, match="item 1 is None"):
        wb.embed(["fine", None])


def embed_in_a_new_process(**variables):
    command = [sys.executable, "-c", "import workbench as wb; print(wb.embed('hello').shape)"]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def test_a_downloaded_model_needs_no_network():
    wb.embed("hello")
    assert embed_in_a_new_process(HF_HUB_OFFLINE="1").stdout == "(1, 384)\n"


def test_a_failed_download_says_what_to_do(tmp_path):
    last_line = embed_in_a_new_process(HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path)).stderr.splitlines()[-1]
    assert "WorkbenchError: Could not download" in last_line
    assert "HF_HOME" in last_line
