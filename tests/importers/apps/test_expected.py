import csv

import pytest

from tests.importers.builders import (
    zipped,
)
from tests.importers.reading import read_all
from tests.shared import DATA, needs_data

FOLDERS = (
    *("deepseek/", "gemini-takeout/", "grok/", "librechat/"),
    *("exports/chatgpt/", "exports/codex/", "exports/gemini-cli/", "exports/llm/"),
)


@needs_data
@pytest.mark.parametrize("folder", FOLDERS)
def test_public_samples_give_their_expected_calls_phrases_and_projects(load, folder):
    with (DATA / "agents" / "EXPECTED.tsv").open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["file"].startswith(folder)]
    assert rows
    for row in rows:
        path = DATA / ("" if folder.startswith("exports") else "agents") / row["file"]
        result = read_all(path)
        calls = [call for entry in result.entries for call in entry.calls]
        prompts = {entry.key.partition("/")[0] for entry in result.entries if entry.prompt}
        counts = [str(len(each)) for each in (result.conversations, prompts, calls)]
        assert counts == [row["conversations"], row["prompts"], row["tool_calls"]], path
        assert row["prompt_phrase"] in "\n".join(prompt for prompt, _ in result.pairs), path
        assert row["response_phrase"] in "\n".join(response for _, response in result.pairs), path
        assert row["tool_phrase"] in "\n".join(f"{call.input}\n{call.output}" for call in calls), path
        assert {(each.source, each.project or "") for each in result.conversations} == {
            (folder.split("/")[-2], row["project"])
        }
        assert load(zipped({row["file"]: path.read_bytes()})).names == result.names, path
