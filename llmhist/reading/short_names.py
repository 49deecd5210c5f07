"""Short names for imported sessions: the hash that ends a name, the source's own id, or the start of either."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise

from llmhist.config import Config
from llmhist.errors import InputError, ReadError
from llmhist.reading import locate
from llmhist.reading.locate import SessionFile
from llmhist.reading.opening import open_snapshot, session_exists

LEAST = 6
_HASHED = re.compile(r".+-\d{8}-([0-9a-f]{10})")
_MOST_LISTED = 8


def expand(config: Config, value: str) -> SessionFile | None:
    """The session that a short name fits, if there is one. Several are an error."""
    found = fitting(config, value)
    if len(found) > 1:
        more = f" and {len(found) - _MOST_LISTED} more" if len(found) > _MOST_LISTED else ""
        names = ", ".join(file.name for file in found[:_MOST_LISTED])
        raise InputError(f"`{value}` fits several sessions: {names}{more}")
    return found[0] if found else None


def fitting(config: Config, value: str) -> list[SessionFile]:
    """Hashes are tried first, since they need no file opened, and so that a printed short name always works."""
    known = locate.in_history(config)
    if len(value) >= LEAST:
        by_hash = [file for file in known if (hash_of(file.name) or "").startswith(value) and session_exists(file)]
        if by_hash:
            return by_hash
    ids = [(file, id) for file in known if hash_of(file.name) and (id := conversation_of(file))]
    # A sub-agent's id begins with its parent's and a slash, and the parent is the one that is meant.
    started = [file for file, id in ids if len(value) >= LEAST and id.startswith(value) and "/" not in id[len(value) :]]
    return [file for file, id in ids if id == value] or started


def shortest(names: Iterable[str]) -> dict[str, str]:
    """For each of a history's names that ends in a hash, the least of it that `expand` leads back from."""
    names = set(names)
    hashed = sorted((hash, name) for name in names if (hash := hash_of(name)))
    lengths = dict.fromkeys(names, LEAST)
    for (one, one_name), (other, other_name) in pairwise(hashed):
        shared = sum(one[:length] == other[:length] for length in range(1, len(one) + 1))
        for name in (one_name, other_name):
            lengths[name] = max(lengths[name], shared + 1)
    short = {name: hash[: lengths[name]] for hash, name in hashed if lengths[name] <= len(hash)}
    return {name: start for name, start in short.items() if start not in names}


def hash_of(name: str) -> str | None:
    return found[1] if (found := _HASHED.fullmatch(name)) else None


def conversation_of(file: SessionFile) -> str | None:
    """The source's own id. A session that llmhist 1.0 imported has it only in its messages."""
    with suppress(ReadError):
        if (snapshot := open_snapshot(file)) is not None:
            with snapshot:
                id = snapshot.header.get("conversation")
                if id is None:
                    first = next((record for _, record in snapshot.records(lambda error: None)), {})
                    id = first["origin"].get("conversation") if isinstance(first.get("origin"), dict) else None
                return id if isinstance(id, str) and not snapshot.header.get("deleted") else None
    return None
