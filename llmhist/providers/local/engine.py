"""A converted model: a chat in, text out."""

import sys
from collections.abc import Generator
from contextlib import closing, suppress
from pathlib import Path
from subprocess import PIPE, STDOUT, Popen

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

from llmhist.errors import ProviderError
from llmhist.providers.local.description import read_description
from llmhist.providers.model import ContextTooLong, Reply
from llmhist.providers.request import Request
from llmhist.text import jsontext

# A small model can repeat itself until the window is full.
_DEFAULT_MAX_TOKENS = 1024
# Context is read anew on every send, at a cost that grows with its square, so it gets only this much of the window.
_CONTEXT_TOKENS = 2048
# Context also gives way so that the response has at least this many tokens.
_RESPONSE_ROOM = 256


class Engine:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._worker: Popen[bytes] | None = None
        self._description = read_description(folder)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        ends = self._description.architecture.eos_token_id
        end_of_turn = self._tokenizer.token_to_id(self._description.special_tokens["eos_token"])
        self._ends = [end for end in (*(ends if isinstance(ends, list) else [ends]), end_of_turn) if end is not None]

    def generate(self, request: Request, reply: Reply) -> None:
        tokens = self._tokenizer.tokenize(self._render(request), add_special_tokens=False)
        options: dict[str, object] = {
            "prompt": tokens,
            "max_length": self._limit(request, len(tokens)),
            "end_token": self._ends,
        }
        if request.temperature:
            options |= {"sampling_topk": 50, "sampling_temperature": request.temperature}
        decoder = self._tokenizer.decode_stream(skip_special_tokens=True)
        with closing(self._token_ids(options)) as token_ids:
            for count, token_id in enumerate(token_ids, 1):
                reply.count(len(tokens), count)
                if token_id in self._ends:
                    reply.finish()
                else:
                    reply.add(decoder.step(token_id) or "")
        if not reply.finished:
            reply.finish("length")

    def close(self) -> None:
        """End the worker, which frees the model's memory. The next request starts another."""
        worker, self._worker = self._worker, None
        if worker:
            with suppress(BrokenPipeError), worker:
                worker.kill()

    def _render(self, request: Request) -> str:
        # The template comes with the model, so it runs in a sandbox.
        jinja = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        try:
            template = jinja.from_string(self._description.chat_template, self._description.special_tokens)
            messages = [{"role": turn.role, "content": turn.text} for turn in request.chat()]
            return template.render(messages=messages, add_generation_prompt=True)
        except TemplateError as error:
            raise ProviderError(f"the model's chat template failed ({error}); try without --system") from None

    def _limit(self, request: Request, used: int) -> int:
        window = self._description.architecture.max_position_embeddings
        wanted = request.max_tokens or _DEFAULT_MAX_TOKENS
        most = min(_CONTEXT_TOKENS, window - min(wanted, _RESPONSE_ROOM)) if request.context else window - 1
        if used > most:
            raise ContextTooLong(
                f"the request has {used:,} tokens, and the embedded model takes {most:,}; "
                "shorten it, or choose another --model"
            )
        return min(wanted, window - used)

    def _token_ids(self, options: dict[str, object]) -> Generator[int, None, None]:
        """The worker stays for the next request only if it has answered this one to the end."""
        worker = self._running_worker()
        assert worker.stdin and worker.stdout
        complaint = ""
        try:
            # A worker that died at its start says why on its output.
            with suppress(BrokenPipeError):
                worker.stdin.write(jsontext.encode(options) + b"\n")
                worker.stdin.flush()
            for line in map(bytes.strip, worker.stdout):
                if line == b"end":
                    return
                if line.isdigit():
                    yield int(line)
                else:
                    complaint = line.decode(errors="replace")
            raise ProviderError(
                f"the embedded engine failed: {complaint or f'status {worker.wait()}'}\n"
                f"If memory is short, shorten the prompt; otherwise delete {self._folder} to have it rebuilt."
            )
        except BaseException:
            self.close()
            raise

    def _running_worker(self) -> "Popen[bytes]":
        if self._worker is None or self._worker.poll() is not None:
            self.close()
            command = [sys.executable, "-P", str(Path(__file__).with_name("worker.py")), str(self._folder / "engine")]
            self._worker = Popen(command, stdin=PIPE, stdout=PIPE, stderr=STDOUT)
        return self._worker
