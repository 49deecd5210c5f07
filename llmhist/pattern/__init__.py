"""Patterns: text to a tree, a tree to spans in decoded text, and a tree to a prefilter over raw bytes."""
