"""The search box, which always has the focus and so takes every key."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.events import Key
from textual.widgets import Input

from llmhist.cli.browser.keys import KEYS


class SearchBox(Input):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key, f"app.{action}") for _, _, actions in KEYS for key, action in actions.items()
    ]

    def __init__(self) -> None:
        super().__init__(placeholder="Type to search", select_on_focus=False)
        self.cursor_blink = False

    async def on_key(self, event: Key) -> None:
        """Act on keys in their order. Textual queues bound keys apart from letters, so one can overtake another."""
        if active := self.screen.active_bindings.get(event.key):
            event.stop()
            await self.app.run_action(active.binding.action, active.node)
