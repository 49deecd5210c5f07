"""Turn a model's name into a Model, without touching the network."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from importlib.util import find_spec

from llmhist.config import Config
from llmhist.errors import ConfigError
from llmhist.providers.catalog import BUILT_IN, find_provider
from llmhist.providers.model import Model

_LOCAL = "local"
_CUSTOM = "custom"
"""The provider that a bare name at a base URL is stored under."""
_ENGINE_MODULES = ("ctranslate2", "huggingface_hub", "jinja2", "safetensors", "tokenizers")
_INSTALL = "install llmhist with its `local` extra (`pip install '.[local]'` in its clone)"


def provider_names(config: Config) -> list[str]:
    return sorted({*BUILT_IN, _LOCAL, *config.settings.providers})


def choose(config: Config, *, model: str | None, base_url: str | None) -> Model:
    """The model that the arguments name, else the settings, else the embedded one."""
    model = model or config.settings.model
    url = base_url or config.settings.base_url
    if not model:
        return _default(config, url)
    provider, colon, name = model.partition(":")
    if provider == _LOCAL and (colon or not url):
        if base_url:
            raise ConfigError("a `local` model runs inside llmhist; leave out --base-url, or name the server's model")
        return _embedded(config, name)
    if colon and (provider in provider_names(config) or (url and provider == _CUSTOM)):
        return _remote(config, provider, name, url)
    if url:
        return _remote(config, _CUSTOM, model, url)
    raise ConfigError(
        f"the model {model!r} names no known provider; write PROVIDER:NAME with one of "
        f"{', '.join(provider_names(config))}, or give --base-url for an OpenAI-compatible server"
    )


@contextmanager
def keeping_last(config: Config) -> Iterator[Callable[[str | None, str | None], Model]]:
    """Give a `choose` whose model stays loaded until another is chosen, or the block ends."""
    with ExitStack() as loaded:

        @lru_cache(1)
        def choose_once(model: str | None, base_url: str | None) -> Model:
            chosen = choose(config, model=model, base_url=base_url)
            loaded.close()
            loaded.enter_context(chosen.staying_loaded())
            return chosen

        yield choose_once


def _default(config: Config, url: str | None) -> Model:
    if url:
        raise ConfigError("a base URL is set but no model; name the server's model with --model or LLMHIST_MODEL")
    if _engine_is_installed():
        return _embedded(config, "")
    raise ConfigError(
        "no model is chosen. Choose one of these ways:\n"
        f"  --model PROVIDER:NAME, such as ollama:llama3 (providers: {', '.join(provider_names(config))})\n"
        "  --base-url URL --model NAME, for an OpenAI-compatible server\n"
        f"  LLMHIST_MODEL, or `model` in {config.file}, to keep the choice\n"
        f"  for a small model that needs no key or server, {_INSTALL}"
    )


def _remote(config: Config, provider: str, name: str, url: str | None) -> Model:
    from llmhist.providers.remote import RemoteModel

    if not name.strip():
        raise ConfigError(f"the model's name is missing; write {provider}:NAME")
    return RemoteModel(provider, name, find_provider(config, provider, url))


def _embedded(config: Config, name: str) -> Model:
    from llmhist.providers.local.embedded import EmbeddedModel

    if not _engine_is_installed():
        raise ConfigError(f"the embedded model's engine is missing; {_INSTALL}")
    return EmbeddedModel(name, config.cache / "models")


def _engine_is_installed() -> bool:
    return all(map(find_spec, _ENGINE_MODULES))
