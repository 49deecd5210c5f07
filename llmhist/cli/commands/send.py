import sys
import threading
from typing import Annotated

from typer import Argument, Option

from llmhist import History
from llmhist.cli import asking, options, output, status
from llmhist.cli.printers import choice
from llmhist.cli.printers.reply import showing_reply

_MODEL, _CONVERSATION = "Model", "Conversation"
_PATIENCE_SECONDS = 2
EXAMPLES = {
    'llmhist send "Why is the sky blue?"': "Ask the configured model, or the embedded one.",
    'llmhist send -s work -m ollama:llama3 "And at sunset?"': "Choose the session and the model.",
    'git diff | llmhist send --new "Review this change"': "Pipe text in, on a new topic.",
    "llmhist send --retry": "Send the prompt that got no response again.",
}
STATUSES = {
    0: "the message is on disk",
    2: "an error; any part received is stored as interrupted, else the prompt is kept for --retry",
    130: "Ctrl-C, with the same care",
    143: "SIGTERM, with the same care",
}


def command(
    prompt: Annotated[
        str | None,
        Argument(
            metavar="[PROMPT]", help="The prompt, after -- if it starts with a hyphen. Piped input goes before it."
        ),
    ] = None,
    session: options.Session = None,
    model: Annotated[
        str | None,
        Option(
            "-m",
            "--model",
            metavar="PROVIDER:NAME",
            help="The model, such as ollama:llama3. Default: $LLMHIST_MODEL, config.toml, else the embedded one.",
            rich_help_panel=_MODEL,
        ),
    ] = None,
    base_url: Annotated[
        str | None,
        Option(
            "--base-url",
            metavar="URL",
            help="Move the provider; with a bare model name, an OpenAI-compatible server.",
            rich_help_panel=_MODEL,
        ),
    ] = None,
    temperature: Annotated[
        float | None,
        Option("--temperature", min=0, metavar="T", help="The sampling temperature.", rich_help_panel=_MODEL),
    ] = None,
    max_tokens: Annotated[
        int | None,
        Option("--max-tokens", min=1, metavar="N", help="Bound the response's length.", rich_help_panel=_MODEL),
    ] = None,
    timeout: Annotated[
        float | None,
        Option(
            "--timeout",
            min=0.001,
            metavar="SECONDS",
            help="Give up after so long a silence. Default: 300.",
            rich_help_panel=_MODEL,
        ),
    ] = None,
    no_stream: Annotated[
        bool, Option("--no-stream", help="Ask for the response in one piece.", rich_help_panel=_MODEL)
    ] = False,
    system: Annotated[
        str | None,
        Option(
            "--system",
            metavar="TEXT",
            help="A system prompt, remembered for the session; '' removes it.",
            rich_help_panel=_CONVERSATION,
        ),
    ] = None,
    context: Annotated[
        int | None,
        Option(
            "--context",
            min=0,
            metavar="N",
            help="How many earlier messages the model sees. Default: 20.",
            rich_help_panel=_CONVERSATION,
        ),
    ] = None,
    new: Annotated[
        bool,
        Option(
            "--new",
            help="Start a new topic: nothing before it is sent as context again.",
            rich_help_panel=_CONVERSATION,
        ),
    ] = False,
    retry: Annotated[
        bool, Option("--retry", help="Send the last prompt that got no response.", rich_help_panel=_CONVERSATION)
    ] = False,
    no_stdin: Annotated[
        bool, Option("--no-stdin", help="Leave stdin unread, as in a `while read` loop.", rich_help_panel=_CONVERSATION)
    ] = False,
    history_size: options.HistorySize = None,
    json: options.Json = False,
    refs: options.Refs = False,
    template: options.Format = None,
    color: options.Color = "auto",
) -> int:
    """Ask a model, stream its response, and store the message.

    The model sees the session's recent messages as context.
    """
    printer = choice.for_scripts(json, refs, template)
    current = History(on_error=status.mention).session(session)
    current.history_size = history_size
    if not (no_stdin or retry) and (prompt == "-" or not sys.stdin.isatty()):
        prompt = _after_piped_input(None if prompt == "-" else prompt)
    with showing_reply(printer, color) as display:
        current.send(
            prompt,
            retry=retry,
            model=model,
            base_url=base_url,
            system=system,
            context=context,
            new=new,
            temperature=temperature,
            max_tokens=max_tokens,
            timeout=timeout,
            stream=not no_stream,
            on_text=display.write,
            on_note=display.note,
            on_progress=display.progress,
            on_stored=display.stored,
        )
    return status.OK


def _after_piped_input(prompt: str | None) -> str:
    if prompt:
        waiting = threading.Timer(
            _PATIENCE_SECONDS, output.note, ["waiting for piped input on stdin; --no-stdin leaves it unread"]
        )
        waiting.start()
        try:
            sys.stdin.buffer.peek(1)  # type: ignore[union-attr]
        except OSError:
            return prompt  # Under nohup, stdin is open only for writing.
        finally:
            waiting.cancel()
    piped = asking.read_stdin().rstrip("\r\n")
    return "\n\n".join(part for part in (piped, prompt) if part and not part.isspace())
