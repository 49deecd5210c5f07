import json
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest

from llmhist import History
from llmhist.config import Config
from llmhist.errors import ConfigError
from llmhist.providers import ContextTooLong, Reply, Request, choose

pytestmark = pytest.mark.xdist_group("models")

SEND = """
import sys
from llmhist.config import Config
from llmhist.providers import Reply
from llmhist.providers import Request
from llmhist.providers import choose
reply = Reply(lambda text: print(text, end="", flush=True), lambda note: print(note, file=sys.stderr))
try:
    choose(Config(), model=sys.argv[1], base_url=None).ask(Request(sys.argv[2], max_tokens=int(sys.argv[3])), reply)
except KeyboardInterrupt:
    sys.exit(130)
"""


def start(model, prompt, max_tokens):
    command = [sys.executable, "-c", SEND, model, prompt, str(max_tokens)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.fixture
def tiny(weights, tmp_path):
    """A one-layer model of random weights, which converts at once. It talks nonsense."""
    import numpy as np
    from safetensors.numpy import save_file

    folder = tmp_path / "tiny"
    shutil.copytree(weights, folder, ignore=shutil.ignore_patterns("*.safetensors", ".*"))
    edit_config(folder, num_hidden_layers=1, num_attention_heads=2, num_key_value_heads=2)
    layer = [f"self_attn.{part}_proj" for part in "qkvo"] + [f"mlp.{part}_proj" for part in ("gate", "up", "down")]
    shapes = {"embed_tokens": (49152, 16), "norm": 16} | {f"layers.0.{name}": (16, 16) for name in layer}
    shapes |= {f"layers.0.{name}_layernorm": 16 for name in ("input", "post_attention")}
    random = np.random.default_rng(1)
    tensors = {f"model.{name}.weight": random.normal(size=shape).astype("float16") for name, shape in shapes.items()}
    save_file(tensors, folder / "model.safetensors")
    return folder


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.fixture
def hub(tiny, monkeypatch):
    """Stands in for the Hub's client, serving the tiny model. `faults` are raised in place of the weights."""
    hub = SimpleNamespace(revisions=[], fetched=[], faults=[])

    def model_info(name, revision, timeout):
        hub.revisions.append(revision)
        return SimpleNamespace(sha=revision, siblings=[SimpleNamespace(rfilename=path.name) for path in tiny.iterdir()])

    def hf_hub_download(repository, name, revision, local_dir, tqdm_class):
        if name == "model.safetensors" and hub.faults:
            raise hub.faults.pop()
        hub.fetched.append(name)
        local_dir.mkdir(exist_ok=True)
        with tqdm_class(total=10) as bar:
            bar.update(4)
        shutil.copy(tiny / name, local_dir)

    monkeypatch.setattr("llmhist.providers.local.download.model_info", model_info)
    monkeypatch.setattr("llmhist.providers.local.download.hf_hub_download", hf_hub_download)
    return hub


def test_the_embedded_model_holds_a_conversation(embedded_model, ask):
    first = ask(embedded_model, prompt="My favourite fruit is mango.", max_tokens=24)
    context = [("My favourite fruit is mango.", first.text)]
    second = ask(embedded_model, prompt="What is my favourite fruit?", context=context)
    assert (first.error, second.error, second.reply.truncated) == (None, None, False)
    assert "mango" in second.text
    assert "<|" not in second.text


def test_a_length_stop_is_truncated(embedded_model, ask):
    reply = ask(embedded_model, prompt="Write a long story.", max_tokens=3, temperature=0.1).reply
    assert (reply.truncated, reply.usage["output_tokens"]) == (True, 3)


def test_context_gets_a_part_of_the_window_and_a_prompt_all_of_it(tiny, ask):
    assert isinstance(ask(f"local:{tiny}", context=[("word " * 2100, "Yes.")]).error, ContextTooLong)
    assert ask(f"local:{tiny}", prompt="word " * 2100, max_tokens=3).error is None
    assert isinstance(ask(f"local:{tiny}", prompt="word " * 8200).error, ContextTooLong)


def test_an_engine_that_dies_gives_its_last_words_and_a_remedy(tiny, ask, home):
    ask(f"local:{tiny}", max_tokens=1)
    (path,) = home.rglob("model.bin")
    path.write_bytes(b"\xff" * path.stat().st_size)
    error = str(ask(f"local:{tiny}").error)
    assert "RuntimeError" in error
    assert f"delete {path.parents[1]}" in error


def test_a_chat_keeps_one_engine_until_a_response_is_stopped_or_it_ends(tiny, monkeypatch):
    def start_worker(*args, **options):
        workers.append(subprocess.Popen(*args, **options))
        return workers[-1]

    def stop(text):
        raise KeyboardInterrupt

    workers, options = [], {"model": f"local:{tiny}", "max_tokens": 3, "context": 0}
    monkeypatch.setattr("llmhist.providers.local.engine.Popen", start_worker)
    with History().session().chat() as session:
        first, second = (session.send("Hi", **options).response for _ in range(2))
        assert (first, [worker.poll() for worker in workers]) == (second, [None])
        with pytest.raises(KeyboardInterrupt):
            session.send("Hi", on_text=stop, **options)
        assert session.send("Hi", **options).response == first
    session.send("Hi", **options)
    assert [worker.poll() is not None for worker in workers] == [True] * 3


def test_ctrl_c_stops_generation(embedded_model):
    with start(embedded_model, "Write a very long story about a cat.", 8000) as process:
        first = process.stdout.read(1)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert 0 < len(first + process.stdout.read()) < 500


def test_the_default_is_downloaded_once_at_its_pinned_revision(hub, ask, capfd):
    first, second = ask(None, max_tokens=3), ask("local", max_tokens=3)
    assert (first.error, second.error, second.notes) == (None, None, [])
    assert [len(revision) for revision in hub.revisions] == [40]
    assert "This model is small" in first.notes[0]
    assert ("Downloading model.safetensors", 4, 10) in first.progress
    assert capfd.readouterr() == ("", "")


def test_a_failed_download_and_an_interrupted_conversion_mend_themselves(hub, ask, home, monkeypatch):
    def interrupt(folder):
        raise KeyboardInterrupt

    hub.faults.append(ConnectionError("no network"))
    assert "no network" in str(ask(None).error)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("llmhist.providers.local.cache._seal", interrupt)
        choose(Config(), model=None, base_url=None).ask(Request("Hi"), Reply())
    assert ask(None, max_tokens=3).error is None
    assert not list(home.rglob("*.partial"))


@pytest.mark.parametrize("name", ["model.bin", "tokenizer.json"])
def test_a_damaged_cache_is_rebuilt(name, tiny, ask, home):
    text = ask(f"local:{tiny}", max_tokens=3).text
    (path,) = home.rglob(name)
    path.write_bytes(path.read_bytes()[:1000])
    exchange = ask(f"local:{tiny}", max_tokens=3)
    assert (exchange.error, exchange.text) == (None, text)


def test_first_uses_at_once_convert_once(tiny, home):
    processes = [start(f"local:{tiny}", "Hi", 3) for _ in range(3)]
    outputs, notes = zip(*(process.communicate() for process in processes), strict=True)
    assert [process.returncode for process in processes] == [0, 0, 0]
    assert len(set(outputs)) == 1
    assert "".join(notes).count("this happens once") == 1
    assert {path.stat().st_mode & 0o077 for path in (home, *home.rglob("*"))} == {0}


@pytest.mark.parametrize("change", [{"model_type": "gpt2"}, {"rope_scaling": {"factor": 8}}, {"attention_bias": True}])
def test_an_unsupported_model_is_refused_before_its_weights_are_fetched(change, tiny, hub, ask):
    edit_config(tiny, **change)
    assert "Llama architecture" in str(ask("local:some/model").error)
    assert "model.safetensors" not in hub.fetched


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json", "config.json"])
@pytest.mark.parametrize("harm", [lambda path: path.write_text("{"), lambda path: path.unlink()], ids=["cut", "absent"])
def test_a_folder_with_a_bad_file_is_refused(name, harm, tiny, ask):
    harm(tiny / name)
    assert "can't run this model" in str(ask(f"local:{tiny}").error)


def test_a_folder_that_does_not_exist_is_not_sought_on_the_hub(weights, tmp_path):
    with pytest.raises(ConfigError, match="neither a folder"):
        choose(Config(), model=f"local:{tmp_path}/absent", base_url=None)
