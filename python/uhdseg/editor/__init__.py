"""The page on which a person labels, tracks, corrects and exports, and the local server behind it."""

from uhdseg.editor.server import serve
from uhdseg.editor.session import Session

__all__ = ["Session", "serve"]
