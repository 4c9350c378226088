"""Drives the page of `ringfold view` in Debian's Chromium, for the benchmark and the tests."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from selenium import webdriver
from selenium.webdriver.common.actions.action_builder import ActionBuilder

T = TypeVar("T")

PATIENCE_SECONDS = 60
# The document also remembers the models that have left the page.
_MODEL = """[...Bokeh.documents[0].roots()[0].references()]
    .find((model) => model.name == arguments[0])"""


def has_chromium() -> bool:
    return all(map(shutil.which, ("chromium", "chromedriver")))


@contextmanager
def serving(program: Path, path: Path, *flags: str, **options: Any) -> Iterator[str]:
    """Gives the page's address."""
    command = [str(program), "view", os.fspath(path), "--no-browser", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as server:
        try:
            assert server.stdout is not None
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


class Browser:
    def __init__(self) -> None:
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium") or ""
        flags = ["--headless", "--no-sandbox", "--window-size=1440,1000", "--disable-gpu"]
        # No name but this machine's leads anywhere, as at a beamline without the internet.
        flags += ["--no-proxy-server", "--disable-background-networking"]
        flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"]
        for flag in flags:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        service = webdriver.ChromeService(shutil.which("chromedriver"))
        self.driver: Any = webdriver.Chrome(options, service)

    def close(self) -> None:
        self.driver.quit()

    def wait_until(self, condition: Callable[[], T]) -> T:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (value := condition()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"the page says {self.get('progress', 'text')}")
            time.sleep(0.01)
        return value

    def open(self, address: str) -> None:
        """Returns once the page has been drawn."""
        self.driver.get(address)
        drawn = "return window.Bokeh?.documents?.[0]?.is_idle ?? false"
        self.wait_until(lambda: self.driver.execute_script(drawn))

    def get(self, name: str, expression: str) -> Any:
        """Evaluates a member of the model with that name, or gives None if there is none."""
        return self.driver.execute_script(f"return {_MODEL}?.{expression}", name)

    def column(self, name: str, key: str) -> list[float | None]:
        """NaN becomes None. An image comes row after row."""
        data = f"{_MODEL}?.data[arguments[1]] ?? []"
        script = f"const own = {data}; return Array.from(own[0]?.length ? own[0] : own)"
        values: list[float | None] = self.driver.execute_script(script, f"{name} values", key)
        return values

    def set(self, name: str, member: str, value: Any) -> None:
        self.driver.execute_script(f"{_MODEL}.{member} = arguments[1]", name, value)

    def _place_of(self, name: str, x: float, y: float) -> list[int] | None:
        script = f"""
            const view = Bokeh.index.find_one({_MODEL});
            if (!view?.has_finished()) return null;
            const box = view.canvas_view.el.getBoundingClientRect();
            return [Math.round(box.left + view.frame.x_scale.compute(arguments[1])),
                    Math.round(box.top + view.frame.y_scale.compute(arguments[2]))]"""
        place: list[int] | None = self.driver.execute_script(script, name, x, y)
        return place

    def drag(self, name: str, start: tuple[float, float], end: tuple[float, float]) -> None:
        """Takes the plot's own coordinates. Without a movement, it is a click."""
        first = self.wait_until(lambda: self._place_of(name, *start)) or []
        last = self._place_of(name, *end) or []
        actions: Any = ActionBuilder(self.driver, duration=30)
        actions.pointer_action.move_to_location(*first).pointer_down()
        if first != last:
            middle = ((one + other) // 2 for one, other in zip(first, last, strict=True))
            actions.pointer_action.move_to_location(*middle).move_to_location(*last)
        actions.pointer_action.pointer_up()
        actions.perform()

    def complaints(self) -> list[str]:
        """Gives the warnings and errors since the last call."""
        entries = self.driver.get_log("browser")
        return [entry["message"] for entry in entries if entry["level"] in ("WARNING", "SEVERE")]
