//! Follows keypoints from frame to frame: equations 13 to 16 of Kerul'-Kmec, Pulc and Holeňa (2018).

mod grid;
mod history;
mod pairing;
#[cfg(test)]
mod tests;
mod tracker;

pub use tracker::{Observation, Rules, Track, Tracker};

/// `[x, y]` in pixels.
pub type Point = [f32; 2];

#[inline(always)]
fn squared_distance(a: Point, b: Point) -> f32 {
    (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2)
}
