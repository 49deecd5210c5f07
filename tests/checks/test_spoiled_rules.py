"""Whatever a rules file holds, `check` gives a verdict or refuses the file by name."""

import random
from collections import Counter

from llmhist import History
from llmhist.errors import InputError

RULES = [
    {"forbid": "'rm -rf'", "in": "'input'", "kind": "'shell'", "allow": "['tmp']", "name": "'a'", "why": "'b'"},
    {"require": "'do.e'", "mode": "'regex'", "ignore_case": "true", "warn": "true"},
    {"require_each": "'a | b'", "mode": "'extended'"},
    {"max_calls": "0", "kind": "'edit'", "file": "'.github/*'", "tool": "'Edit'", "failed": "true"},
    *({"max_tokens": "10"}, {"secrets": "true"}, {"complete": "true"}, {"schema": "'schema.json'"}),
]
ODD = [
    *("0", "-1", "9" * 30, "9" * 5000, "1.5", "inf", "nan", "false", "true", "1979-05-27", "[]", "[[]]", "[1]", "['']"),
    *("{}", "{a = 1}", "''", "','", "'['", "'[z-a]'", "'('", "'\\'", "'*'", "'a{99999999999}'", "'.'", "'/'", "'all'"),
    *('"\\u0000"', '"a\\nb"', f"'{'(' * 3000}a{')' * 3000}'", f"'{'!' * 3000}a'", f"'{'x' * 5000}'", "[" * 2000),
]


def spoiled_rules(chance):
    tables = [dict(table) for table in chance.sample(RULES, 2)]
    key = chance.choice(list(tables[0] if chance.random() < 0.85 else chance.choice(RULES)))
    tables[0][key] = chance.choice(ODD)
    text = "".join("[[rule]]\n" + "".join(f"{key} = {value}\n" for key, value in table.items()) for table in tables)
    return text if chance.random() < 0.9 else text[: chance.randrange(len(text))]


def test_a_spoiled_rules_file_gives_a_verdict_or_an_error_that_names_it(tmp_path, rounds=150):
    chance, outcomes = random.Random(1), Counter()
    rules, log = tmp_path / "rules.toml", tmp_path / "log.jsonl"
    (tmp_path / "schema.json").write_text('{"type": "object"}')
    call = '{"name": "Edit", "kind": "edit", "paths": ["a"], "input": "rm -rf", "output": "", "error": true}'
    log.write_text(f'{{"prompt": "q", "response": "done", "tools": [{call}]}}\n')
    for _ in range(rounds):
        rules.write_text(spoiled_rules(chance))
        try:
            list(History().check(rules=[rules], paths=[log]).findings)
            outcomes["verdict"] += 1
        except InputError as error:
            assert str(rules) in str(error)
            outcomes["refused"] += 1
    assert outcomes["verdict"] and outcomes["refused"]
