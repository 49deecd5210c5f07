"""Merge what the importers read into sessions."""
