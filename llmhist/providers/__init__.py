"""Asking a model. Importing this is cheap: httpx and the embedded engine load when a model is asked."""

from llmhist.providers.choice import choose, provider_names
from llmhist.providers.model import ContextTooLong, FilesRefused, Model, Reply
from llmhist.providers.request import Earlier, File, Request

__all__ = ["ContextTooLong", "Earlier", "File", "FilesRefused", "Model", "Reply", "Request", "choose", "provider_names"]
