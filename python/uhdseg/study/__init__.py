"""The experiment of Kerul'-Kmec, Pulc and Holeňa (2018), on any labelled clips. It needs `uhdseg[study]`."""

from uhdseg.study.run import check_output, draw_likenesses, study_clips, study_wins

__all__ = ["check_output", "draw_likenesses", "study_clips", "study_wins"]
