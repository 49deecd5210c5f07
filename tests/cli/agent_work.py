"""A small history of agents' sessions, and the command line run in this process."""

import pytest
from typer.testing import CliRunner

from llmhist.cli import app
from tests.program import Result, record, write_session

SHOP = "claude-code-20260301-9f2c41ab07"
HELPER = "claude-code-20260301-9f2c41ffff"
BLOG = "codex-20260302-0123456789"
FAILURE = "=== RUN TestTotal\n--- FAIL: TestTotal\n    got 3, want 4\nFAIL"


def call(name, kind, input, output=None, **fields):
    return {"name": name, "kind": kind, "input": input, **({} if output is None else {"output": output}), **fields}


CALLS = [
    call("Bash", "shell", "go test ./cart", FAILURE, error=True, at=10),
    call("Edit", "edit", "file_path: cart.go\nnew: total + tax", "done", paths=["/home/dev/shop/pkg/cart.go"], at=10),
    call("Bash", "shell", "go test ./cart", "ok cart", at=10),
]
REFUSAL = call("ExitPlanMode", "other", "plan: drop the table", "Refused.", error=True, denied=True, at=0)


def llmhist(*args, columns=100):
    result = CliRunner().invoke(
        app.build(args[:1]), list(map(str, args)), env={"COLUMNS": str(columns)}, catch_exceptions=False
    )
    return Result(result.exit_code, result.stdout, result.stderr)


def screen(*args, columns=100):
    """The lines that a terminal would show."""
    return [line.rstrip() for line in llmhist(*args, "--color", "always", columns=columns).plain.splitlines()]


@pytest.fixture
def work(home):
    claude, codex = {"origin": {"source": "claude-code"}}, {"origin": {"source": "codex"}}
    usage = {"input_tokens": 100, "output_tokens": 10}
    write_session(
        home,
        SHOP,
        record(1, "Fix the total", "Testing.\n\nIt passes.", tools=CALLS, usage=usage, **claude),
        record(2, "Plan the migration", "", tools=[REFUSAL], **claude),
        record(3, "No, keep the table", "Kept.", **claude),
        title="Cart totals",
        project="/home/dev/shop",
        git_branch="fix/total",
        source="claude-code",
        conversation="5b1e77aa-1111",
    )
    read = call("Read", "read", "file_path: mycart.go", paths=["mycart.go"])
    write_session(
        home,
        HELPER,
        record(1, "Explore the cart", "Seen.", tools=[read], timestamp="2026-03-01T10:00:00Z", **claude),
        project="/home/dev/shop/pkg",
        parent=SHOP[-10:],
        source="claude-code",
        conversation="5b1e77aa-1111/a1",
    )
    push = call("shell", "shell", "git push --force", "rejected", error=True)
    usage = {"input_tokens": 900, "output_tokens": 1}
    write_session(
        home,
        BLOG,
        record(1, "Publish", "Pushed.", tools=[push], usage=usage, timestamp="2026-02-01T00:00:00Z", **codex),
        project="/home/dev/shopping-blog",
        git_branch="main",
        source="codex",
        conversation="c0ffee-22",
    )
