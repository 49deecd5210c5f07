"""The README's picture, drawn from what the real program sends to a terminal: `python -m tests.picture`."""

import io
import re
import shlex
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from tests.program import on_terminal, run
from tests.transcript import Transcript

DOCS = Path(__file__).parents[1] / "docs"
PICTURE = DOCS / "find.svg"
ARGUMENTS = ["find", "-t", "OOMKilled"]
COLUMNS = 96
# Rich's own template loads a font from the web.
TEMPLATE = """<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg" xml:space="preserve">
<style>
.{unique_id}-matrix {{ font-family: 'DejaVu Sans Mono', Menlo, Consolas, monospace; font-size: {char_height}px; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})" class="{unique_id}-matrix">{matrix}</g>
</svg>
"""


def _transcripts():
    """Two agents' sessions, each with its title."""
    deploy = (
        Transcript("3d5f0c1e-6b7a-4c58-9e21-a40b7d6c8f13", "/home/dev/shop")
        .user("Checkout keeps restarting since the last deploy. Why?")
        .runs("kubectl describe pod checkout-7d9f", "Last State: Terminated\nReason: OOMKilled\nExit Code: 137")
        .calls("Edit", file_path="/home/dev/shop/cart/cache.go", old_string="NewCache(0)", new_string="NewCache(5000)")
        .gets("Updated.")
        .says("The pod was OOMKilled: the price cache had no limit. It now keeps 5,000 items.")
    )
    nightly = (
        Transcript("b82e94a7-15cd-4f06-8a3b-5c9e0d7f2a64", "/home/dev/reports")
        .user("Find out why the nightly export fails")
        .says("I'll look at the job first.")
        .user("Run it again with last night's data")
        .runs(
            "docker compose run export --date yesterday", "rows: 2,104,330\nexport exited 137 (OOMKilled)", error=True
        )
        .calls("Write", file_path="/home/dev/reports/export.py", content="for batch in batches(rows): write(batch)")
        .gets("Written.")
        .says("It loaded every row at once. It now writes in batches.")
    )
    return {"Checkout restarts after deploy": deploy, "Nightly export fails": nightly}


def draw():
    with TemporaryDirectory() as folder:
        variables = {"LLMHIST_HOME": f"{folder}/history", "HOME": folder, "TZ": "UTC", "LC_ALL": "C", "NO_COLOR": ""}
        variables["COLUMNS"] = str(COLUMNS)
        for number, (title, transcript) in enumerate(_transcripts().items()):
            path = transcript.line("custom-title", customTitle=title).save(Path(folder, f"{number}.jsonl"))
            assert run("import", path, env=variables).status == 0
        shown = on_terminal(*ARGUMENTS, columns=COLUMNS, env=variables).out
    # An age would change from day to day.
    shown = re.sub(r"(\d+(mo|[mhdwy]) ago|now)(?=\x1b)", "3d ago", shown)
    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    console.print(Text(f"$ llmhist {shlex.join(ARGUMENTS)}"))
    console.print(Text.from_ansi(shown.rstrip("\n")))
    return console.export_svg(title="", theme=MONOKAI, code_format=TEMPLATE, unique_id="find")


if __name__ == "__main__":
    PICTURE.write_text(draw(), encoding="utf-8")
