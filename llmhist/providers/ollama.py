"""Ollama's native API. Its OpenAI-compatible one drops old context, and errors in mid-stream, without a word."""

from llmhist.providers.catalog import Provider
from llmhist.providers.model import Reply, Request

PATH = "/api/chat"


def headers(request: Request) -> dict[str, str]:
    return {}


def body(model: str, request: Request, provider: Provider) -> dict[str, object]:
    options = {"temperature": request.temperature, "num_predict": request.max_tokens, "num_ctx": provider.num_ctx}
    return {
        "model": model,
        "messages": request.chat(),
        "stream": request.stream,
        "truncate": False,
        "options": {name: value for name, value in options.items() if value is not None},
    }


def read(event: object, reply: Reply) -> bool:
    match event:
        case {"message": {"content": str(text)}}:
            reply.add(text)
    match event:
        case {"done": True, **last}:
            reply.count(last.get("prompt_eval_count"), last.get("eval_count"))
            reply.finish(truncated=last.get("done_reason") == "length")
    return reply.finished
