"""The README's picture, drawn from what the real program sends to a terminal: `python -m tests.picture`."""

import io
import shlex
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from tests.program import on_terminal

DOCS = Path(__file__).parents[1] / "docs"
PICTURE = DOCS / "find.svg"
ARGUMENTS = ["find", "-E", r"OOMKilled|1\d+ ms"]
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


def draw():
    with TemporaryDirectory() as home:
        shutil.copytree(DOCS / "demo", Path(home, "sessions"))
        variables = {"LLMHIST_HOME": home, "TZ": "UTC", "LC_ALL": "C", "NO_COLOR": "", "COLUMNS": str(COLUMNS)}
        shown = on_terminal(*ARGUMENTS, columns=COLUMNS, env=variables).out
    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    console.print(Text(f"$ llmhist {shlex.join(ARGUMENTS)}"))
    console.print(Text.from_ansi(shown.rstrip("\n")))
    return console.export_svg(title="", theme=MONOKAI, code_format=TEMPLATE, unique_id="find")


if __name__ == "__main__":
    PICTURE.write_text(draw(), encoding="utf-8")
