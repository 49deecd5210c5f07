"""The interface of `llmhist browse`. Only its `app`, `preview` and `row_list` modules load Textual."""
