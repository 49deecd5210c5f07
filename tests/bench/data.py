"""The benchmark's inputs. Each is built from the corpus, repeated as often as needed, and kept for the next run."""

import json
import lzma
import os
import shutil
import subprocess
from datetime import UTC, datetime
from hashlib import sha256
from itertools import count
from pathlib import Path

from tests.importers.builders import EPOCH, chatgpt, claude_line, lines, node
from tests.program import HEADER, line

TURNS = 20


class Data:
    def __init__(self, corpus, folder):
        content = corpus.read_bytes()
        self.text = lzma.decompress(content) if corpus.suffix == ".xz" else content
        self.pairs = [json.loads(each) for each in self.text.splitlines()]
        self.folder = folder / sha256(content).hexdigest()[:12]

    def history(self, size, sessions=1, skip=0, coloured=False):
        """A home with `size` messages, shared equally among its sessions. A single one is `default`."""
        before, after = ("\x1b[32m", "\x1b[0m") if coloured else ("", "")

        def build(home):
            each = size // sessions
            for number in range(sessions):
                records = (self._record(id, skip + number * each + id - 1) for id in range(1, each + 1))
                records = (record | {"response": before + record["response"] + after} for record in records)
                _write_session(home, f"chat-{number:05}" if sessions > 1 else "default", records)

        return self.kept(f"history-{size}-{sessions}-{skip}" + "-coloured" * coloured, build)

    def run_of_a(self, length):
        """The `b` in the prompt takes the line past the prefilter to the matcher."""
        record = {"id": 1, "timestamp": None, "prompt": "b", "response": "a" * length}
        return self.kept(f"a-{length}", lambda home: _write_session(home, "default", [record]))

    def llm_home(self, size, python):
        def build(folder):
            script = Path(__file__).with_name("fill_llm.py")
            subprocess.run([python, "-P", script, folder / "logs.db", str(size)], input=self.text, check=True)

        return self.kept(f"llm-{size}", build)

    def chatgpt_export(self, size):
        """One line of about `size` bytes."""

        def build(folder):
            with open(folder / "conversations.json", "w") as file:
                for number in count():
                    file.write(("," if number else "[") + json.dumps(self._chatgpt(number)))
                    if file.tell() >= size:
                        break
                file.write("]")

        return self.kept(f"chatgpt-{size}", build) / "conversations.json"

    def transcripts(self, files):
        def build(folder):
            for number in range(files):
                records = (
                    claude_line(role, f"{number}-{place}", text, sessionId=f"s{number}")
                    for place, (role, text) in enumerate(self._turns(number))
                )
                (folder / f"s{number}.jsonl").write_bytes(lines(*records))

        return self.kept(f"transcripts-{files}", build)

    def _record(self, id, place):
        pair = self.pairs[place % len(self.pairs)]
        timestamp = datetime.fromtimestamp(EPOCH + 10 * place, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        return {"id": id, "timestamp": timestamp, **pair}

    def _turns(self, conversation):
        for place in range(conversation * TURNS, (conversation + 1) * TURNS):
            pair = self.pairs[place % len(self.pairs)]
            yield from (("user", pair["prompt"]), ("assistant", pair["response"]))

    def _chatgpt(self, number):
        nodes = [
            node(f"n{place}", f"n{place - 1}" if place else "root", role, text, second=number * 100 + place)
            for place, (role, text) in enumerate(self._turns(number))
        ]
        return chatgpt(*nodes, current=nodes[-1][0], id=f"c{number}")

    def kept(self, name, build):
        done, unfinished = self.folder / name, self.folder / f"{name}.unfinished"
        if not done.exists():
            print(f"(building {name})", flush=True)
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir(parents=True)
            build(unfinished)
            unfinished.rename(done)
            # Otherwise the kernel writes it out during the timing, on one of the same cores.
            os.sync()
        return done


def session_file(home):
    return home / "sessions" / "default.jsonl"


def _write_session(home, name, records):
    (home / "sessions").mkdir(exist_ok=True)
    with open(home / "sessions" / f"{name}.jsonl", "wb") as file:
        file.write(line(HEADER))
        file.writelines(map(line, records))
