"""Waiting for a daemon to get on with its work."""

from lab.wait import wait_for


def wait_for_cycles(runtime, count):
    """Until a fake runtime has been read that many more times, from start to end."""
    def reads():
        return sum(method == "ListPodSandbox" and not request.filter.ByteSize()
                   for method, request in runtime.calls)
    goal = reads() + count + 1
    wait_for(f"{count} cycles", lambda: reads() >= goal, 60)


def wait_for_call(runtime, method):
    """Until a fake runtime has had that call."""
    wait_for(method, lambda: any(each == method for each, _ in runtime.calls), 60)


def wait_until_removed(runtime, ids):
    wait_for("the removals", lambda: not runtime.ids() & set(ids), 90)


def wait_for_log(daemon, text):
    wait_for(f"{text!r} in the log", lambda: text in daemon.log(), 60)
