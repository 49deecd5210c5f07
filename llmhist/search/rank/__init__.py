"""Rank sessions by how well they fit some words, with no index. `ranking` is the way in."""
