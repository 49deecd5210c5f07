"""Turn names into files, and files into messages."""
