"""What every model shares: the request, the reply as it arrives, and when a reply counts as complete."""

import codecs
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

from llmhist.errors import ProviderError
from llmhist.providers.reasoning import ReasoningFilter
from llmhist.text import jsontext

# Kept free for a message's other fields, so that the part of an endless response that was received can be stored.
_OTHER_FIELDS_BYTES = 1 << 16


class ContextTooLong(ProviderError):
    """The request doesn't fit the model's window. No text was received, so it can be sent again with less context."""


@dataclass
class Request:
    prompt: str
    context: list[tuple[str, str]] = field(default_factory=list)
    system: str | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    timeout: float = 300
    stream: bool = True

    def turns(self) -> list[dict[str, str]]:
        """The context and the prompt, as alternating turns."""
        texts = [text for pair in self.context for text in pair] + [self.prompt]
        return [{"role": "assistant" if index % 2 else "user", "content": text} for index, text in enumerate(texts)]

    def instructions(self) -> str | None:
        """The system prompt, unless it is blank, which some servers refuse."""
        return self.system if self.system and not self.system.isspace() else None

    def chat(self) -> list[dict[str, str]]:
        """The turns, after one for the system prompt."""
        system = self.instructions()
        return [{"role": "system", "content": system}, *self.turns()] if system else self.turns()


class Reply:
    """A response as it arrives. The caller reads `text`, `truncated` and `usage`; the methods are for models."""

    def __init__(
        self,
        on_text: Callable[[str], None] = lambda text: None,
        on_note: Callable[[str], None] = lambda note: None,
        on_progress: Callable[[str, int, int | None], None] = lambda label, done, total: None,
    ) -> None:
        self._on_text = on_text
        self.note = on_note
        self.progress = on_progress
        self.begin("")

    @property
    def text(self) -> str:
        """All that has been received, including the piece that `on_text` is being called with."""
        return "".join(self._pieces)

    def begin(self, prompt: str) -> None:
        """Forget any earlier attempt."""
        self.truncated = False
        self.finished = False
        self.usage: dict[str, int] | None = None
        self._pieces: list[str] = []
        self._room = jsontext.MAX_MESSAGE_BYTES - _OTHER_FIELDS_BYTES - len(jsontext.encode(prompt))
        self._reasoning = ReasoningFilter()
        # Joins a surrogate pair that is split over two pieces, and turns a lone surrogate into U+FFFD.
        self._utf16 = codecs.getincrementaldecoder("utf-16-le")("replace")

    def add(self, text: str) -> None:
        self._keep(self._reasoning.feed(self._utf16.decode(text.encode("utf-16-le", "surrogatepass"))))

    def count(self, input_tokens: object, output_tokens: object) -> None:
        """Record those of the counts that are numbers; a later count replaces an earlier one."""
        for name, tokens in (("input_tokens", input_tokens), ("output_tokens", output_tokens)):
            if type(tokens) is int and 0 <= tokens < 1 << 53:
                self.usage = {**(self.usage or {}), name: tokens}

    def finish(self, *, truncated: bool = False) -> None:
        """The finish marker has arrived."""
        self.finished = True
        self.truncated |= truncated

    def flush(self) -> None:
        last = self._reasoning.feed(self._utf16.decode(b"", final=True))
        self._keep(last + self._reasoning.flush(is_whole=self.finished and not self.truncated))

    def _keep(self, text: str) -> None:
        if not text:
            return
        self._room -= len(jsontext.encode(text)) - len('""')
        if self._room < 0:
            self.finished = False
            raise ProviderError(f"the response runs {jsontext.TOO_LARGE}; bound it with --max-tokens")
        self._pieces.append(text)
        self._on_text(text)


class Model(ABC):
    name: str
    """`PROVIDER:NAME`, as it is stored."""
    address: str
    """Where the model is; safe to print."""

    def ask(self, request: Request, reply: Reply) -> None:
        """Fill `reply` with a finished response, or raise ProviderError and leave in it the part received."""
        reply.begin(request.prompt)
        try:
            self._generate(request, reply)
        except ProviderError as error:
            reply.flush()
            if isinstance(error, ContextTooLong) and reply.text:
                raise ProviderError(str(error)) from None
            raise
        reply.flush()
        if not reply.finished:
            raise ProviderError(f"the reply from {self.address} ended before it was finished; see the server's log")
        if not reply.text and reply.truncated:
            raise ProviderError(f"{self.name} reached its length limit before it gave any text; raise --max-tokens")
        if not reply.text:
            raise ProviderError(f"{self.name} gave an empty response; try again, or with a shorter prompt or --new")

    @abstractmethod
    def _generate(self, request: Request, reply: Reply) -> None: ...
