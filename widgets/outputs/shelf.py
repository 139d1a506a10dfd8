"""A panel's cards, with the result or the message that each holds."""

from collections.abc import Collection

import ipywidgets

from xlmarkov.cells.results.result import Table
from xlmarkov.widgets.advice import Complaint
from xlmarkov.widgets.inputs.control import Control
from xlmarkov.widgets.inputs.grid import Grid
from xlmarkov.widgets.outputs.cards import Card
from xlmarkov.widgets.outputs.views import Answer, View

Failures = list[tuple[View | Answer, Complaint]]


class Shelf:
    def __init__(self) -> None:
        self.widget = ipywidgets.Box().add_class("xm-cards")
        self.cards: dict[str, Card] = {}
        self.results: dict[str, Table | float] = {}
        self.errors: dict[str, str] = {}

    def outdate(self) -> None:
        """The cards keep their pictures until new ones come, or `grey_pending` is called."""
        self.results, self.errors = {}, {}

    def show(self, view: View) -> None:
        self._card(view).show(view)
        self.results[view.title] = view.calls[0].value

    def _card(self, view: View) -> Card:
        if view.title not in self.cards:
            self.cards[view.title] = Card(view)
            self.widget.children = tuple(self.cards.values())
        return self.cards[view.title]

    def keep_only(self, titles: list[str]) -> None:
        gone = [card for title, card in self.cards.items() if title not in titles]
        self.cards = {title: self.cards[title] for title in titles}
        self.widget.children = tuple(self.cards.values())
        for card in gone:
            card.close()

    def complain(self, failures: Failures, controls: Collection[Control]) -> None:
        """Each message shows once: at its input if that is where to act, or else on one card."""
        owners = {control.input: control for control in controls}
        placed: dict[Control, Complaint] = {}
        said = set()
        for view, found in sorted(failures, key=lambda pair: isinstance(pair[0], Answer)):
            control = owners.get(found.about) if found.about else None
            if control and (found.place or not self.results or not isinstance(control, Grid)):
                placed.setdefault(control, found)  # Any other about it waits its turn.
                said.add(found.message)
            if isinstance(view, View):
                self.errors[view.title] = found.message
                self._card(view).grey("" if found.message in said else found.message)
                said.add(found.message)
        for control in controls:
            message, _, place = placed.get(control, Complaint(""))
            control.complain(message, place)

    def grey_pending(self) -> None:
        for title, card in self.cards.items():
            if title not in self.results and title not in self.errors:
                card.grey()
