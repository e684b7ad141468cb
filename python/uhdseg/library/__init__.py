"""A video library: near-duplicate groups, a concept hierarchy and novelty re-ranking."""
