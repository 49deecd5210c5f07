"""What redact and delete cover beyond prompts and responses, and what delete must leave alone."""

import json
import random

import pytest

from llmhist import History
from llmhist.operations.masker import Masker
from tests.program import files_holding, record, run, stored, write_session

KEY = "ghp_" + "Zq7xW2" * 6
CALL = {"name": "Bash", "kind": "shell", "input": "ls", "output": "ok"}
IN_A_MESSAGE = {
    "status": {"status": f"denied: {KEY}"},
    "origin": {"origin": {"source": "jsonl", "conversation": KEY}},
    "model": {"model": KEY},
    "usage": {"usage": {"billed_to": KEY}},
    "a key's name": {KEY: 1},
    "a call's input": {"tools": [CALL, CALL | {"input": f"export TOKEN={KEY}"}]},
    "a call's output": {"tools": [CALL | {"output": f"TOKEN={KEY}\n"}]},
    "a call's path": {"tools": [CALL | {"paths": [f"/tmp/{KEY}"]}]},
    "an attachment's name": {"attachments": [{"name": f"{KEY}.png", "type": "image/png", "size": 1}]},
}


def header(path):
    return json.loads(path.read_bytes().splitlines()[0])


def deleted(*ids, dry_run=False):
    notes = []
    History().session("s").delete(*ids, dry_run=dry_run, on_note=notes.append)
    return notes


@pytest.mark.parametrize("how", [{"text": KEY}, {"secrets": True}], ids=["text", "secrets"])
@pytest.mark.parametrize("place", [*IN_A_MESSAGE, "project", "git_branch", "parent", "conversation"])
def test_redact_masks_and_previews_text_wherever_it_stands(home, place, how):
    facts = {} if place in IN_A_MESSAGE else {place: f"a/{KEY}"}
    write_session(home, "s", record(1, **IN_A_MESSAGE.get(place, {})), **facts)
    History().sessions()
    [planned] = History().redact(**how, dry_run=True)
    assert planned.place == ("header" if facts else "message")
    assert "[REDACTED]" in planned.snippet
    assert History().redact(**how) == [planned]
    assert files_holding(home, "Zq7xW2") == []
    assert History().session("s").message_count == 1


def test_redact_covers_all_the_text_of_an_unsent_prompt(home):
    attachment = {"name": f"{KEY}.png", "type": "image/png", "size": 1, "sha256": "0" * 64}
    unsent = home / "state/sessions/s/unsent"
    unsent.parent.mkdir(parents=True)
    unsent.write_text(json.dumps([{"prompt": "q", "attachments": [attachment], "schema": {"description": KEY}}]))
    assert [each.place for each in History().redact(secrets=True)] == ["unsent prompt"]
    assert json.loads(unsent.read_text()) == [
        {
            "prompt": "q",
            "attachments": [attachment | {"name": "[REDACTED].png"}],
            "schema": {"description": "[REDACTED]"},
        }
    ]


def test_a_preview_shows_no_other_secret(home):
    write_session(home, "s", (f"hunter22 {KEY}", ""))
    assert History().redact("hunter22", dry_run=True)[0].snippet == "[REDACTED] [REDACTED]"


def test_redacting_the_name_of_a_key_leaves_a_call_whole(home):
    write_session(home, "s", record(1, "the output", "a shell", tools=[CALL | {"at": 7}]))
    History().redact("output|shell", extended=True)
    assert stored(home, "s")[0]["tools"] == [CALL | {"at": len("a [REDACTED]")}]


def test_redact_takes_over_only_the_messages_that_it_changes_from_an_import(home):
    origin = {"source": "jsonl", "key": "0123456789abcdef", "masked": True}
    write_session(home, "s", *(record(id, f"[REDACTED] pin{id}", redacted=True, origin=origin) for id in (1, 2)))
    History().redact("pin1")
    assert [each["origin"] for each in stored(home, "s")] == [{"source": "jsonl", "key": origin["key"]}, origin]


def test_a_cut_match_is_found_as_by_trying_every_match_at_every_place():
    rng = random.Random(3)
    for _ in range(300):
        known = ["".join(rng.choices("ab", k=rng.randint(4, 11))) for _ in range(rng.randint(0, 12))]
        title = "".join(rng.choices("ab", k=rng.randint(0, 16)))
        starts = [at for at in range(len(title) - 5) if any(each.startswith(title[at:]) for each in known)]
        assert Masker(lambda text: [], known).title_spans(title + "…") == [(at, len(title)) for at in starts[:1]]


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"title": "Kubernetes", "system": "Always continue."}, ("continue", "Kubernetes scales.")),
        ({"title": "All about Helm charts"}, ("q", "Helm charts are packages for a cluster.")),
        ({"title": "Go"}, ("Google it", "ok")),
        ({"title": "…"}, ("q", "a")),
        ({"system": "Yes, please write well-documented code."}, ("Yes, please", "Here is well-documented code.")),
        ({"system": "Deploy to eu-west-1-staging."}, ("Is eu-west-1-staging up?", "Yes")),
        (
            {"project": "/home/dev/projects/web-shop", "git_branch": "main"},
            record(2, tools=[CALL | {"input": "cd /home/dev/projects/web-shop", "paths": ["/home/dev/projects"]}]),
        ),
        ({"conversation": "ses_4f9a2c81d07e"}, record(2, origin={"conversation": "ses_4f9a2c81d07e"})),
    ],
    ids=range(8),
)
def test_delete_leaves_ordinary_words_and_what_surviving_messages_hold(home, facts, message):
    path = write_session(home, "s", ("kubernetes?", "It runs in eu-west-1-staging."), message, **facts)
    assert deleted(2) == []
    assert header(path) == {"llmhist": 1, "next_id": 3, **facts}


@pytest.mark.parametrize("title", ["Kubernetes", "Why does Kuber…", "Why does  Kubernetes restart my pod?"])
def test_a_title_that_only_the_deleted_message_holds_goes_and_is_announced(home, title):
    path = write_session(home, "s", ("Why does Kubernetes\nrestart my pod?", ""), ("q", "a"), title=title)
    before = path.read_bytes()
    announced = deleted(1, dry_run=True)
    assert (len(announced), "title" in announced[0], path.read_bytes()) == (1, True, before)
    assert deleted(1) == announced
    assert "title" not in header(path)


@pytest.mark.parametrize("place", [place for place in IN_A_MESSAGE if place != "origin"])
def test_delete_removes_the_traces_of_any_text_from_any_header_fact(home, place):
    facts = {"title": KEY[:20], "system": f"Use {KEY}.", "git_branch": f"fix {KEY}", "project": f"/srv/{KEY}"}
    path = write_session(home, "s", record(1, **IN_A_MESSAGE[place]), ("q", "a"), **facts)
    notes = deleted(1)
    assert files_holding(home, "Zq7xW2") == []
    assert (header(path)["system"], header(path)["project"]) == ("Use [REDACTED].", "/srv/[REDACTED]")
    assert len(notes) == 4
    assert "Zq7xW2" not in "".join(notes)


@pytest.mark.parametrize("consent", ["--dry-run", "--yes"])
def test_the_command_shows_calls_attachments_and_each_header_change_once(home, consent):
    extras = IN_A_MESSAGE["a call's input"] | {"attachments": [{"name": "shot.png"}]}
    write_session(home, "s", record(1, "q", "a", **extras), system=f"Use {KEY}.")
    result = run("delete", "s:1", consent)
    assert result.lines == ["s:1\tq\ta\t2 calls: ls; export TOKEN=[REDACTED]; 1 attachment: shot.png"]
    assert result.err.count("s: the system prompt repeats what is deleted, and becomes: Use [REDACTED].") == 1


@pytest.mark.parametrize("ids", [[1, 1, 2], [1, 2, 1], [1, 3, 1, 2]])
def test_delete_shows_every_message_that_it_removes_when_an_id_is_repeated(home, ids):
    write_session(home, "s", *(record(id, f"p{place}") for place, id in enumerate(ids)))
    result = run("delete", "s:1", "--yes")
    assert [each.split("\t")[1] for each in result.lines] == [f"p{place}" for place, id in enumerate(ids) if id == 1]
    assert "removed 2 messages" in result.err
    assert [each["id"] for each in stored(home, "s")] == [id for id in ids if id != 1]


def test_a_deleted_session_keeps_none_of_its_header_facts(home):
    path = write_session(home, "s", ("q", "a"), project="/srv/shop", git_branch="fix", parent="other", title="t")
    History().session("s").delete_session()
    assert header(path) == {"llmhist": 1, "next_id": 2, "deleted": True}
