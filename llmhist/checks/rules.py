"""The rules of a check, and what each makes of one message."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from llmhist.errors import InputError, PatternError
from llmhist.message import Message, Side, fields_of
from llmhist.pattern.matcher import Matcher, Mode
from llmhist.pattern.secrets import find_secrets, mask_secrets, secret_spans
from llmhist.text.snippets import preview
from llmhist.text.spans import MASK, Span, mask

_SNIPPET_WIDTH = 120
_OWN_KEYS = frozenset(("id", "session", "timestamp", "prompt", "response", "model", "usage", "duration_ms", "origin"))


@dataclass(frozen=True, slots=True)
class Rule:
    name: str
    """`forbid`, `require`, `require-each`, `secrets` or `complete`."""
    pattern: str | None = None

    def __str__(self) -> str:
        return f"--{self.name}" if self.pattern is None else f"--{self.name} {self.pattern}"


Breach = tuple[Rule, str | None, str, str | None]
"""The rule, the side, what is wrong, and a snippet."""


class Rules:
    def __init__(
        self,
        patterns: dict[str, list[str]],
        *,
        secrets: bool,
        complete: bool,
        side: Side,
        mode: Mode,
        ignore_case: bool,
    ) -> None:
        def matchers(name: str) -> list[tuple[Rule, Matcher]]:
            texts = dict.fromkeys(patterns[name])
            return [(Rule(name, mask_secrets(text)), _certain(text, mode, ignore_case)) for text in texts]

        for text in (*patterns["require"], *patterns["require-each"]) if mode == "auto" else ():
            _refuse_marker(text)
        self._side = side
        self._fields = fields_of(side)
        self._forbidden = matchers("forbid")
        self.required = [(rule, on_side(matcher, side)) for rule, matcher in matchers("require")]
        self._each = [(rule, on_side(matcher, side)) for rule, matcher in matchers("require-each")]
        self.secrets = Rule("secrets") if secrets else None
        self._complete = Rule("complete") if complete else None
        self.all = [rule for rule, _ in (*self._forbidden, *self.required, *self._each)]
        self.all += filter(None, (self.secrets, self._complete))
        if not self.all:
            raise InputError("give a rule: --forbid, --require, --require-each, --secrets or --complete")

    def breaches(self, message: Message) -> Iterator[Breach]:
        for field in self._fields:
            text = getattr(message, field)
            for rule, matcher in self._forbidden:
                for reading in (matcher, matcher.as_text):
                    if reading and reading.occurs_in(text):
                        yield rule, field, "forbidden text", _snippet(text, next(reading.spans(text)))
                        break
            yield from self.secrets_in(field, text)
        if self.secrets and self._side == "both":
            for key in sorted((record := message.to_dict()).keys() - _OWN_KEYS):
                yield from self.secrets_in(mask_secrets(key), str(record[key]))
        for rule, test in self._each:
            if not test(message):
                side = None if self._side == "both" else self._side
                yield rule, side, "no match", _snippet(getattr(message, self._fields[0]), (0, 0))
        if self._complete and (message.status or not message.response.strip()):
            yield self._complete, "response", f"{message.status or 'empty'} response", None

    def secrets_in(self, field: str, text: str) -> Iterator[Breach]:
        if self.secrets and (found := list(find_secrets(text))):
            kinds = ", ".join(dict.fromkeys(kind for kind, _ in found))
            yield self.secrets, field, kinds, _snippet(text, found[0][1])


def on_side(matcher: Matcher, side: Side) -> Callable[[Message], bool]:
    return lambda message: any(matcher.occurs_in(message.text(field)) for field in fields_of(side))


def _certain(text: str, mode: Mode, ignore_case: bool) -> Matcher:
    """A gate runs unwatched, so it refuses what `find` would only put in a note."""
    try:
        matcher = Matcher(text, mode, ignore_case)
        if matcher.parse_error:
            raise PatternError(f"{matcher.parse_error}; use --literal for text, or --extended for full regex syntax")
        matcher.refuse_doubt()
    except PatternError as error:
        # The error may quote only the first part of a secret, which no shape would know.
        raise PatternError("a pattern that holds a secret needs -F or -E") if secret_spans(text) else error from None
    return matcher


def _refuse_marker(text: str) -> None:
    """As a class, `[DONE]` is met by any one of its letters. A class that is meant lists them in order: `[ABCD]`."""
    marker = re.fullmatch(r"[\w :]*\[([A-Za-z_ ]{3,})\][\w :]*", text)
    if marker and list(marker[1]) != sorted(marker[1]):
        raise PatternError(
            f"`[{marker[1]}]` matches any one of its letters; use --literal, or --regex if that is meant"
        )


def _snippet(text: str, span: Span) -> str:
    """Secrets are masked before the text is cut, since a cut one no longer has its shape."""
    secrets = secret_spans(text)
    start = span[0]
    for begin, end in secrets:
        if begin < span[0]:
            start -= min(end, span[0]) - begin - (len(MASK) if end <= span[0] else 0)
    return preview(mask(text, secrets), _SNIPPET_WIDTH, (start, start + span[1] - span[0]))
