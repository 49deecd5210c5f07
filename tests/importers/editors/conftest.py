import pytest

VARIABLES = """XDG_CONFIG_HOME XDG_DATA_HOME APPDATA LOCALAPPDATA VSCODE_APPDATA VSCODE_PORTABLE CURSOR_CONFIG_DIR
    CURSOR_DATA_DIR CLINE_DIR CLINE_DATA_DIR CLINE_SESSION_DATA_DIR CONTINUE_GLOBAL_DIR"""


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """An empty home folder, with no variable that moves an editor's files."""
    for name in VARIABLES.split():
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "me"))
    return tmp_path / "me"
