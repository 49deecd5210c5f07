"""Claude Code transcripts, written step by step."""

import json
import os
import random
import time
from datetime import UTC, datetime, timedelta

from llmhist import History

START = datetime(2026, 3, 4, 9, tzinfo=UTC)
SESSION = "7c1f6a52-90be-4d0a-8a11-52f0c3d9e7b4"
REFUSAL = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


class Transcript:
    """Each step adds lines, a minute apart, and returns the transcript."""

    def __init__(self, session=SESSION, cwd="/work/shop", **facts):
        self.records = []
        self.facts = {"parentUuid": None, "sessionId": session, "cwd": str(cwd), "gitBranch": "main"} | facts

    def line(self, kind, **more):
        count = len(self.records)
        time = (START + timedelta(minutes=count)).isoformat()
        self.records.append({"type": kind, "uuid": f"u{count}", "timestamp": time} | self.facts | more)
        return self

    def user(self, content, **more):
        return self.line("user", message={"role": "user", "content": content}, **more)

    def blocks(self, *content, **message):
        return self.line("assistant", message={"role": "assistant", "model": "opus", "content": content} | message)

    def says(self, text, **message):
        return self.blocks({"type": "text", "text": text}, **message)

    def calls(self, name, **input):
        self.last_call = f"call{len(self.records)}"
        return self.blocks({"type": "tool_use", "id": self.last_call, "name": name, "input": input})

    def gets(self, output, error=False, call=None, **more):
        result = {"type": "tool_result", "tool_use_id": call or self.last_call, "content": output, "is_error": error}
        return self.user([result], **more)

    def runs(self, command, output="", error=False):
        return self.calls("Bash", command=command).gets(output, error)

    def is_refused(self, feedback):
        return self.calls("Bash", command="make drop").gets(REFUSAL + feedback, error=True)

    def queue(self, operation, content=None):
        return self.line("queue-operation", operation=operation, content=content)

    def progress(self, agent, inner):
        for record in inner.records:
            message = {key: record[key] for key in ("type", "message", "timestamp")} | {"uuid": agent + record["uuid"]}
            self.line("progress", data={"type": "agent_progress", "agentId": agent, "message": message})
        return self

    def data(self, count=None):
        return "".join(json.dumps(record) + "\n" for record in self.records[:count]).encode()

    def save(self, path, count=None):
        return save(path, self.data(count))


def save(path, data):
    """Dated a minute back, since a file that has only just changed is never taken as seen."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    os.utime(path, (time.time() - 60,) * 2)
    return path


def eventful(seed, length=25):
    """A transcript of random steps of every kind."""
    choose, transcript = random.Random(seed), Transcript().user("first")
    steps = [
        lambda n: transcript.user(f"prompt {n}"),
        lambda n: transcript.says(f"answer {n}", id=f"r{n}", usage={"input_tokens": n, "output_tokens": 1}),
        lambda n: transcript.says(f"answer {n}"),
        lambda n: transcript.runs(f"command {n}", f"output {n}"),
        lambda n: transcript.is_refused(f"refusal {n}"),
        lambda n: transcript.user(f"Stop hook feedback:\nnotice {n}"),
        lambda n: transcript.queue("enqueue", f"queued {n}").queue("remove").says(f"answer {n}"),
        lambda n: transcript.queue("enqueue", f"prompt {n}").queue("dequeue").user(f"prompt {n}"),
        lambda n: transcript.user(f"<command-name>/go</command-name><command-args>{n}</command-args>").runs(f"go {n}"),
        lambda n: (
            transcript.calls("Task").progress(f"a{n}", Transcript().user(f"task {n}").runs(f"sub {n}")).gets("ok")
        ),
        lambda n: transcript.calls("Bash", command=f"slow {n}").user(f"prompt {n}").gets(f"late {n}"),
    ]
    for number in range(length):
        choose.choice(steps)(1000 + number)
    return transcript


def messages(history=None):
    """Every message, by session name."""
    history = history or History()
    names = sorted(summary.name for summary in history.sessions())
    return [message for name in names for message in history.session(name)]
