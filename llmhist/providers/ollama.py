"""Ollama's native API. Its OpenAI-compatible one drops old context, and errors in mid-stream, without a word."""

from llmhist.providers.catalog import Provider
from llmhist.providers.model import Reply
from llmhist.providers.request import Request, Turn

PATH = "/api/chat"
SHOW_PATH = "/api/show"


def headers(request: Request) -> dict[str, str]:
    return {}


def body(model: str, request: Request, provider: Provider) -> dict[str, object]:
    options = {"temperature": request.temperature, "num_predict": request.max_tokens, "num_ctx": provider.num_ctx}
    return {
        "model": model,
        "messages": [_message(turn) for turn in request.chat()],
        "format": None if request.schema is None else request.schema or "json",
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
            reply.finish(last.get("done_reason"))
    return reply.finished


def lacks_vision(shown: object) -> bool:
    """Whether the answer from SHOW_PATH says that a model takes no images. Older servers don't say."""
    match shown:
        case {"capabilities": list(capabilities)}:
            return "vision" not in capabilities
    return False


def _message(turn: Turn) -> dict[str, object]:
    images = {"images": [file.base64() for file in turn.files]} if turn.files else {}
    return {"role": turn.role, "content": turn.text, **images}
