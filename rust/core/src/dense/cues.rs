//! The evidence that the network fuses. The shipped weights depend on every channel's order and scale.
//!
//! | Channels | Meaning |
//! | --- | --- |
//! | 0-2 | Y, U, V |
//! | 3-6 | the previous mask moved by the flow, as it was, and moved with the background; the slow average |
//! | 7, 8 | the masks of the labelled and the recent view, moved by the flow to each |
//! | 9-12 | log-ratios of colour in the labelled frame, in recent frames and nearby; and of motion |
//! | 13-16 | speed against the background, its x and y, and its running average |
//! | 17-20 | colour errors of the flow, of the background's motion and of the flow to each view |
//! | 21, 22 | colour error of the plate, and how well the plate is known |
//! | 23, 24 | outside the frame; other objects |
//! | 25-27 | marks |
//! | 28-30 | the previous mask moved by the body's affine motion; that motion's colour error, and the flow's distance from it |
//! | 31 | the change of brightness along the flow |

use multiversion::multiversion;
use wide::f32x4;

use super::canvas::{Affine, Canvas, Pixel, apply, blend, split};
use super::colours::{Count, GLOBAL_BINS, global_bin, local_bin, log_ratio, spill};
use super::flow::{Flow, Pyramid, STILL, flow};
use super::motion::{fit_affine, pairs};

pub const SIDE: usize = 128;
pub const CHANNELS: usize = 32;

/// Every canvas has the side [`SIDE`].
pub struct Evidence<'a> {
    /// This frame; the fourth channel is 1 inside it.
    pub now: Canvas<'a>,
    /// The previous frame around where the object was; the fourth channel is the other objects' mask.
    pub before: Canvas<'a>,
    /// The previous mask, a slow average of masks, and an average of motion against the background (x, y).
    pub history: Canvas<'a>,
    /// The background as last seen, also behind the object; the fourth channel says how well it is known.
    pub plate: Canvas<'a>,
    /// The labelled frame and a recent one, each with its mask.
    pub views: [Canvas<'a>; 2],
    /// Keypoint votes or a prompt's points; the kind of look, with a prompt's box; whether the label was rough.
    pub marks: Canvas<'a>,
    /// Colour histograms of the labelled frame and of recent frames.
    pub colours: [&'a [Count]; 2],
    /// From `before` to `history` and `plate`.
    pub to_history: Affine,
    /// A first estimate of the background's motion, from `now` to `before`.
    pub background: Affine,
}

/// `history` and `plate`, moved onto `now`.
pub struct Carried {
    pub history: Vec<Pixel>,
    pub plate: Vec<Pixel>,
}

#[inline(always)]
fn length([x, y]: [f32; 2]) -> f32 {
    (x * x + y * y).sqrt()
}

/// The root of the colour distance from `pixel` to each of four others. Chroma varies less, so it counts double.
#[inline(always)]
fn mismatches(pixel: Pixel, others: [Pixel; 4]) -> [f32; 4] {
    let [y, u, v, _] =
        f32x4::transpose(others.map(|other| (f32x4::from(other) - f32x4::from(pixel)).abs()));
    (y + 2.0 * (u + v)).sqrt().to_array()
}

#[inline(always)]
fn squash(values: [f32; 4]) -> [f32; 4] {
    let values = f32x4::from(values);
    (3.0 * values / (values.abs() + 2.0)).to_array()
}

impl Evidence<'_> {
    /// The value of `history` or `plate` at a place on `before`.
    #[inline(always)]
    fn remembered(&self, layers: Canvas, [x, y]: [f32; 2]) -> Pixel {
        let at = apply(&self.to_history, x, y);
        let layers = sized(layers);
        if layers.contains(at) {
            layers.at(at)
        } else {
            [0.0; 4]
        }
    }
}

/// Lets the compiler know the side.
#[inline(always)]
fn sized(canvas: Canvas) -> Canvas {
    Canvas {
        pixels: &canvas.pixels[..SIDE * SIDE],
        side: SIDE,
    }
}

/// Each pixel's motion against the background, and the history that it brings along.
struct Moved {
    own_motion: Vec<[f32; 2]>,
    history: Vec<Pixel>,
    /// The inverse of the object's mean speed, now and on average: slow and fast objects should look alike.
    per_speed: f32,
    per_drift: f32,
}

impl Moved {
    #[inline(always)]
    fn new(evidence: &Evidence, to_before: &Flow, background: &Affine) -> Self {
        let (mut history, mut own_motion) =
            (vec![[0.0; 4]; SIDE * SIDE], vec![[0.0; 2]; SIDE * SIDE]);
        let (mut area, mut speeds, mut drifts) = (1.0, 0.0, 0.0);
        for (index, (history, own)) in history.iter_mut().zip(&mut own_motion).enumerate() {
            let (x, y) = ((index % SIDE) as f32, (index / SIDE) as f32);
            let shift = to_before.at(index % SIDE, index / SIDE);
            let (was, with_background) = ([x + shift[0], y + shift[1]], apply(background, x, y));
            *own = [was[0] - with_background[0], was[1] - with_background[1]];
            let [mask, slow, drift_x, drift_y] = evidence.remembered(evidence.history, was);
            let drift = [0.7 * drift_x + 0.3 * own[0], 0.7 * drift_y + 0.3 * own[1]];
            (area, speeds, drifts) = (
                area + mask,
                speeds + mask * length(*own),
                drifts + mask * length(drift),
            );
            *history = [mask, slow, drift[0], drift[1]];
        }
        Self {
            own_motion,
            history,
            per_speed: 1.0 / (speeds / area + 0.25),
            per_drift: 1.0 / (drifts / area + 0.1),
        }
    }

    /// For each pixel, how much more common its motion is on the object than off it.
    #[inline(always)]
    fn ratios(&self, now: Canvas) -> Vec<f32> {
        let level = |value: f32| split(4.0 * value * self.per_speed + 8.5, 15.0).0;
        let bins: Vec<_> = self
            .own_motion
            .iter()
            .map(|&[x, y]| (level(x) * 16 + level(y)) as u8)
            .collect();
        let mut counts = [[0.0; 2]; 256];
        for ((&bin, [mask, ..]), pixel) in bins.iter().zip(&self.history).zip(now.pixels) {
            let count = &mut counts[usize::from(bin)];
            *count = [
                count[0] + mask * pixel[3],
                count[1] + (1.0 - mask) * pixel[3],
            ];
        }
        spill(&mut counts, 16, 1);
        spill(&mut counts, 16, 16);
        let ratios = counts.map(log_ratio);
        bins.iter().map(|&bin| ratios[usize::from(bin)]).collect()
    }
}

/// Fills `channels`, which has [`CHANNELS`] values for each pixel.
#[multiversion(targets("x86_64+avx+avx2+fma"))]
pub fn gather(evidence: &Evidence, channels: &mut [[f32; CHANNELS]]) -> Carried {
    let (now, before, views) = (
        sized(evidence.now),
        sized(evidence.before),
        evidence.views.map(sized),
    );
    let pyramid = Pyramid::new(now);
    let to_before = flow(&pyramid, &Pyramid::new(before), &evidence.background, 0);
    let to_views = views.map(|view| flow(&pyramid, &Pyramid::new(view), &STILL, 1));
    let is_background =
        |(from, to)| now.at(from)[3] > 0.9 && evidence.remembered(evidence.history, to)[0] < 0.1;
    let background = fit_affine(
        &pairs(&to_before, SIDE, 6, is_background),
        SIDE,
        &evidence.background,
    );
    let is_object =
        |(from, to)| now.at(from)[3] > 0.9 && evidence.remembered(evidence.history, to)[0] > 0.7;
    let body = fit_affine(&pairs(&to_before, SIDE, 4, is_object), SIDE, &STILL);
    let moved = Moved::new(evidence, &to_before, &background);
    let motion_ratios = moved.ratios(now);
    let ratios = |counts: &[Count]| {
        counts
            .iter()
            .map(|&count| log_ratio(count))
            .collect::<Vec<_>>()
    };
    let (first_colours, recent_colours) = (
        ratios(&evidence.colours[0][..GLOBAL_BINS]),
        ratios(evidence.colours[1]),
    );

    // Several short passes over each row run faster than one long one, since more of their loads overlap.
    let mut plate = vec![[0.0; 4]; SIDE * SIDE];
    for (row, (channels, plate)) in channels
        .chunks_exact_mut(SIDE)
        .zip(plate.chunks_exact_mut(SIDE))
        .enumerate()
    {
        let (y, span) = (row as f32, row * SIDE..(row + 1) * SIDE);
        let (pixels, marks) = (
            &now.pixels[span.clone()],
            &evidence.marks.pixels[span.clone()],
        );
        let (own_motion, history) = (
            &moved.own_motion[span.clone()],
            &moved.history[span.clone()],
        );
        let mut others = [[[0.0; 4]; 4]; SIDE];
        for (column, others) in others.iter_mut().enumerate() {
            let ([x, y], own) = (apply(&background, column as f32, y), own_motion[column]);
            (others[0], others[1]) = (before.at([x + own[0], y + own[1]]), before.at([x, y]));
        }
        for (slot, (view, flow)) in (2..).zip(views.iter().zip(&to_views)) {
            for (column, others) in others.iter_mut().enumerate() {
                let shift = flow.at(column / 2, row / 2);
                others[slot] = view.at([column as f32 + 2.0 * shift[0], y + 2.0 * shift[1]]);
            }
        }
        for (column, (out, behind)) in channels.iter_mut().zip(&mut *plate).enumerate() {
            let with_background = apply(&background, column as f32, y);
            *behind = evidence.remembered(evidence.plate, with_background);
            out[4] = evidence.remembered(evidence.history, [column as f32, y])[0];
            out[5] = evidence.remembered(evidence.history, with_background)[0];
        }
        let mut with_body = [[0.0; 4]; SIDE];
        for (column, (out, with_body)) in channels.iter_mut().zip(&mut with_body).enumerate() {
            let ([x, y], flowed) = (apply(&body, column as f32, y), to_before.at(column, row));
            let apart = length([column as f32 + flowed[0] - x, row as f32 + flowed[1] - y]);
            *with_body = before.at([x, y]);
            out[28] = evidence.remembered(evidence.history, [x, y])[0];
            out[30] = 3.0 * apart / (apart + 2.0);
        }
        for (column, (out, &pixel)) in channels.iter_mut().zip(pixels).enumerate() {
            let bin = global_bin(pixel);
            out[..3].copy_from_slice(&[pixel[0], 2.0 * pixel[1], 2.0 * pixel[2]]);
            (out[9], out[10]) = (first_colours[bin], recent_colours[bin]);
            out[11] = recent_colours[GLOBAL_BINS + local_bin(bin, column, row, SIDE)];
        }
        for (column, (out, others)) in channels.iter_mut().zip(others).enumerate() {
            let (pixel, own, behind) = (pixels[column], own_motion[column], plate[column]);
            let ([mask, slow, drift_x, drift_y], [followed, _, first, recent]) =
                (history[column], others);
            (out[3], out[6], out[7], out[8]) = (mask, slow, first[3], recent[3]);
            out[12] = motion_ratios[span.start + column];
            let drift = length([drift_x, drift_y]) * moved.per_drift;
            out[13..17].copy_from_slice(&squash([
                length(own),
                own[0] * moved.per_speed,
                own[1] * moved.per_speed,
                drift,
            ]));
            out[17..21].copy_from_slice(&mismatches(pixel, others));
            let [of_plate, of_body, ..] =
                mismatches(pixel, [behind, with_body[column], pixel, pixel]);
            (out[21], out[29]) = ((of_plate - 0.45) * 2.0 * behind[3], of_body);
            (out[22], out[23], out[24]) = (behind[3], 1.0 - pixel[3], followed[3]);
            out[25..28].copy_from_slice(&marks[column][..3]);
            let change = pixel[0] - followed[0];
            out[31] = 2.0 * change / (change.abs() + 0.5);
        }
    }
    Carried {
        history: moved.history,
        plate,
    }
}

/// Takes a frame's mask into the `history` and `plate` that [`gather`] moved onto it.
pub fn remember(now: &[Pixel], mask: &[f32], history: &mut [Pixel], plate: &mut [Pixel]) {
    for (((pixel, &share), history), plate) in now.iter().zip(mask).zip(history).zip(plate) {
        (history[0], history[1]) = (share, 0.8 * history[1] + 0.2 * share);
        let visible = pixel[3] * (1.0 - 4.0 * share).max(0.0);
        // What is hidden fades, since it is only carried along by the background's estimated motion.
        let known = 0.95 * plate[3];
        *plate = blend(
            *plate,
            *pixel,
            visible / (visible + known * (1.0 - 0.5 * visible) + 1e-6),
        );
        plate[3] = known.max(visible);
    }
}
