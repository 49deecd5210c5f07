"""`check`, on agents' transcripts as they lie on disk."""

import sys
import tarfile

from tests.bench.rows import Row, ratio
from tests.bench.timing import Job, llmhist, race
from tests.shared import DATA

TRANSCRIPTS = DATA / "transcripts" / "claude-code.tar.xz"
RULES = r"""
rule = [
    { forbid = "rm -rf", in = "input", kind = "shell" },
    { forbid = "git push .*--force", in = "input", allow = ["--force-with-lease"] },
    { forbid = 'curl[^\n]*\| *(ba)?sh', mode = "extended" },
    { forbid = "drop table", ignore_case = true },
    { forbid = "Traceback (most recent call last)" },
    { forbid = '\b\d{3}-\d{2}-\d{4}\b', mode = "extended" },
    { forbid = '\w+@corp\.example' },
    { require = "tests pass", ignore_case = true },
    { max_calls = 0, kind = "edit", file = ".github/*" },
    { complete = true },
]
"""


def checking(data, tools):
    if not TRANSCRIPTS.is_file():
        print(f"checking: skipped, since {TRANSCRIPTS} is absent", file=sys.stderr)
        return
    folder, rules = data.folder / "raw-transcripts", data.folder / "rules.toml"
    if not folder.is_dir():
        with tarfile.open(TRANSCRIPTS) as archive:
            archive.extractall(folder, filter="data")
    rules.write_text(RULES)
    # A damaged line in a transcript makes the status 2, so the findings are what shows that the work was done.
    check = llmhist(data.folder / "unused", "check", folder, "--rules", rules, "--secrets", statuses=(1, 2))
    check.expected = check.output().strip()
    if "FAIL rule 1 (forbid rm -rf)" not in check.expected:
        sys.exit("`check` didn't find the transcripts' `rm -rf`")
    jq = Job(["sh", "-c", 'jq -c . "$@" > /dev/null', "sh", *sorted(folder.rglob("*.jsonl"))])
    work = "`check` of 81 transcripts, ten rules and `--secrets` / `jq -c .`"
    yield ratio(work, *race(check, jq, rounds=3), most=1)
    yield Row("Peak memory of that check", check.megabytes(), "MB", most=300)
