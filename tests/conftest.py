import os
import re

import pytest
from hypothesis import HealthCheck, settings

import workbench as wb
from tests.standin import StandIn
from tests.standin_completions import CompletionsStandIn

settings.register_profile(
    "seeded", derandomize=True, max_examples=50, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# The Hub's client overflows as it connects if its timeout is more milliseconds than epoll can count.
if int(os.environ.get("HF_HUB_ETAG_TIMEOUT", 0)) > 1_000_000:
    os.environ["HF_HUB_ETAG_TIMEOUT"] = "1000000"

SLOW = re.compile(
    r"/browser/|/notebooks/|test_(local|llama_server|git_model|simulations|limits|providers|cluster|lab)\.py|seldom|skewed"
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`pytest` leaves these out, and `pytest -m slow` runs them."""
    for item in items:
        if SLOW.search(item.nodeid):
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No test can spend a real key or write to the checkout."""
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:0")  # Nothing can listen on port 0.
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:0/v1")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def api(isolated, monkeypatch):
    """A running stand-in for the Messages API, which the SDK finds through the environment."""
    with StandIn() as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", server.key)
        yield server


@pytest.fixture
def completions(isolated, monkeypatch):
    """The same for OpenAI's Chat Completions."""
    with CompletionsStandIn() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", server.key)
        yield server


@pytest.fixture
def cases(tmp_path):
    """An empty set."""
    return wb.EvalSet(tmp_path / "cases")
