"""Serves the page on loopback, to itself alone."""

import asyncio
import logging
import threading
import webbrowser
from collections.abc import Callable
from typing import Any

from bokeh.application import Application
from bokeh.application.handlers.function import FunctionHandler
from bokeh.document import Document
from bokeh.resources import Resources
from bokeh.server.tornado import BokehTornado
from bokeh.server.views.static_handler import StaticHandler
from tornado.httpserver import HTTPServer
from tornado.httputil import HTTPServerRequest
from tornado.ioloop import IOLoop
from tornado.netutil import bind_sockets
from tornado.web import ErrorHandler

from ringfold._errors import Error
from ringfold._view.inputs import InputReader
from ringfold._view.page import Page
from ringfold._view.shelf import Shelf

_LOOPBACK = "127.0.0.1"


class _OwnOriginOnly(BokehTornado):  # type: ignore[misc]
    def __init__(self, application: Application, port: int) -> None:
        self._hosts = [f"{_LOOPBACK}:{port}", f"localhost:{port}"]
        super().__init__({"/": application}, extra_websocket_origins=self._hosts)

    def find_handler(self, request: HTTPServerRequest, **more: Any) -> Any:
        """Another site could have its own name lead here, or load the page as a script."""
        origins = [None, *(f"http://{host}" for host in self._hosts)]
        if (
            request.host in self._hosts
            and request.headers.get("Origin") in origins
            and request.headers.get("Sec-Fetch-Site") in (None, "none", "same-origin")
        ):
            return super().find_handler(request, **more)
        return self.get_handler_delegate(request, ErrorHandler, {"status_code": 403})

    def resources(self, absolute_url: Any = None) -> Resources:
        """They come from this server, whatever Bokeh's settings say, and have no typesetter."""
        return Resources(
            mode="server",
            root_url="/",
            path_versioner=StaticHandler.append_version,
            components=["bokeh", "bokeh-widgets"],
            log_level="warn",
        )


async def _serve(
    shelf: Shelf, port: int, opens_browser: bool, on_start: Callable[[], object]
) -> None:
    try:
        sockets = bind_sockets(port, _LOOPBACK)
    except OSError as error:
        raise Error(f"cannot listen on port {port}: {error.strerror}; leave --port out") from None
    port = sockets[0].getsockname()[1]
    with InputReader() as reader:

        def make_page(document: Document) -> None:
            Page(document, shelf, reader)

        application = _OwnOriginOnly(Application(FunctionHandler(make_page)), port)
        application.initialize(IOLoop.current())
        HTTPServer(application).add_sockets(sockets)
        application.start()
        address = f"http://{_LOOPBACK}:{port}/"
        if opens_browser:
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        # Bokeh's first page takes a second longer than the next, which need not be the user's.
        make_page(Document())
        on_start()
        print(address, flush=True)
        await asyncio.Event().wait()


def serve(shelf: Shelf, port: int, opens_browser: bool, on_start: Callable[[], object]) -> None:
    """Goes on until it is interrupted. `on_start` concerns this process, and not the browser."""
    logging.getLogger("tornado.access").setLevel(logging.ERROR)
    asyncio.run(_serve(shelf, port, opens_browser, on_start))
