"""Go on with the sessions that llmhist 1.0 made of a file under another format's name.

It took several agents' files for OpenAI messages. Such a session keeps its name and ids: each message has its prompt
corrected in place and gains its calls, and what was deleted from it stays away.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from os.path import isfile

from llmhist.errors import ReadError
from llmhist.fields import CALLS, Record, stored_calls
from llmhist.importers import reader
from llmhist.importers.conversation import Conversation
from llmhist.importers.registry import FORMATS
from llmhist.operations.import_.incoming import Incoming, Offer, Regrouping, offer_of

_TELLING_LENGTH = 200


def offers(
    path: str, conversations: Iterable[Conversation], *, tool_output: bool, is_stored: Callable[[Offer], bool]
) -> Iterator[Offer]:
    """Each conversation as an offer: to its own session, or to the misnamed one if that `is_stored`."""
    misread: list[Offer] | None = None
    for conversation in conversations:
        offer = offer_of(conversation, tool_output=tool_output)
        if misread is None and (formerly := FORMATS[conversation.source].formerly):
            misread = [former for former in _as_formerly_read(path, formerly) if is_stored(former)]
        if misread:
            offer = offer._replace(messages=list(offer.messages))
            offer = next(filter(None, (_continued(former, offer) for former in misread)), offer)
        yield offer


def _as_formerly_read(path: str, format: str) -> Iterator[Offer]:
    if not isfile(path):
        return
    with suppress(ReadError):
        for conversation in reader.read(path, format=format, on_error=lambda error: None):
            offer = offer_of(conversation, tool_output=False)
            yield offer._replace(messages=[each for message in offer.messages for each in _as_stored(message)])


def _as_stored(message: Incoming) -> list[Incoming]:
    return message.regrouping.messages if message.regrouping else [message]


def _continued(former: Offer, offer: Offer) -> Offer | None:
    """The offer as the former session can take it. None if the two share no text."""
    messages = list(offer.messages)
    parts: list[list[Incoming]] = [[] for _ in messages]
    place = None
    for old in {message.key: message for message in former.messages}.values():
        # A prompt that is found starts the next message; an answer may go on with the same one.
        asked = (n for n in range(0 if place is None else place + 1, len(messages)) if _has_prompt(old, messages[n]))
        answered = (n for n in range(place or 0, len(messages)) if _has_answer(old, messages[n]))
        found = next(answered, None)
        place = next(asked, place) if found is None else found
        if place is not None:
            parts[place].append(old)
    if place is None:
        return None
    return offer._replace(session=former.session, messages=list(map(_regrouped, messages, parts)))


def _texts(old: Incoming) -> tuple[str, str]:
    return old.former or (old.record["prompt"], old.record["response"])


def _has_prompt(old: Incoming, new: Incoming) -> bool:
    return bool(prompt := new.record["prompt"].strip()) and prompt in _texts(old)[0]


def _has_answer(old: Incoming, new: Incoming) -> bool:
    one, other = _texts(old)[1].strip(), new.record["response"].strip()
    return bool(one and other) and (one[:_TELLING_LENGTH] in other or other[:_TELLING_LENGTH] in one)


def _regrouped(message: Incoming, parts: list[Incoming]) -> Incoming:
    """Today's message, with the former ones that it covers: the first has its prompt and calls, the others none."""
    if not parts:
        return message
    record, former = message.record, []
    for number, old in enumerate(parts):
        corrected: Record = record if number == 0 else old.record | {"prompt": "", CALLS: [], "usage": None}
        corrected = corrected | {"origin": record["origin"] | {"key": old.key}}
        if len(parts) > 1:
            corrected["response"] = response = _texts(old)[1]
            calls = stored_calls(corrected)
            corrected[CALLS] = [call | {"at": min(call["at"], len(response))} for call in calls]
        corrected = {key: value for key, value in corrected.items() if value != []}
        former.append(Incoming(corrected, _texts(old)))
    return message._replace(regrouping=Regrouping([message.key], former, []))
