"""A server's address and key, checked before any request, and kept out of whatever is printed."""

import re
from base64 import b64encode
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from llmhist.config import env
from llmhist.errors import ConfigError
from llmhist.providers.catalog import Provider

# Servers that check no key are given stand-ins such as "x", and masking those would garble every message.
_SHORTEST_SECRET = 4


class Endpoint:
    def __init__(self, provider: Provider) -> None:
        self._url = _parse_url(provider.base_url or "")
        self.key_env = next(filter(env, provider.key_envs), None) or next(iter(provider.key_envs), None)
        is_bearer = self.key_env and self.key_env == provider.bearer_env
        self._key_header = "Authorization" if is_bearer else provider.key_header
        self.key = _read_key(self.key_env, provider.needs_key) if self.key_env else None
        self.address = f"{self._url.scheme}://{self._url.netloc.rpartition('@')[2]}{self._url.path.rstrip('/')}"

    @property
    def is_secure(self) -> bool:
        return self._url.scheme == "https"

    @property
    def is_on_this_machine(self) -> bool:
        host = self._url.hostname or ""
        try:
            return ip_address(host).is_loopback or ip_address(host).is_unspecified
        except ValueError:
            return host == "localhost" or host.endswith(".localhost")

    def proxy(self) -> str | None:
        """The proxy that the environment names for this server. httpx's own choice fails on IPv6 in NO_PROXY."""
        if self.is_on_this_machine:
            return None
        from urllib.request import getproxies

        proxies = getproxies()
        proxy = proxies.get(self._url.scheme) or proxies.get("all")
        if not proxy or any(map(self._is_covered_by, proxies.get("no", "").lower().replace(",", " ").split())):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"

    def _is_covered_by(self, entry: str) -> bool:
        """Whether an entry of NO_PROXY, which is `*`, a network, or a host or domain with any port, is this server."""
        host, entry = self._url.hostname or "", entry.removeprefix(f"{self._url.scheme}://")
        with suppress(ValueError):
            return ip_address(host) in ip_network(re.sub(r"^\[(.*)\](?!:)", r"\1", entry), strict=False)
        name = f"[{host}]" if ":" in host else host
        entry = entry.removesuffix(f":{self._url.port or (443 if self.is_secure else 80)}")
        return entry == "*" or f".{name}".endswith(f".{entry.lstrip('*.')}")

    def url(self, path: str) -> str:
        """The URL of a protocol's path. The base URL may already end with it, or with its `/v1` or `/api`."""
        base = self._url.path.rstrip("/").removesuffix(path)
        if path.startswith(("/v1/", "/api/")):
            base = base.removesuffix(path.rpartition("/")[0])
        return self._url._replace(path=base + path, fragment="").geturl()

    def headers(self) -> dict[str, str]:
        if not self.key:
            return {}
        return {self._key_header: f"Bearer {self.key}" if self._key_header == "Authorization" else self.key}

    def scrub(self, text: str) -> str:
        """Mask the key and the URL's credentials, which servers and libraries echo in their errors."""
        user, password = self._url.username or "", self._url.password or ""
        basic = b64encode(unquote(f"{user}:{password}").encode()).decode() if user or password else ""
        query = [self._url.query, *(value for _, value in parse_qsl(self._url.query))]
        secrets = [self.key or "", password or user, unquote(password or user), basic, *query]
        for secret in sorted(secrets, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "[hidden]")
        return text


def _parse_url(text: str) -> SplitResult:
    # The text is never quoted: it may hold a password, or be a key that was put in the wrong variable.
    try:
        url = urlsplit(text.strip())
        if url.scheme in ("http", "https") and url.hostname and url.port != 0 and url.geturl().isprintable():
            return url
    except ValueError:
        pass
    raise ConfigError("the base URL is not an http or https address; write it like http://localhost:8080/v1")


def _read_key(variable: str, needed: bool) -> str | None:
    key = (env(variable) or "").strip()
    if needed and not key:
        raise ConfigError(f"this provider needs a key; set {variable}")
    if not re.fullmatch(r"[!-~]*", key):
        raise ConfigError(f"{variable} holds a space, a line break or a non-ASCII character; set it to the key alone")
    return key or None
