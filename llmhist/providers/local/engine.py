"""A converted model in memory: a chat in, text out."""

import os
import threading
from collections.abc import Generator
from contextlib import closing, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import ctranslate2
from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

from llmhist.errors import ProviderError
from llmhist.providers.local.description import Unsupported, read_description
from llmhist.providers.model import ContextTooLong, Reply, Request

# A small model can repeat itself until the window is full.
_DEFAULT_MAX_TOKENS = 1024
# Context gives way so that the response has at least this many tokens.
_RESPONSE_ROOM = 256


class Damaged(ProviderError):
    """The folder holds no model that loads."""


class Engine:
    def __init__(self, folder: Path) -> None:
        # Threads that compete for busy cores are many times slower than one.
        threads = min(4, max(1, (os.cpu_count() or 1) // 2))
        try:
            self._description = read_description(folder)
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
            self._generator = ctranslate2.Generator(str(folder / "engine"), intra_threads=threads)
        except (Unsupported, OSError, RuntimeError, ValueError) as error:
            raise Damaged(f"the model in {folder} doesn't load: {error}") from None
        ends = self._description.architecture.eos_token_id
        end_of_turn = self._tokenizer.token_to_id(self._description.special_tokens["eos_token"])
        self._ends = [end for end in (*(ends if isinstance(ends, list) else [ends]), end_of_turn) if end is not None]

    def generate(self, request: Request, reply: Reply) -> None:
        tokens = self._tokenizer.tokenize(self._render(request), add_special_tokens=False)
        limit = self._limit(request, len(tokens))
        decoder = self._tokenizer.decode_stream(skip_special_tokens=True)
        count, ended = 0, False
        with closing(self._token_ids(tokens, limit, request.temperature)) as token_ids:
            for count, token_id in enumerate(token_ids, 1):
                ended = token_id in self._ends
                reply.count(len(tokens), count)
                reply.add("" if ended else decoder.step(token_id) or "")
        reply.finish(truncated=count >= limit and not ended)

    def _render(self, request: Request) -> str:
        # The template comes with the model, so it runs in a sandbox.
        jinja = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        try:
            template = jinja.from_string(self._description.chat_template, self._description.special_tokens)
            return template.render(messages=request.chat(), add_generation_prompt=True)
        except TemplateError as error:
            raise ProviderError(
                f"the model's chat template refuses this chat ({error}); try without --system"
            ) from None

    def _limit(self, request: Request, used: int) -> int:
        window = self._description.architecture.max_position_embeddings
        wanted = request.max_tokens or _DEFAULT_MAX_TOKENS
        if window - used < (min(wanted, _RESPONSE_ROOM) if request.context else 1):
            raise ContextTooLong(
                f"{used:,} tokens leave no room for a response in the model's window of {window:,}; "
                "shorten the prompt, or choose another --model"
            )
        return min(wanted, window - used)

    def _token_ids(self, tokens: list[str], limit: int, temperature: float | None) -> Generator[int, None, None]:
        """Run the engine on its own thread, so that this one takes signals.

        CTranslate2's `generate_tokens` would go on generating after a signal that came between two tokens.
        """
        token_ids: SimpleQueue[int] = SimpleQueue()
        stop = threading.Event()

        def on_step(step: Any) -> bool:
            token_ids.put(step.token_id)
            return stop.is_set()

        sampling = {"sampling_topk": 50, "sampling_temperature": temperature} if temperature else {}
        options = {"max_length": limit, "end_token": self._ends, "include_prompt_in_result": False, **sampling}
        (job,) = self._generator.generate_batch([tokens], asynchronous=True, callback=on_step, **options)
        try:
            while not (job.done() and token_ids.empty()):
                with suppress(Empty):
                    yield token_ids.get(timeout=0.02)
        finally:
            stop.set()
            _wait(job)


def _wait(job: Any) -> None:
    try:
        job.result()
    except (RuntimeError, MemoryError) as error:
        raise ProviderError(f"the embedded engine failed: {error}; free some memory, or lower --context") from None
