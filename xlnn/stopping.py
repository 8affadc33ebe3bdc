"""Tidying up when the process is told to stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def tidying_up() -> Iterator[None]:
    """On SIGTERM or SIGHUP, runs the block's clean-up (`finally`, `with`) before the signal ends the process."""
    received: list[int] = []

    def unwind(number: int, _: object) -> None:
        received.append(number)
        raise SystemExit(128 + number)

    # Only the main thread may set a handler, and one that the calling program has set is left alone.
    is_main = threading.current_thread() is threading.main_thread()
    handled = [number for number in SIGNALS if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in handled:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
