"""Writes completions/ and man/, for `make generate`. The wheel ships what it writes, and leaves this package out."""
