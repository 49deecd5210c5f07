from tests.cli.agent_work import HELPER, SHOP, work  # noqa: F401
from tests.program import run


def test_deleting_a_session_names_its_sub_agents_which_stay(work):  # noqa: F811
    assert f"and stay: {HELPER}" in run("delete", "--whole-session", SHOP, "--yes").err
    assert run("list", "-s", HELPER, "--refs").out == f"{HELPER}:1\n"


def test_a_session_in_place_of_a_ref_names_list(work):  # noqa: F811
    assert f"llmhist list -s {SHOP}" in run("delete", SHOP).err
