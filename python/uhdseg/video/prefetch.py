"""Runs a generator a bounded distance ahead of its consumer."""

from collections import deque
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from uhdseg import threads

Item = TypeVar("Item")


def prefetch(items: Generator[Item], ahead: int) -> Generator[Item]:
    """The same items and errors, in order, made on another thread if the budget allows one. No item may be None."""
    if threads.budget() == 1:
        yield from items
        return
    worker = ThreadPoolExecutor(1, "uhdseg-decode")
    try:
        coming = deque(worker.submit(next, items, None) for _ in range(ahead))
        while (item := coming.popleft().result()) is not None:
            coming.append(worker.submit(next, items, None))
            yield item
    finally:
        worker.shutdown(cancel_futures=True)
        items.close()
