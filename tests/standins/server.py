"""The loopback HTTP server that every stand-in is built on, with faults that tests can inject.

A stand-in marks its methods with `route`; a test starts it with `with`:

    class Echo(StandIn):
        @route("POST", r"/echo/(\\w+)")
        def echo(self, request, name):
            return {name: request.json()}

    with Echo() as server:
        server.fail("POST", "/echo/.*", 503, times=2)

Paths are regular expressions that match the whole path, without its query; the method "*" matches
any. A fault applies to the next `times` matching requests (`math.inf` for all), and a request takes
one fault, the oldest that matches, as well as every matching hook.
"""

import contextlib
import json
import re
import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict[str, list[str]]
    headers: Message
    body: bytes = field(repr=False)

    def json(self):
        return json.loads(self.body)

    def matches(self, method, path):
        return re.fullmatch(path, self.path) if method in ("*", self.method) else None


@dataclass(frozen=True)
class Reply:
    """Bytes and text are sent as they are, None as nothing, and any other body as JSON."""

    body: object = None
    status: int = 200
    content_type: str = "application/json"

    def encode(self):
        if self.body is None or isinstance(self.body, bytes):
            return self.body or b""
        return (self.body if isinstance(self.body, str) else json.dumps(self.body)).encode()


@dataclass
class _Rule:
    method: str
    path: str
    times: float
    action: Callable

    def take(self, request):
        taken = self.times > 0 and bool(request.matches(self.method, self.path))
        self.times -= taken
        return taken


def route(method, path):
    """Mark a handler. It gets the request and the path's groups, and returns a body or `Reply`."""

    def mark(handler):
        handler.route = method, path
        return handler

    return mark


class StandIn:
    """A server on a free loopback port. Handlers run one at a time, holding `lock`."""

    def __init__(self):
        self.requests: list[Request] = []
        self.lock = threading.Condition()
        """A handler that must wait, as a long poll does, frees it by `lock.wait(seconds)`."""
        self._faults, self._before, self._after = [], [], []
        self._rules_lock = threading.Lock()
        self._released = threading.Event()
        self._crashes = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.standin = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.stop()
        # To a client, a bug in a handler looks like an outage, which it might ride out.
        if self._crashes:
            raise self._crashes[0]

    def stop(self):
        """Stop listening, so that connections are refused."""
        self._released.set()
        self._server.shutdown()
        self._server.server_close()

    def count(self, method="*", path=".*"):
        """How many matching requests have arrived, those that met a fault included."""
        return sum(bool(request.matches(method, path)) for request in list(self.requests))

    def fail(self, method, path, status, times=1, *, handled=False):
        """Answer with an error `status`; if `handled`, after the request has taken effect."""
        self._fault(method, path, times, handled, lambda: self.error(status))

    def lose_reply(self, method, path, times=1, *, handled=True):
        """Drop the connection without a reply, by default after the request has taken effect."""
        self._fault(method, path, times, handled, lambda: None)

    def hang(self, method, path, times=1, *, handled=False):
        """Keep the connection open and silent, until `heal` is called or the server stops."""

        def wait():
            self._released.wait()

        self._fault(method, path, times, handled, wait)

    def before(self, method, path, hook, times=1):
        """Call `hook(request)` when a request has arrived and has not yet taken effect."""
        self._before.append(_Rule(method, path, times, hook))

    def after(self, method, path, hook, times=1):
        """Call `hook(request)` when a request has taken effect and no reply has yet been sent."""
        self._after.append(_Rule(method, path, times, hook))

    def heal(self):
        """Forget every fault and hook, and drop the connections that hang."""
        self._faults, self._before, self._after = [], [], []
        released, self._released = self._released, threading.Event()
        released.set()

    def error(self, status, message=None):
        """An error reply. A stand-in overrides this with its service's own format."""
        return Reply({"error": message or HTTPStatus(status).phrase}, status)

    def handle(self, request):
        """The reply of the matching route. Override it for what all routes share, such as auth."""
        for name in dir(type(self)):
            pattern = getattr(getattr(type(self), name), "route", None)
            if pattern and (match := request.matches(*pattern)):
                reply = getattr(self, name)(request, *match.groups())
                return reply if isinstance(reply, Reply) else Reply(reply)
        return self.error(404, f"no route for {request.method} {request.path}")

    def _fault(self, method, path, times, handled, outcome):
        def action(request):
            if handled:
                self._apply(request)
            return outcome()

        self._faults.append(_Rule(method, path, times, action))

    def _serve(self, request):
        """The reply, or None to drop the connection."""
        with self._rules_lock:
            self.requests.append(request)
            fault = next((rule for rule in self._faults if rule.take(request)), None)
        try:
            self._call(self._before, request)
            return fault.action(request) if fault else self._apply(request)
        except Exception as crash:
            self._crashes.append(crash)
            return self.error(500, repr(crash))

    def _apply(self, request):
        with self.lock:
            reply = self.handle(request)
        self._call(self._after, request)
        return reply

    def _call(self, hooks, request):
        with self._rules_lock:
            due = [rule.action for rule in hooks if rule.take(request)]
        for hook in due:
            hook(request)


class _Handler(BaseHTTPRequestHandler):
    """One request a connection, so that a stopped server keeps none open."""

    disable_nagle_algorithm = True

    def _respond(self):
        # A client may be killed or give up at any moment.
        with contextlib.suppress(OSError):
            length = int(self.headers.get("Content-Length", 0))
            body, url = self.rfile.read(length), urlsplit(self.path)
            request = Request(
                self.command, unquote(url.path), parse_qs(url.query), self.headers, body
            )
            reply = self.server.standin._serve(request) if len(body) == length else None
            if reply is None:
                self.connection.shutdown(socket.SHUT_RDWR)
                return
            content = reply.encode()
            self.send_response(reply.status)
            self.send_header("Content-Type", reply.content_type)
            self.send_header("Content-Length", str(len(content)))
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _respond

    def log_message(self, *arguments):
        pass
