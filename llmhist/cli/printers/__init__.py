"""The forms of output, for a terminal and for a pipe."""
