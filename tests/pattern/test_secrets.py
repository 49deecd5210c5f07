import base64
import lzma
from random import Random

import pytest

from llmhist import History
from llmhist.pattern.secrets import find_secrets, mask_secrets
from tests.pattern.keys import KEY, PEM, SECRETS, random_secrets
from tests.program import stored, write_session
from tests.shared import DATA, needs_data

HASH = "9f86d081884c7d659a2feaa0c55ad015"


def test_each_well_known_shape_is_found_whole():
    for secret, kind in SECRETS.items():
        [(found, span)] = find_secrets(f'数 "{secret}".')
        assert (kind in found, span) == (True, (3, 3 + len(secret))), secret


@pytest.mark.parametrize(
    "lead", ["", "KEY=", "MY_", "数据", r"a\n", r"\u003d", "Bearer%20", "\x1b[32m", "/v1/", "\udce9 "]
)
def test_a_key_of_real_length_is_found_and_nothing_around_it(lead):
    for seed in range(10):
        for kind, before, secret, after in random_secrets(seed):
            text = f"{lead}{before}{secret}{after}. Next"
            [(found, _)] = find_secrets(text)
            masked = mask_secrets(text)
            assert (kind in found, masked) == (True, f"{lead}{before}[REDACTED]{after}. Next"), text
            assert not list(find_secrets(masked))


def test_keys_side_by_side_are_each_found():
    secrets = [before + secret + after for _, before, secret, after in random_secrets(0) if secret[0] != "A"]
    assert len(list(find_secrets("\n".join(secrets)))) == len(secrets)


@pytest.mark.parametrize(
    "text",
    [
        "task-management-and-risk-assessment-for-teams",
        "sk-learn",
        "sk-...",
        "hf_hub_download",
        "-----BEGIN PRIVATE KEY-----\n...",
        *(f"{word}-{HASH}" for word in ("task", "disk", "risk", "flask")),
        "task-" + "aB3" * 12,
        "task_test_" + "aB3" * 12,
        f"highs_{HASH}{HASH}",
        f"flask-admin-{HASH}",
        "task-ant-colony-optimisation-for-routing-2",
        "sk-" + "proj-put-your-own-key-right-here",
        "sk-" + "ant-api03-YOUR_API_KEY_GOES_HERE",
        "glpat" + "-your-gitlab-token-goes-here",
        "xoxa" + "-yourtoken",
        f"sha256:{HASH}{HASH} 123e4567-e89b-12d3-a456-426614174000",
        "sha512-" + base64.b64encode(Random(1).randbytes(64)).decode(),
        f"dist/{HASH}.CheckoutSummaryContainer",
        "pk_" + "live_" + "aB3" * 12,
        "npm_config_registry_for_the_whole_of_this_organisation",
        "FAQ." + "aB3-" * 15,
        "MALAYSIA" + "ASIA" + "PACIFICREGIONS01",
        "postgres://localhost:5432/shop?user=a@b.org",
        "redis://cache:6379,owner=ops@example.org",
        *(
            f"postgres://app:{password}@localhost/shop"
            for password in (
                *("password", "PASSWORD", "pass", "your_password", "****", "xxx", "app", "DB_PASS", "%s", "[REDACTED]"),
                *("$PGPASSWORD", "${DB_PASSWORD}", "${PASS:-x}", "{password}", "{{pw}}", "<password>", "%DBPW%"),
            )
        ),
    ],
)
def test_ordinary_text_is_no_secret(text):
    assert not list(find_secrets(text))


@pytest.mark.parametrize("prefix", ["AIza", "/AIza", "+AIza", "/ABSK", "_hf_", "-sk-"])
def test_a_prefix_that_turns_up_in_encoded_data_is_no_secret(prefix):
    for seed in range(50):
        data = base64.b64encode(Random(seed).randbytes(900)).decode()
        assert not list(find_secrets(data[:500] + prefix + data[500:])), seed


@pytest.mark.parametrize(
    "secret",
    ["gh" + "p_" + "x" * 36, "sk-" + "x" * 48, "sk-" + "proj-" + "x" * 48, "AK" + "IA" + "IOSFODNN7EXAMPLE"],
)
def test_a_made_up_token_of_a_known_shape_is_found(secret):
    assert mask_secrets(secret) == "[REDACTED]"


def test_a_random_key_is_found_even_when_joined_to_a_word():
    assert mask_secrets(f"token{KEY}") == "token[REDACTED]"


@pytest.mark.parametrize("gutter", ["{:6}→", "{:6}\t", "{}:"])
def test_a_private_key_is_found_in_a_tools_numbered_lines(gutter):
    numbered = "\n".join(gutter.format(number) + line for number, line in enumerate(PEM.split("\n"), 1))
    assert mask_secrets(numbered) == gutter.format(1) + "[REDACTED]"
    assert "MIIE" not in mask_secrets(numbered.partition("Ab==")[0])


def test_redact_leaves_a_word_that_ends_like_a_prefix(home):
    write_session(home, "default", (f"task-{HASH}", f"密钥sk-{HASH}"))
    History().redact(secrets=True)
    assert [(each["prompt"], each["response"]) for each in stored(home)] == [(f"task-{HASH}", "密钥[REDACTED]")]


@needs_data
def test_real_chats_raise_no_false_alarm():
    with lzma.open(DATA / "corpus.jsonl.xz", "rt", encoding="utf-8") as lines:
        assert [line[slice(*span)] for line in lines for _, span in find_secrets(line)] == []


def test_a_huge_password_is_masked_whole():
    assert mask_secrets("redis://:" + "PASSx" * 200_000 + "@db") == "redis://:[REDACTED]@db"
