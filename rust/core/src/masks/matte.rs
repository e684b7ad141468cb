//! A soft matte whose edge does not flicker.
//!
//! Averaging the masks of neighbouring frames would leave ghosts of a moving object. Averaging their
//! signed distances to the outline moves the one edge instead: steady motion cancels, and jitter shrinks.

use multiversion::multiversion;

use super::{Masks, Run};
use crate::Error;

/// Distances are stored in this many steps to a pixel.
const STEPS: f32 = 32.0;

/// How the edge is drawn. All lengths are in pixels.
#[derive(Debug, Clone, Copy)]
pub struct Edge {
    /// The width of the ramp from clear to opaque.
    pub feather: f32,
    /// How far the edge is moved inward.
    pub choke: f32,
    /// The largest difference between frames that counts wholly as jitter. Twice as much counts as motion.
    pub jitter: f32,
}

/// A rectangle of the frame.
#[derive(Debug, Clone, Copy)]
pub struct Window {
    pub left: i32,
    pub top: i32,
    pub width: usize,
    pub height: usize,
}

/// The opacity of each pixel of the window in the middle one of three frames, for all objects together.
///
/// # Errors
/// [`Error::Invalid`] when the edge is too wide for the stored distances.
pub fn matte(frames: [Masks; 3], window: Window, edge: Edge) -> Result<Vec<u8>, Error> {
    let reach = edge.feather / 2.0 + edge.choke.abs() + 2.5 * edge.jitter + 1.0;
    if !(edge.feather >= 0.0 && edge.jitter > 0.0 && reach * STEPS < f32::from(i16::MAX)) {
        return Err(Error::Invalid(format!("{edge:?} cannot be drawn.")));
    }
    let stamps = [Stamp::new(reach, 0.5, 0.0), Stamp::new(reach, 0.0, 0.5)];
    let [before, now, after] = frames.map(|masks| signed_distances(masks, window, &stamps));
    Ok(blend(&before, &now, &after, edge))
}

#[multiversion(targets = "simd")]
fn blend(before: &[i16], now: &[i16], after: &[i16], edge: Edge) -> Vec<u8> {
    let slope = 1.0 / edge.feather.max(1.0 / STEPS);
    let per_jitter = 1.0 / edge.jitter;
    let mut opacities = vec![0; now.len()];
    for (((opacity, &before), &now), &after) in opacities.iter_mut().zip(before).zip(now).zip(after)
    {
        let distance = f32::from(now) / STEPS;
        let (back, ahead) = (
            f32::from(before) / STEPS - distance,
            f32::from(after) / STEPS - distance,
        );
        let trust = (2.0 - back.abs().max(ahead.abs()) * per_jitter).clamp(0.0, 1.0);
        let steady = distance + trust * (back + ahead) / 4.0;
        let ramp = ((steady - edge.choke) * slope + 0.5).clamp(0.0, 1.0);
        // Adding 2^23 leaves the rounded value in the lowest bits, which vectorises where a cast does not.
        *opacity = (255.0 * ramp * ramp * (3.0 - 2.0 * ramp) + 8_388_608.0).to_bits() as u8;
    }
    opacities
}

/// The distances of a square of pixels from the middle of the side that a pixel shares with the one before it.
struct Stamp {
    radius: i32,
    far: i16,
    distances: Vec<i16>,
}

impl Stamp {
    fn new(reach: f32, across: f32, down: f32) -> Self {
        let radius = reach.ceil() as i32;
        let distance =
            |x: i32, y: i32| ((x as f32 + across).hypot(y as f32 + down).min(reach) * STEPS) as i16;
        let distances =
            (-radius..radius).flat_map(|y| (-radius..radius).map(move |x| distance(x, y)));
        Self {
            radius,
            far: (reach * STEPS) as i16,
            distances: distances.collect(),
        }
    }
}

#[multiversion(targets = "simd")]
fn press(stamp: &Stamp, x: i32, y: i32, field: &mut [i16], window: Window) {
    let (left, top) = (
        x - stamp.radius - window.left,
        y - stamp.radius - window.top,
    );
    let side = 2 * stamp.radius;
    let (start, stop) = (left.max(0), (left + side).min(window.width as i32));
    if start >= stop {
        return;
    }
    for row in top.max(0)..(top + side).min(window.height as i32) {
        let target = &mut field[row as usize * window.width..][start as usize..stop as usize];
        let source = &stamp.distances[((row - top) * side + start - left) as usize..];
        for (nearest, &distance) in target.iter_mut().zip(source) {
            *nearest = distance.min(*nearest);
        }
    }
}

/// Positive inside, and capped at the stamps' reach. The frame's own border is no outline.
fn signed_distances(masks: Masks, window: Window, [upright, level]: &[Stamp; 2]) -> Vec<i16> {
    let runs = masks.renumber(&[1; 256]);
    let union = Masks {
        runs: &runs,
        ..masks
    };
    let mut field = vec![upright.far; window.width * window.height];
    for &[y, start, stop, _] in &runs {
        for x in [start, stop]
            .into_iter()
            .filter(|&x| 0 < x && x < masks.width as i32)
        {
            press(upright, x, y, &mut field, window);
        }
    }
    let lowered: Vec<Run> = runs
        .iter()
        .map(|&[y, start, stop, id]| [y + 1, start, stop, id])
        .collect();
    union.sweep(&lowered, |y, start, stop, [here, above]| {
        if here != above && 0 < y && y < masks.height as i32 {
            (start..stop).for_each(|x| press(level, x, y, &mut field, window));
        }
    });
    let mut inside = vec![0; field.len()];
    union.paint(&mut inside, window.left, window.top, window.width);
    for (distance, inside) in field.iter_mut().zip(inside) {
        *distance *= 2 * i16::from(inside) - 1;
    }
    field
}
