"""Asking a model. Importing this is cheap: httpx and the embedded engine load when a model is asked."""

from llmhist.providers.choice import choose, provider_names
from llmhist.providers.model import ContextTooLong, Model, Reply, Request

__all__ = ["ContextTooLong", "Model", "Reply", "Request", "choose", "provider_names"]
