"""Read a rules file or a baseline, within its limit."""

from llmhist.errors import InputError
from llmhist.text.jsontext import encoding_fault


def read_text(path: str, noun: str, limit: int) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: the {noun} can't be read: {error.strerror}") from None
    if len(data) > limit:
        raise InputError(f"{path}: past the limit of {limit >> 20} MiB for a {noun}")
    if fault := encoding_fault(data):
        raise InputError(f"{path}: {fault}")
    return data.decode("utf-8-sig")
