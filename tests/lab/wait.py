"""Waiting for a condition, in place of sleeping for a guessed time."""

import time
from typing import Callable, Optional, TypeVar

T = TypeVar("T")


def wait_for(what: str, probe: Callable[[], Optional[T]], timeout: float = 120) -> T:
    """Returns the probe's first true value. The timeout only bounds a failing test."""
    deadline = time.monotonic() + timeout
    pause = 0.02
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up after {timeout} s waiting for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.5)
    return value
