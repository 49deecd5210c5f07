"""The `chat` command: reading prompts at the keyboard, and acting on them."""
