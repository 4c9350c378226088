"""One browser's page: which result and which row it shows, and when it looks again."""

import time
from typing import Any

import numpy as np
from bokeh.document import Document
from bokeh.layouts import column, row
from bokeh.models import Checkbox, Div, Select, Spinner

from ringfold._patterns import DONE, Patterns
from ringfold._plot.labels import printable
from ringfold._view import sampling
from ringfold._view.inputs import InputReader
from ringfold._view.panels import Panels, kind_of
from ringfold._view.shelf import Pace, Shelf, Watched
from ringfold._view.wording import describe_losses, describe_progress

_POLL_MS = 20
# A browser draws no faster than this without falling behind.
_CURVE_SECONDS = 0.1
_PICTURE_SECONDS = 1.0


def _text(name: str, **styles: str) -> Div:
    """Names from files must not become markup."""
    return Div(name=name, render_as_text=True, disable_math=True, styles=styles, align="end")


def _latest_row(result: Patterns) -> int:
    done = np.flatnonzero(result.frame_status == DONE)
    return int(done[-1]) if done.size else 0


def _suits_logarithm(result: Patterns) -> bool:
    curve = sampling.typical_curve(result)
    return bool(np.count_nonzero(curve <= 0) <= curve.size / 20)


class Page:
    def __init__(self, document: Document, shelf: Shelf, reader: InputReader) -> None:
        self._document, self._shelf, self._reader = document, shelf, reader
        self._watched: Watched | None = None
        self._panels: Panels | None = None
        self._kind: tuple[Any, ...] = ()
        # These are the versions of the result that the curve and the pictures show.
        self._curve_version = self._picture_version = 0
        self._curve_pace = Pace(_CURVE_SECONDS, 1 / 2)
        self._picture_pace = Pace(_PICTURE_SECONDS, 1 / 5, time.monotonic)
        # Widgets tell of the page's own changes too, which are no choice of the user's.
        self._is_updating = False

        self._scan = Select(name="scan", title="Result", width=260)
        self._output = Select(name="output", title="Output", width=130, visible=False)
        self._row = Spinner(name="row", title="Frame", low=0, value=0, step=1, width=110)
        self._follows = Checkbox(name="follow", label="Follow the latest", active=True, align="end")
        self._is_log = Checkbox(name="log", label="Logarithmic", active=True, align="end")
        self._progress = _text("progress", **{"font-size": "15px", "font-weight": "600"})
        self._losses = _text("losses", color="#c0182b", **{"font-size": "15px"})
        for widget in (self._scan, self._row):
            widget.on_change("value", lambda attr, old, new: self._chosen(stops_following=True))
        self._output.on_change("value", lambda attr, old, new: self._chosen())
        for box in (self._follows, self._is_log):
            box.on_change("active", lambda attr, old, new: self._chosen())
        widgets = self._scan, self._output, self._row, self._follows, self._is_log
        header = row(
            *widgets, self._progress, self._losses, sizing_mode="stretch_width", spacing=10
        )
        self._root = column(header, sizing_mode="stretch_both", margin=(4, 10))
        self._update(is_chosen=True)
        document.title = "ringfold view"
        document.add_root(self._root)
        document.add_periodic_callback(self._update, _POLL_MS)

    def _chosen(self, stops_following: bool = False) -> None:
        if self._is_updating:
            return
        if stops_following and self._follows.active:
            self._follows.active = False
        else:
            self._update(is_chosen=True)

    def _choose_row(self, number: int) -> None:
        result = self._result()
        if result is not None and 0 <= number < result.frame_status.size:
            self._row.value = number

    def _result(self) -> Patterns | None:
        result = self._watched.result if self._watched else None
        return result and result.outputs.get(self._output.value, result)

    def _update(self, is_chosen: bool = False) -> None:
        self._is_updating = True
        self._document.hold("combine")
        try:
            self._choose_result()
            self._draw(is_chosen)
        finally:
            self._document.unhold()
            self._is_updating = False

    def _choose_result(self) -> None:
        results = self._shelf.results()
        if not results:
            self._progress.text = "Waiting for the first result"
            return
        self._scan.options = list(reversed(results))
        if self._follows.active or not self._scan.value:
            self._scan.value = next(reversed(results))
        path = results.get(self._scan.value)
        if path is not None and (self._watched is None or self._watched.path != path):
            self._watched, self._curve_version, self._picture_version = Watched(path), 0, 0

    def _draw(self, is_chosen: bool) -> None:
        watched = self._watched
        if watched is None:
            return
        if is_chosen or self._curve_pace.is_due():
            watched.refresh()
        if is_chosen or watched.version != self._curve_version:
            self._curve_version = watched.version
            with self._curve_pace:
                self._draw_state(watched, is_chosen)
        result = self._result()
        if self._panels is None or result is None or result.frame_status.size == 0:
            return
        is_due = watched.version != self._picture_version and self._picture_pace.is_due()
        if is_chosen or is_due:
            self._picture_version = watched.version
            with self._picture_pace:
                self._panels.draw_rows(result)
        self._panels.poll()

    def _draw_state(self, watched: Watched, is_chosen: bool) -> None:
        outputs = list(watched.result.outputs) if watched.result else []
        self._output.update(options=[(o, printable(o)) for o in outputs], visible=bool(outputs))
        if outputs and self._output.value not in outputs:
            self._output.value = outputs[0]
        result = self._result()
        status = np.empty(0, np.uint8) if result is None else result.frame_status
        rate = watched.rows_per_second()
        self._progress.text = describe_progress(status, watched.is_partial, rate)
        self._losses.text = watched.trouble or describe_losses(status)
        if result is None or status.size == 0:
            # The plots of another result must not pass for this one's.
            self._root.children[-1].visible = self._panels is None
            return
        wanted = _latest_row(result) if self._follows.active else int(self._row.value or 0)
        number = min(max(wanted, 0), status.size - 1)
        self._row.value = number
        self._panels_for(result, number).draw_row(result, number, is_chosen)

    def _panels_for(self, result: Patterns, number: int) -> Panels:
        if self._panels is None:
            self._is_log.active = _suits_logarithm(result)
        kind = *kind_of(result), self._is_log.active
        if self._panels is None or kind != self._kind:
            self._kind, self._picture_version = kind, 0
            self._panels = Panels(result, number, kind[-1], self._reader, self._choose_row)
            self._root.children = [self._root.children[0], self._panels.root]
            self._picture_pace.make_due()
        self._panels.root.visible = True
        return self._panels
