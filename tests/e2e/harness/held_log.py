"""Holds a guard still in the middle of a prune, however fast the runtime removes."""

import fcntl
import os
import struct
import termios
import threading

from lab.wait import wait_for

CAPACITY = 4096
LONGEST_LINE = 1000


class HeldLog:
    """The guard logs each removal to a small pipe, and blocks once that is full."""

    def __init__(self, path):
        os.mkfifo(path)
        self.prefix = ("sh", "-c", 'exec "$@" 2>"$0"', path)
        self._pipe = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        self._capacity = fcntl.fcntl(self._pipe, fcntl.F_SETPIPE_SZ, CAPACITY)

    def _unread(self):
        return struct.unpack("i", fcntl.ioctl(self._pipe, termios.FIONREAD, bytes(4)))[0]

    def wait_until_full(self):
        wait_for("the prune to be under way",
                 lambda: self._unread() > self._capacity - LONGEST_LINE)

    def release(self):
        """Copies the log to the test's output from now on."""
        def drain():
            with open(self._pipe) as lines:
                for line in lines:
                    print(line, end="")
        os.set_blocking(self._pipe, True)
        threading.Thread(target=drain, daemon=True).start()
