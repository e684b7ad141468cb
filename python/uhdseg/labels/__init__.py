"""Label files and arrays of every supported kind, read as `Label`s."""

from uhdseg.labels.reading import label_from_array, read_labels, split_frame

__all__ = ["label_from_array", "read_labels", "split_frame"]
