"""The result folder: `Result` reads one, and `store.Store` writes one."""

from uhdseg.results.result import Result
from uhdseg.results.review import Check
from uhdseg.results.rows import ObjectRow

__all__ = ["Check", "ObjectRow", "Result"]
