"""The interface of `llmhist browse`, on Textual. No other command loads it."""
