"""Claude Code's transcripts, read in file order: their parent links dangle and break at each compaction."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest

from llmhist.fields import Record
from llmhist.importers.conversation import Conversation
from llmhist.importers.parsing import fields
from llmhist.importers.parsing.stream import RecordStream
from llmhist.importers.parsing.turns import Turn, conversation, pair
from llmhist.text.times import parse_timestamp

NAME = "claude-code"

_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}
# A transcript may start with any number of these, and may hold nothing else.
_OPENING_TYPES = (*_TITLES, "file-history-snapshot", "queue-operation", "permission-mode", "last-prompt", "attachment")
_NOT_TYPED = (
    *("<local-command-", "<bash-input>", "<bash-stdout>", "<bash-stderr>"),
    *("<task-notification>", "[Request interrupted by user"),
)
_INJECTED_TAGS = ("ide_opened_file", "ide_selection", "system-reminder")
_COMMAND_TAGS = ("<command-name>", "<command-message>", "<command-args>")

Thread = tuple[str | None, str | None]
"""A session id, and a sub-agent's id."""


def recognises(record: Record) -> bool:
    if record.get("type") in _OPENING_TYPES:
        return not record.keys().isdisjoint(("sessionId", "leafUuid", "messageId"))
    # Qwen Code has the same links, around messages of another shape.
    message = record.get("message")
    return "parentUuid" in record and "sessionId" in record and isinstance(message, dict) and "content" in message


def read(stream: RecordStream) -> Iterator[Conversation]:
    transcript = _Transcript()
    for thread, turn in stream.each(transcript.take):
        turn.line = stream.line
        transcript.turns[thread].append(turn)
    for (session, agent), turns in transcript.turns.items():
        if agent and _is_warm_up(turns):
            stream.options.on_skip("warm-up of a sub-agent")
        else:
            name, title = "/".join(filter(None, (session, agent))), None if agent else transcript.title
            yield conversation(NAME, name, pair(_with_commands_rebuilt(turns)), turns[0].time, title)
    if not transcript.turns:
        yield conversation(NAME, None, [], None, None)


class _Transcript:
    """A file may hold several conversations: that of each session id, and of each sub-agent, which has its parent's."""

    def __init__(self) -> None:
        self.turns: dict[Thread, list[Turn]] = defaultdict(list)
        self._titles: dict[str, str | None] = {}
        self._agents: dict[str | None, str | None] = {}  # By line.
        self._sessions: dict[str | None, str | None] = {}  # By agent: that of its latest prompt.
        self._seen: set[tuple[str, str]] = set()

    @property
    def title(self) -> str | None:
        return next(filter(None, map(self._titles.get, _TITLES)), None)

    def take(self, record: Record) -> tuple[Thread, Turn] | None:
        fields.require(record, "type")
        if (kind := fields.string(record, "type")) in _TITLES:
            self._titles[kind] = fields.label(record, _TITLES[kind])
        agent, turn = self._agent(record), _turn(kind, record)
        if not turn or (turn.id and (turn.id, turn.text) in self._seen):
            return None
        self._seen.add((turn.id or "", turn.text))
        if turn.role == "user" or agent not in self._sessions:
            self._sessions[agent] = fields.label(record, "sessionId")
        return (self._sessions[agent], agent), turn

    def _agent(self, record: Record) -> str | None:
        """Early versions wrote sub-agents into the parent's file, with no id but that of their first line."""
        if not record.get("isSidechain"):
            return None
        uuid, parent = fields.label(record, "uuid"), fields.label(record, "parentUuid")
        agent = self._agents[uuid] = fields.label(record, "agentId") or (parent and self._agents.get(parent)) or uuid
        return agent


def _turn(kind: str, record: Record) -> Turn | None:
    uuid, time = fields.label(record, "uuid"), parse_timestamp(record.get("timestamp"))
    if record.get("isMeta") or record.get("isCompactSummary"):
        return None
    if kind == "attachment":
        attachment = fields.child(record, "attachment")
        if attachment.get("type") != "queued_command" or attachment.get("isMeta"):
            return None
        text = _typed_text(attachment, "prompt")
    elif kind in ("user", "assistant"):
        message = fields.child(record, "message")
        fields.require(message, "content")
        if kind == "assistant":
            text, model = "\n\n".join(fields.texts(message, "content")), fields.label(message, "model")
            return Turn("assistant", text, uuid, time, model) if text.strip() and model != "<synthetic>" else None
        text = _typed_text(message, "content")
    else:
        return None
    return None if text is None else Turn("user", text, uuid, time)


def _typed_text(record: Record, key: str) -> str | None:
    """What the person typed; None if this is no prompt at all, and empty if it is only an image."""
    typed = []
    for text in fields.texts(record, key):
        for tag in _INJECTED_TAGS:
            text = fields.without(text, f"<{tag}>", f"</{tag}>")
        if text.strip() and not text.lstrip().startswith(_NOT_TYPED):
            typed.append(text)
    is_image = [block.get("type") == "image" for block in fields.blocks(record, key)]
    return "\n".join(typed) if typed or (is_image and all(is_image)) else None


def _with_commands_rebuilt(turns: list[Turn]) -> Iterator[Turn]:
    """A slash command is a prompt if the model answered it."""
    for turn, following in zip_longest(turns, turns[1:]):
        if turn.role == "user" and turn.text.lstrip().startswith(_COMMAND_TAGS):
            if not following or following.role == "user":
                continue
            name, arguments = _inside(turn.text, "command-name"), _inside(turn.text, "command-args")
            turn.text = f"/{name.removeprefix('/')} {arguments}".strip() if name else turn.text
        yield turn


def _inside(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def _is_warm_up(turns: list[Turn]) -> bool:
    # Some versions write the answer and not the prompt.
    prompts = [turn.text for turn in turns if turn.role == "user"]
    return prompts == ["Warmup"] or (not prompts and len(turns) == 1)
