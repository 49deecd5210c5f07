"""Write completions/ and man/, for `make generate`."""
