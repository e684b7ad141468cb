from . import classifiers, cobweb, dense, masks, matching, render

__all__ = ["classifiers", "cobweb", "dense", "masks", "matching", "render"]
