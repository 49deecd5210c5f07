"""Putting what the importers read into sessions."""
