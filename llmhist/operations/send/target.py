"""The session that is written to, with its unsent prompts and its copies of attachments."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from llmhist.config import Config
from llmhist.errors import InputError, OnError, ReadError
from llmhist.fields import Record
from llmhist.message import Message
from llmhist.reading import locate
from llmhist.reading.locate import SessionFile
from llmhist.reading.messages import read_messages
from llmhist.store.attachments import AttachmentCopies
from llmhist.store.unsent import UnsentFile
from llmhist.store.writer import writing
from llmhist.text.times import format_timestamp


class Target:
    def __init__(self, config: Config, file: SessionFile, on_error: OnError) -> None:
        self.config = config
        self.file = file
        self.on_error = on_error
        folder = locate.state_folder(config, file)
        self.unsent = UnsentFile(folder)
        self.copies = AttachmentCopies(folder)

    def store(self, fields: Record, system: str | None = None) -> Message:
        """Add a message. A `system` that isn't None becomes the session's, and an empty one removes it."""
        with writing(self.file.path, self.on_error) as writer:
            if system:
                writer.header["system"] = system
            elif system is not None:
                writer.header.pop("system", None)
            record = writer.number(fields)
            writer.append([record])
        return Message(self.file.name, record)

    @contextmanager
    def keeping_copies(self, contents: Sequence[bytes]) -> Iterator[None]:
        """Keep copies of attachments, for the message or the unsent prompt that the block stores."""
        if not contents:
            yield
            return
        with self.copies.locked():
            try:
                for data in contents:
                    self.copies.add(data)
                yield
            except BaseException:
                self._drop_unused()
                raise

    def drop_unused_copies(self) -> None:
        """Remove each copy that no message and no unsent prompt names."""
        if self.copies.exist():
            with self.copies.locked():
                self._drop_unused()

    def _drop_unused(self) -> None:
        # What can't be read can't be sent either, so it keeps no copy.
        used = [each for message in read_messages(self.file, lambda damaged: None) for each in message.attachments]
        with suppress(ReadError):
            used += [each for draft in self.unsent.read() for each in draft.attachments]
        self.copies.keep_only({each["sha256"] for each in used})


def message_fields(prompt: str, response: str, optional: Record) -> Record:
    """A new message's record, without its id. Optional fields that are None are left out."""
    if not isinstance(prompt, str) or not isinstance(response, str):
        raise InputError("the prompt and the response are text")
    fields = {"timestamp": format_timestamp(datetime.now(UTC)), "prompt": prompt, "response": response}
    return fields | {name: value for name, value in optional.items() if value is not None}
