"""Log a corpus from stdin through llm's own API: `fill_llm.py DATABASE SIZE`, run by the Python that has llm."""

import json
import sys
from itertools import cycle, islice

import llm
import sqlite_utils
from llm.migrations import migrate


class Replay(llm.Model):
    model_id = "replay"
    answer = ""

    def execute(self, prompt, stream, response, conversation):
        yield self.answer


database = sqlite_utils.Database(sys.argv[1])
migrate(database)
database.execute("pragma synchronous = off")
database.execute("pragma journal_mode = memory")
model = Replay()
for pair in islice(cycle(map(json.loads, sys.stdin.buffer)), int(sys.argv[2])):
    model.answer = pair["response"]
    response = model.prompt(pair["prompt"])
    response.text()
    response.log_to_db(database)
