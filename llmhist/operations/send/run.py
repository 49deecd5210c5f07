"""A prompt's way to a model and to the disk. Whatever stops it, either the response or the prompt is kept."""

import shlex
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from llmhist import providers
from llmhist.config import Config
from llmhist.errors import InputError, LlmhistError, OnError
from llmhist.fields import Record
from llmhist.message import Message
from llmhist.providers import ContextTooLong, Model, Reply, Request
from llmhist.reading.locate import DEFAULT, SessionFile
from llmhist.reading.messages import read_messages
from llmhist.reading.opening import header_text
from llmhist.store import records
from llmhist.store.unsent import Unsent, UnsentFile
from llmhist.store.writer import writing
from llmhist.text.plural import plural
from llmhist.text.times import format_timestamp


def draft_of(
    prompt: str | None, unsent: UnsentFile, *, retry: bool, new: bool, system: str | None, context: int | None
) -> Unsent:
    """What to send: the prompt, or the newest one that got no response."""
    if retry and prompt is not None:
        raise InputError("--retry sends the kept prompt, so it takes no other")
    if retry and not (kept := unsent.read()):
        raise InputError("there is nothing to retry: no prompt of this session is waiting for a response")
    draft = kept[-1] if retry else Unsent(prompt or "")
    system, context = draft.system if system is None else system, draft.context if context is None else context
    draft = Unsent(draft.prompt, new or draft.new, system, context)
    if context is not None and (type(context) is not int or context < 0):
        raise InputError("context is a whole number from 0")
    if not draft.prompt.strip():
        raise InputError("the prompt is empty; give it as an argument, or pipe it in")
    records.to_line({"prompt": draft.prompt, "system": draft.system})
    return draft


def store(
    file: SessionFile, prompt: str, response: str, optional: Record, on_error: OnError, system: str | None = None
) -> Message:
    """Add a message. A `system` that isn't None becomes the session's, and an empty one removes it."""
    if not isinstance(prompt, str) or not isinstance(response, str):
        raise InputError("the prompt and the response are text")
    fields = {"timestamp": format_timestamp(datetime.now(UTC)), "prompt": prompt, "response": response}
    with writing(file.path, on_error) as writer:
        if system:
            writer.header["system"] = system
        elif system is not None:
            writer.header.pop("system", None)
        record = writer.number(fields | {name: value for name, value in optional.items() if value is not None})
        writer.append([record])
    return Message(file.name, record)


@dataclass
class Sending:
    file: SessionFile
    unsent: UnsentFile
    draft: Unsent
    reply: Reply
    on_error: OnError
    on_stored: Callable[[Message], None]
    stored: bool = False

    def run(
        self, config: Config, model: str | None, base_url: str | None, overrides: Record, *, stream: bool
    ) -> Message:
        try:
            settings = config.settings_with(overrides | {"context": self.draft.context})
            chosen = providers.choose(config, model=model, base_url=base_url)
            # A message that can't be stored should cost no request.
            records.to_line({"model": chosen.name})
            with writing(self.file.path, self.on_error) as writer:
                topic_start = writer.header.get("context_from")
            context = [] if self.draft.new else self._context(settings.context, topic_start)
            system = header_text(self.file, "system") if self.draft.system is None else self.draft.system
            request = Request(
                self.draft.prompt, context, system, settings.temperature, settings.max_tokens, settings.timeout, stream
            )
            return self._ask_and_store(chosen, request)
        except BaseException as failure:
            if not self.stored:
                self._keep_prompt(failure)
            raise

    def _ask_and_store(self, model: Model, request: Request) -> Message:
        started = time.monotonic()
        try:
            self._ask(model, request)
        except BaseException:
            if self.reply.text:
                self._store(model, started)
            raise
        return self._store(model, started)

    def _ask(self, model: Model, request: Request) -> None:
        while True:
            try:
                return model.ask(request, self.reply)
            except ContextTooLong:
                if not request.context:
                    raise
            before = plural(len(request.context), "earlier message")
            request.context = request.context[(len(request.context) + 1) // 2 :]
            self.reply.note(f"the context is too long for the model; sending {len(request.context)} of {before}")

    def _store(self, model: Model, started: float) -> Message:
        with _signals_deferred():
            optional = {
                "model": model.name,
                "usage": self.reply.usage,
                "duration_ms": round((time.monotonic() - started) * 1000),
                "status": "interrupted" if not self.reply.finished else "truncated" if self.reply.truncated else None,
                "new_topic": self.draft.new or None,
            }
            message = store(self.file, self.draft.prompt, self.reply.text, optional, self.on_error, self.draft.system)
            self.stored = True
            with suppress(LlmhistError):
                self.unsent.update(self._others)
            self.on_stored(message)
        return message

    def _keep_prompt(self, failure: BaseException) -> None:
        # The failure that led here is the one to report.
        with suppress(LlmhistError), _signals_deferred():
            self.unsent.update(lambda drafts: [*self._others(drafts), self.draft])
            session = "" if self.file.name == DEFAULT else f" -s {shlex.quote(self.file.name)}"
            failure.add_note(f"the prompt is kept; `llmhist send --retry{session}` sends it again")

    def _others(self, drafts: list[Unsent]) -> list[Unsent]:
        return [draft for draft in drafts if draft.prompt != self.draft.prompt]

    def _context(self, size: int, topic_start: object) -> list[tuple[str, str]]:
        pairs: list[tuple[str, str]] = []
        start_id = topic_start if isinstance(topic_start, int) else 0
        newest_first = read_messages(self.file, self.on_error, start_id=start_id, reverse=True)
        while len(pairs) < size and (message := next(newest_first, None)):
            if message.prompt.strip() and message.response.strip() and "branch" not in message.marks:
                pairs.append((message.prompt, message.response))
            if message.new_topic:
                break
        return pairs[::-1]


@contextmanager
def _signals_deferred() -> Iterator[None]:
    """Let Ctrl-C and its like act only after the block, so that they can't fall between a response and the disk."""
    caught: list[int] = []
    handlers = {}
    if threading.current_thread() is threading.main_thread():
        for number in (getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)):
            if signal.getsignal(number) is not None:
                handlers[number] = signal.signal(number, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])
