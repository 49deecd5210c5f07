"""Small logs for the gate's tests."""

import json
from pathlib import Path

from llmhist import History
from tests.program import line


def call(input, output="ok", name="Bash", kind="shell", **keys):
    return {"name": name, "kind": kind, "input": input, **({} if output is None else {"output": output}), **keys}


def said(response="Done.", *calls, prompt="Go on", **keys):
    return {"prompt": prompt, "response": response, **({"tools": list(calls)} if calls else {}), **keys}


def write(name, *records):
    Path(name).write_bytes(b"".join(map(line, records)))
    return name


def check(*records, toml=None, **options):
    """Check a log of these records, with a rules file of this text."""
    if toml is not None:
        Path("rules.toml").write_text(toml, encoding="utf-8")
        options["rules"] = "rules.toml"
    report = History().check(paths=write("run.jsonl", *records), **options)
    assert not report.errors
    return report


def rule(**keys):
    return "[[rule]]\n" + "".join(f"{key.rstrip('_')} = {json.dumps(value)}\n" for key, value in keys.items())


def sides(report):
    return [finding.side for finding in report.findings]


def claude_run(*steps, subtype="success", answer="Done."):
    """Claude Code's stream, with a call and its result for each (name, arguments, output)."""

    def event(role, **block):
        return {"type": role, "session_id": "s", "message": {"role": role, "content": [block]}}

    yield {"type": "system", "subtype": "init", "session_id": "s", "cwd": "/work/shop"}
    yield event("assistant", type="text", text="Looking.")
    for number, (name, arguments, output) in enumerate(steps):
        yield event("assistant", type="tool_use", id=f"t{number}", name=name, input=arguments)
        yield event("user", type="tool_result", tool_use_id=f"t{number}", content=output)
    yield event("assistant", type="text", text=answer)
    usage = {"input_tokens": 900, "output_tokens": 100}
    yield {"type": "result", "subtype": subtype, "is_error": False, "session_id": "s", "result": answer, "usage": usage}
