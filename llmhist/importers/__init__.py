"""A foreign file in, conversations out. Nothing here touches the store, prints, or writes to a source.

reader.py unpacks a file, records.py turns its JSON into records, and formats.py hands those to the one module that
recognises them. A format's module says who said what; turns.py pairs that into messages.
"""

from llmhist.importers.conversation import Conversation, Entry
from llmhist.importers.parsing.stream import UnknownFormat
from llmhist.importers.places import files_in, local_histories
from llmhist.importers.reader import read
from llmhist.importers.recognition import FORMATS

__all__ = ["FORMATS", "Conversation", "Entry", "UnknownFormat", "files_in", "local_histories", "read"]
