"""The fake API with what a daemon meets over time: watches that end, and credentials that do."""

import threading
import time
from collections import deque

from lab.wait import wait_for

from .fake_api import FakeApi, failure

_END = object()


def kind_of(request):
    if request.method != "GET":
        return "write"
    if request.path != "/api/v1/pods":
        return "node"
    return "watch" if "watch" in request.query else "list"


class MoodyApi(FakeApi):
    """Each request also has `at`, a monotonic time, and `credential`: the token, or the
    organization of the client certificate."""

    def __init__(self, folder, node=None):
        self.accepted = None  # if set, the only credential that is not answered with 401
        self._caller = threading.local()
        self._injected = deque()
        self._newest_watch = None
        self._thawed = threading.Event()
        super().__init__(folder, node)
        self.routes += [(method, "/api/v1/(?:nodes/.+/status|namespaces/default/events.*)",
                         lambda _: (200, {})) for method in ("POST", "PATCH")]

        class Handler(self._server.RequestHandlerClass):
            def do_GET(self):
                subject = (self.connection.getpeercert() or {}).get("subject", ())
                self.server.api._caller.credential = (
                    dict(part[0] for part in subject).get("organizationName")
                    or self.headers.get("Authorization", "").removeprefix("Bearer "))
                super().do_GET()

            do_POST = do_PATCH = do_DELETE = do_GET

        self._server.RequestHandlerClass = Handler

    def close(self):
        self._thawed.set()
        super().close()

    def serve(self, request):
        request.at, request.credential = time.monotonic(), self._caller.credential
        if self.accepted is not None:
            request.authenticated = request.credential == self.accepted
        return super().serve(request)

    def seen(self, kind):
        return [request for request in self.requests if kind_of(request) == kind]

    def wait_for(self, kind, count=1):
        """Returns the request of that kind with that ordinal."""
        wait_for(f"{kind} number {count}", lambda: len(self.seen(kind)) >= count, 90)
        return self.seen(kind)[count - 1]

    # Faults

    def answer_once(self, kind, answer):
        answers = [answer]
        self.hooks.append(lambda request: kind_of(request) == kind and answers and answers.pop())

    def hang(self, *kinds):
        """Leaves those requests unanswered until recover()."""
        def block(request):
            if kind_of(request) in kinds and not self._thawed.is_set():
                self._thawed.wait()
                return failure(504, "Timeout")
        self.hooks.append(block)

    def recover(self):
        self.accepted = None
        self.hooks.clear()
        self._thawed.set()

    def end_watch(self, *last_events):
        """The open watch, or else the next, sends those events and ends."""
        with self._changed:
            self._injected.extend([*last_events, _END])
            self._changed.notify_all()

    def bookmark(self):
        """An event with a version later than any pod's, as when other nodes' pods change."""
        with self._changed:
            self._events.append(None)
            return {"type": "BOOKMARK",
                    "object": {"kind": "Pod", "metadata": {"resourceVersion": self._version()}}}

    def add_unseen(self, pod, phase):
        """A pod that only a list reports, as when the watch lags."""
        with self._changed:
            self.add(pod, phase)
            self._events[-1] = None
        return pod

    def _watch(self, sent):
        self._newest_watch = this = object()
        while not self._closed and self._newest_watch is this:
            with self._changed:
                events = [event for event in self._events[sent:] if event]
                sent = len(self._events)
                if self._injected:
                    events.append(self._injected.popleft())
                if not events:
                    self._changed.wait(0.5)
            for event in events:
                if event is _END:
                    return
                yield event
