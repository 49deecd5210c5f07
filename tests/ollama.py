"""Fixtures for the real server and model that .ci/install-ollama puts in .tools/."""

import os
import subprocess
import time
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx
import pytest

from tests.servers import free_port
from tests.tools import give_up

TOOLS = Path(__file__).resolve().parents[1] / ".tools"
PROGRAM = TOOLS / "ollama" / "bin" / "ollama"
WEIGHTS = TOOLS / "SmolLM2-135M-Instruct"
MODEL = "smollm2"


class Ollama(NamedTuple):
    url: str
    """Without a path: the OpenAI protocol is at `url + "/v1"`."""
    model: str


@pytest.fixture(scope="session")
def ollama():
    """A real server on loopback, with a window of 2,048 tokens."""
    _require((TOOLS / "ollama-ready").exists())
    with _serving() as variables:
        yield Ollama(f"http://{variables['OLLAMA_HOST']}", MODEL)


@pytest.fixture(scope="session")
def weights():
    """The folder of the 135M model's original files."""
    _require((TOOLS / "ollama-ready").exists() and find_spec("ctranslate2"))
    return WEIGHTS


@pytest.fixture
def embedded_model(weights, home, tmp_path_factory):
    """A value for --model. The tests that use it share one cache, so only the first waits for the conversion."""
    cache = tmp_path_factory.getbasetemp() / "embedded-cache"
    cache.mkdir(exist_ok=True)
    home.mkdir(0o700, exist_ok=True)
    (home / "cache").symlink_to(cache)
    return f"local:{weights}"


def import_model():
    with _serving() as variables:
        command = [PROGRAM, "create", MODEL, "--file", "Modelfile"]
        result = subprocess.run(command, cwd=TOOLS, env=variables, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr


def _require(installed):
    if not installed:
        give_up("needs the `local` extra and .ci/install-ollama")


@contextmanager
def _serving():
    with TemporaryDirectory() as scratch, open(Path(scratch, "log"), "w") as log:
        variables = {
            "PATH": os.environ["PATH"],
            "HOME": scratch,
            "OLLAMA_HOST": f"127.0.0.1:{free_port()}",
            "OLLAMA_MODELS": str(TOOLS / "ollama-models"),
            "OLLAMA_CONTEXT_LENGTH": "2048",
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_NOPRUNE": "1",
        }
        with subprocess.Popen([PROGRAM, "serve"], env=variables, stdout=log, stderr=log) as server:
            try:
                while not _answers(variables["OLLAMA_HOST"]):
                    assert server.poll() is None, Path(log.name).read_text()
                    time.sleep(0.1)
                yield variables
            finally:
                server.terminate()


def _answers(host):
    try:
        return httpx.get(f"http://{host}/api/version", timeout=60, trust_env=False).is_success
    except httpx.ConnectError:
        return False
