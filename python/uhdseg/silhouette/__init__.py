"""One object's shape on a small canvas: cues, the network that fuses them, and the outline at full size."""
