"""The shapes of well-known tokens."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from llmhist.pattern.engine import Compiled, compile_source
from llmhist.pattern.scanners import Scanner, by_expressions
from llmhist.text.spans import Span, mask


class Shape(NamedTuple):
    kind: str
    prefix: str
    """Enough of its start to pass over nearly all other text quickly."""
    rest: str


_BASE64URL = "[A-Za-z0-9_-]"
_KEY_LABEL = "[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
# A key's lines may be indented, quoted or escaped, and its end may have been cut off.
_KEY_BODY = r"""(?:[\s"',+\\>]|[\w-]+: [^\n]*\n|[nr])*[A-Za-z0-9+/]{20}"""
_KEY_END = rf"""(?:[^-]*?-----END {_KEY_LABEL}|[A-Za-z0-9+/=]*(?:[\s"',\\>]+[A-Za-z0-9+/=]{{16,}})*)"""

SHAPES = (
    Shape("Anthropic API key", "sk-ant-", rf"[a-z]+\d*-{_BASE64URL}{{20,}}"),
    Shape("OpenRouter API key", "sk-or-v1-", "[A-Za-z0-9]{32,}"),
    Shape("OpenAI API key", "sk-(?:proj|svcacct|admin|None)-", f"{_BASE64URL}{{20,}}"),
    Shape("OpenAI API key", "sk-[A-Za-z0-9]{4}", "[A-Za-z0-9]{28,}"),
    Shape("Groq API key", "gsk_", "[A-Za-z0-9]{40,}"),
    Shape("Google API key", "AIza", f"{_BASE64URL}{{35,}}"),
    Shape("Google OAuth token", r"ya29\.", f"{_BASE64URL}{{20}}[A-Za-z0-9_.-]*{_BASE64URL}"),
    Shape("Google OAuth secret", "GOCSPX-", f"{_BASE64URL}{{28,}}"),
    Shape("GitHub token", "gh[pousr]_", "[A-Za-z0-9]{36,}"),
    Shape("GitHub token", "github_pat_", r"\w{36,}"),
    # Its secret half has no shape of its own, but often follows it.
    Shape("AWS access key", "(?:AKIA|ASIA|ABIA|ACCA)", r"""[A-Z0-9]{16}\b(?:["', \t:]{1,6}[A-Za-z0-9/+]{40})?"""),
    Shape("AWS secret key", "(?i:secret[_ ]?access[_ ]?key)", r"""["' ]*[:=]["' ]*[A-Za-z0-9/+]{40,}"""),
    Shape("Slack token", "(?:xox[abceoprs]|xapp)-", r"\d+-[A-Za-z0-9-]{10,}"),
    Shape("Slack webhook", r"hooks\.slack\.com/", "(?:services|workflows|triggers)/[A-Za-z0-9/]{30,}"),
    Shape("Hugging Face token", "hf_", "[A-Za-z0-9]{30,}"),
    Shape("JWT", "eyJ", rf"{_BASE64URL}{{8,}}\.eyJ{_BASE64URL}{{5,}}\.{_BASE64URL}{{10,}}"),
    Shape("private key", "-----BEGIN ", _KEY_LABEL + _KEY_BODY + _KEY_END),
)


def find_secrets(text: str) -> Iterator[tuple[str, Span]]:
    """The kind and span of each secret, in order."""
    gate, shapes = _compiled()
    if gate is None or gate(text.encode(errors="replace") + b"\n"):
        for match in shapes.finditer(text):
            kind = next(shape.kind for shape in SHAPES if _one(shape).match(match[0]))
            yield kind, match.span()


def secret_spans(text: str) -> list[Span]:
    return [span for _, span in find_secrets(text)]


def mask_secrets(text: str) -> str:
    return mask(text, secret_spans(text))


@cache
def _compiled() -> tuple[Scanner | None, Compiled]:
    gate = by_expressions([shape.prefix for shape in SHAPES])
    return gate, compile_source("|".join(shape.prefix + shape.rest for shape in SHAPES))


@cache
def _one(shape: Shape) -> Compiled:
    return compile_source(shape.prefix + shape.rest)
