"""Serving the playground's pages to this machine alone."""

import asyncio
import errno
import importlib.util
import logging
import socket
import threading
import webbrowser
from contextlib import suppress

from minigrad.core.threads import limited_to
from minigrad.guards.arguments import UsageError

PORT, _LOOPBACK = 5006, "127.0.0.1"


def serve(port: int = PORT, browser: bool = True) -> None:
    """What `minigrad play` does. It runs until Ctrl-C. Port 0 takes any that is free."""
    if not 0 <= port <= 65535:
        raise UsageError(f"the port must be from 0 to 65535, not {port}")
    if not importlib.util.find_spec("bokeh"):
        raise UsageError(
            'the playground needs Bokeh: run `pip install bokeh`, or `pip install ".[play]"` in a clone'
        )
    for name in ("tornado.access", "bokeh.server.views.ws"):  # they warn of wrong addresses and closed tabs
        logging.getLogger(name).setLevel(logging.ERROR)
    with limited_to(1), suppress(KeyboardInterrupt):  # the networks are small, and the browser needs a core
        asyncio.run(_serve(port, browser))


async def _serve(port: int, browser: bool) -> None:
    from bokeh.server.server import BaseServer
    from bokeh.server.tornado import BokehTornado
    from bokeh.settings import settings
    from tornado.httpserver import HTTPServer
    from tornado.ioloop import IOLoop
    from tornado.netutil import bind_sockets

    from minigrad.play.anatomy_page import AnatomyPage
    from minigrad.play.race_page import RacePage

    try:
        sockets = bind_sockets(port, _LOOPBACK)
    except OSError as error:
        why = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({error.strerror})"
        raise UsageError(f"port {port} {why}; pass another with --port") from error
    sockets[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # a picture is many small messages
    port = sockets[0].getsockname()[1]
    settings.resources = "server"  # and never Bokeh's own host, whatever the environment says

    pages = BokehTornado(
        {"/": RacePage, "/shape": AnatomyPage},
        extra_websocket_origins=[f"{_LOOPBACK}:{port}", f"localhost:{port}"],  # no other site's page
        check_unused_sessions_milliseconds=5000,
    )
    listener = HTTPServer(pages)
    listener.add_sockets(sockets)
    BaseServer(IOLoop.current(), pages, listener).start()

    address = f"http://{_LOOPBACK}:{port}/"
    print(f"The playground is at {address} until you press Ctrl-C.", flush=True)
    if browser:  # some browsers return only when they close
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    await asyncio.Event().wait()
