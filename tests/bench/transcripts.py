"""The real Claude Code transcripts as inputs, and release 1.0 to compare with."""

import os
import re
import subprocess
import tarfile
from pathlib import Path

from tests.bench.timing import Job, llmhist
from tests.release import RELEASE_1_0
from tests.shared import DATA

ARCHIVE = DATA / "transcripts" / "claude-code.tar.xz"


def copies(data, count):
    """A home folder whose `.claude` holds the transcripts so many times, each copy under new session ids."""

    def build(home):
        with tarfile.open(ARCHIVE) as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                content, path = archive.extractfile(member).read(), home / ".claude" / member.name
                path.parent.mkdir(parents=True, exist_ok=True)
                for copy in range(count):
                    renamed = re.sub(rb'("sessionId": ?")..', rb"\g<1>%02x" % copy, content) if copy else content
                    path.with_name(f"{copy:02x}{path.name[2:]}" if copy else path.name).write_bytes(renamed)

    return data.kept(f"real-{count}", build)


def projects(user):
    return user / ".claude" / "projects"


def as_user(user, home, *arguments, **options):
    """llmhist, for a user with that home folder and no other agent's history."""
    job = llmhist(home, *arguments, **options)
    job.variables |= {
        "HOME": user,
        "CLAUDE_CONFIG_DIR": "",
        "CODEX_HOME": "",
        "XDG_CONFIG_HOME": "",
        "XDG_DATA_HOME": "",
    }
    return job


def release(tools, home, *arguments, **options):
    """llmhist 1.0, on the same interpreter and libraries."""
    folder = tools / "release-1.0"
    if not (folder / "llmhist").is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        archive = ["git", "-C", Path(__file__).parents[2], "archive", RELEASE_1_0, "llmhist"]
        subprocess.run(["tar", "-xC", folder], input=subprocess.check_output(archive), check=True)
    ours = llmhist(home, *arguments)
    return Job(ours.command, ours.variables | {"PYTHONPATH": os.fspath(folder)}, **options)
