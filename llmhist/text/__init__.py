"""String handling that knows nothing of sessions."""
