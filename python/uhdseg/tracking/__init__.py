"""Engines that carry labels from frame to frame."""
