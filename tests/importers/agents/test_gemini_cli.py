from tests.importers.builders import GEMINI_HEADER, gemini, lines


def test_gemini_keeps_last_versions_merges_mirrors_and_marks_what_was_rewound(load):
    mirror = [gemini("s", "user", "<session_context>x"), gemini("2", "gemini", [{"text": "hmm", "thought": True}])]
    result = load(
        lines(
            GEMINI_HEADER,
            gemini("1", "user", "expanded", displayContent=[{"text": "/init"}]),
            gemini("2", "gemini", ""),
            gemini("3", "user", "see @a\n--- Content from referenced files ---\nx"),
            gemini("2", "gemini", "done"),
            gemini("4", "user", "System: Please continue."),
            gemini("5", "info", "note"),
            gemini("6", "gemini", "seen"),
            {"$rewindTo": "3"},
            {"$set": {"summary": "Herons", "messages": [*mirror, gemini("7", "user", "again")]}},
        )
    )
    assert result.pairs == [("/init", "done"), ("see @a", "seen"), ("again", "")]
    assert [entry.branch for entry in result.entries] == [False, True, False]
    assert result.conversations[0].title == "Herons"


def test_an_old_gemini_session_and_its_twin_have_the_same_names(load):
    messages = [gemini("1", "user", "q"), gemini("2", "gemini", "a")]
    old = load(lines(GEMINI_HEADER | {"messages": messages}))
    assert (old.pairs, old.names) == ([("q", "a")], load(lines(GEMINI_HEADER, *messages)).names)
