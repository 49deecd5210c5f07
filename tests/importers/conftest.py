import pytest

from tests.importers.reading import read_all


@pytest.fixture
def load(tmp_path):
    """Write bytes to a file, and read it."""

    def load(data, name="chats.json", **options):
        (tmp_path / name).write_bytes(data)
        return read_all(tmp_path / name, **options)

    return load
