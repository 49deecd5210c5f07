"""Read other tools' files as conversations. Nothing here touches the store, prints, or writes to a source.

reader.py unpacks a file, files/ turns it into records, and recognition.py hands those to the module of their format,
which registry/ names. That module says who said what, and parsing/turns.py pairs it into messages.
"""
