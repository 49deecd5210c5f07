"""Go back into a conversation, for `resume` and `browse`."""

import re
import shlex

from llmhist import Resumption
from llmhist.cli import output, status
from llmhist.cli.handing_over import hand_over


def go_back(resumption: Resumption, *, only_print: bool = False) -> int:
    """Start the agent, or print its command or the web chat's address."""
    if resumption.address:
        if resumption.address.startswith("/"):
            output.note(f"open this path on your {resumption.tool} server")
        output.write_text(f"{resumption.address}\n")
    elif only_print:
        # With ./ before it, a folder's name is no option to cd.
        folder = resumption.folder and re.sub("^-", "./-", resumption.folder)
        output.write_text(f"{f'cd {shlex.quote(folder)} && ' if folder else ''}{shlex.join(resumption.command)}\n")
    else:
        return hand_over(resumption.check(), resumption.command, resumption.folder)
    return status.OK
