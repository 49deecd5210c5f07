"""The named providers: a row each, with the user's `[providers.NAME]` tables laid over them."""

from typing import Literal

from msgspec import Struct, structs

from llmhist.config import Config, ProviderSettings, env
from llmhist.errors import ConfigError


class Provider(Struct, frozen=True):
    base_url: str | None = None
    protocol: Literal["openai", "anthropic", "ollama"] = "openai"
    key_envs: tuple[str, ...] = ()
    """The variables that may hold the key; the first that is set wins."""
    needs_key: bool = True
    key_header: str = "Authorization"
    url_env: str | None = None
    """The vendor's own variable for another address, which the vendor's key may go to."""
    max_tokens_field: str = "max_tokens"
    stream_usage: bool = True
    num_ctx: int | None = None
    opt_out_of_storage: bool = False


BUILT_IN = {
    "openai": Provider(
        "https://api.openai.com/v1",
        key_envs=("OPENAI_API_KEY",),
        url_env="OPENAI_BASE_URL",
        max_tokens_field="max_completion_tokens",
        opt_out_of_storage=True,
    ),
    "anthropic": Provider(
        "https://api.anthropic.com",
        "anthropic",
        key_envs=("ANTHROPIC_API_KEY",),
        key_header="x-api-key",
        url_env="ANTHROPIC_BASE_URL",
    ),
    "ollama": Provider(
        "http://127.0.0.1:11434", "ollama", key_envs=("OLLAMA_API_KEY",), needs_key=False, url_env="OLLAMA_HOST"
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai", key_envs=("GEMINI_API_KEY", "GOOGLE_API_KEY")
    ),
    "openrouter": Provider("https://openrouter.ai/api/v1", key_envs=("OPENROUTER_API_KEY",)),
    "groq": Provider("https://api.groq.com/openai/v1", key_envs=("GROQ_API_KEY",)),
    "azure": Provider(
        key_envs=("AZURE_OPENAI_API_KEY",),
        key_header="api-key",
        url_env="AZURE_OPENAI_ENDPOINT",
        max_tokens_field="max_completion_tokens",
    ),
}


def find_provider(config: Config, name: str, base_url: str | None) -> Provider:
    """The row for a name, at the address given by `base_url`, else the vendor's variable, else config.toml."""
    table = config.settings.providers.get(name, ProviderSettings())
    row = BUILT_IN.get(name) or _user_row(table)
    vendor_url = env(row.url_env) if row.url_env else None
    if vendor_url and not base_url:
        row = _moved(row, _complete(name, vendor_url.strip()), row.key_envs)
    elif url := base_url or table.base_url:
        row = _moved(row, url, ())
    if not row.base_url:
        variable = f"set {row.url_env}, or " if row.url_env else ""
        raise ConfigError(f"{name} has no address; {variable}give [providers.{name}] a base_url in {config.file}")
    if base_url:
        row = structs.replace(row, key_envs=("LLMHIST_API_KEY",))
    elif table.key_env:
        row = structs.replace(row, key_envs=(table.key_env,), needs_key=True)
    options = {option: getattr(table, option) for option in ("protocol", "max_tokens_field", "stream_usage", "num_ctx")}
    return structs.replace(row, **{option: value for option, value in options.items() if value is not None})


def _user_row(table: ProviderSettings) -> Provider:
    return Provider(key_header="x-api-key" if table.protocol == "anthropic" else "Authorization")


def _moved(row: Provider, url: str, key_envs: tuple[str, ...]) -> Provider:
    row = structs.replace(row, key_envs=key_envs, needs_key=False)
    if row.base_url in (None, url.rstrip("/")):
        return structs.replace(row, base_url=url)
    # Another server may refuse a vendor's own fields, or ignore them without a word.
    return structs.replace(row, base_url=url, max_tokens_field="max_tokens", opt_out_of_storage=False)


def _complete(name: str, url: str) -> str:
    """Read a vendor's variable as the vendor's own client does."""
    if name == "azure":
        return url.rstrip("/").removesuffix("/openai/v1") + "/openai/v1"
    if name == "ollama" and "://" not in url:
        host, slash, path = url.partition("/")
        port = "" if ":" in host.rpartition("]")[2] else ":11434"
        return f"http://{'127.0.0.1' if host.startswith(':') else ''}{host}{port}{slash}{path}"
    return url
