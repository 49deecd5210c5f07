"""Taking messages and text out of sessions."""
