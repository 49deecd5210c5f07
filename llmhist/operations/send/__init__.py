"""Send a prompt and store the response."""
