"""Turn bytes into records: unpacking, and JSON of any size."""
