"""One HTTP exchange. This is the only file that knows httpx, whose errors are translated here."""

import json
import ssl
from collections.abc import Generator, Mapping

import httpx

from llmhist.errors import ProviderError
from llmhist.providers.endpoint import Endpoint
from llmhist.providers.failure import MAX_BODY, Disconnected, Failure

_CONNECT_SECONDS = 10
# A longer timeout overflows the socket's clock.
_LONGEST_SECONDS = 1e6


def post(
    endpoint: Endpoint, path: str, headers: Mapping[str, str], body: Mapping[str, object], timeout: float
) -> Generator[bytes, None, None]:
    """Yield the body of a successful response as it arrives, or raise Failure. Redirects are not followed."""
    headers = {"Content-Type": "application/json", "User-Agent": "llmhist", **headers, **endpoint.headers()}
    content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
    try:
        with (
            _client(endpoint, timeout) as client,
            client.stream("POST", endpoint.url(path), headers=headers, content=content) as response,
        ):
            if not response.is_success:
                text = next(response.iter_bytes(MAX_BODY), b"").decode(errors="replace")
                raise Failure(text, response.status_code, response.headers)
            yield from response.iter_bytes()
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise _translate(error, endpoint, timeout) from None


def _client(endpoint: Endpoint, timeout: float) -> httpx.Client:
    proxy = endpoint.proxy()
    # Loading the certificates takes longer than a request to this machine, and plain HTTP needs none.
    verify = True if endpoint.is_secure or proxy else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return httpx.Client(
            timeout=httpx.Timeout(min(timeout, _LONGEST_SECONDS), connect=min(timeout, _CONNECT_SECONDS)),
            # Given a transport, httpx leaves the proxy variables to us.
            transport=httpx.HTTPTransport(verify=verify, proxy=proxy),
        )
    except OSError as error:
        raise ProviderError(f"the certificates can't be loaded: {error.strerror}; check SSL_CERT_FILE") from None
    except (ImportError, ValueError, httpx.InvalidURL):
        raise ProviderError(
            "the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY can't be used; a SOCKS proxy needs `httpx[socks]`"
        ) from None


def _translate(error: Exception, endpoint: Endpoint, timeout: float) -> Disconnected:
    match error:
        case httpx.ReadTimeout() | httpx.WriteTimeout():
            remedy = "If the model is slow, raise --timeout."
            return Disconnected(f"was silent for {timeout:g} s", "", remedy, may_pass=False)
        case httpx.ConnectError() if "SSL" in str(error):
            remedy = "Check that the server speaks https; name a private authority's certificate in SSL_CERT_FILE."
            return Disconnected("can't be reached securely", str(error), remedy, may_pass=False)
        case httpx.ConnectError() if endpoint.is_on_this_machine:
            remedy = "Start the server, or check the base URL."
            return Disconnected("can't be reached", str(error), remedy, may_pass=False)
        case httpx.ReadError() | httpx.WriteError() | httpx.RemoteProtocolError() | httpx.DecodingError():
            return Disconnected("broke off", str(error), "Try again, or see the server's log.", may_pass=True)
    remedy = "Check the base URL, the network and any proxy."
    return Disconnected("can't be reached", str(error), remedy, may_pass=isinstance(error, httpx.TransportError))
