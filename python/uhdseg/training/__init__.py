"""Trains the fusion network on drawn scenes. Needs `uhdseg[train]`; run it as `python -m uhdseg.training`."""
