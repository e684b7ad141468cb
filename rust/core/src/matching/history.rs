//! Where the tracks were seen in the latest frames.

use std::collections::VecDeque;

use super::{Point, Track};

/// Kept frame by frame, so that a step writes one stretch of memory however many tracks there are.
#[derive(Debug, Clone, Default)]
pub struct History {
    /// Oldest first, each in ascending order of track id.
    frames: VecDeque<Vec<(i64, Point)>>,
}

impl History {
    /// Adds the present frame, and keeps the latest `length`.
    pub fn record(&mut self, tracks: &[Track], length: usize) {
        if length == 0 {
            return;
        }
        let oldest = (self.frames.len() >= length).then(|| self.frames.pop_front());
        let mut frame = oldest.flatten().unwrap_or_default();
        frame.clear();
        frame.extend(tracks.iter().map(|track| match track.misses {
            0 => (track.id, track.position),
            _ => (track.id, [f32::NAN; 2]),
        }));
        self.frames.push_back(frame);
    }

    /// For each track, one position a frame up to the present one; NaN where it was missed.
    pub fn of(&self, tracks: &[Track]) -> Vec<Vec<Point>> {
        let mut paths = vec![Vec::new(); tracks.len()];
        for frame in &self.frames {
            let mut entries = frame.iter();
            // Tracks that a frame lacks started later, so they come last.
            for (track, path) in tracks.iter().zip(&mut paths) {
                let entry = entries.find(|(id, _)| *id == track.id);
                path.extend(entry.map(|&(_, position)| position));
            }
        }
        paths
    }
}
