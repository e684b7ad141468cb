//! Dense optical flow by inverse search of patches (after Kroeger et al., 2016), sized for canvases.

use multiversion::multiversion;

use super::canvas::{Affine, Canvas, apply, split};

const PATCH: usize = 8;
const STRIDE: usize = 4;
const MARGIN: usize = 8;
/// Keeps patches without texture where their neighbours put them.
const DAMPING: f32 = 0.004;

type Patch = [[f32; PATCH]; PATCH];
pub type Vector = [f32; 2];

/// Brightness with a repeated border, so that patches need no edge cases.
struct Level {
    side: usize,
    values: Vec<f32>,
}

impl Level {
    #[inline(always)]
    fn new(side: usize, value: impl Fn(usize, usize) -> f32) -> Self {
        let pitch = side + 2 * MARGIN;
        let mut values = vec![0.0; pitch * pitch];
        for (y, row) in values.chunks_exact_mut(pitch).enumerate() {
            let y = y.saturating_sub(MARGIN).min(side - 1);
            for (x, slot) in row[MARGIN..][..side].iter_mut().enumerate() {
                *slot = value(x, y);
            }
            let (first, last) = (row[MARGIN], row[MARGIN + side - 1]);
            row[..MARGIN].fill(first);
            row[MARGIN + side..].fill(last);
        }
        Self { side, values }
    }

    #[inline(always)]
    fn pitch(&self) -> usize {
        self.side + 2 * MARGIN
    }

    /// The patch with this corner, counted from the corner of the margin.
    #[inline(always)]
    fn patch(&self, left: usize, top: usize) -> Patch {
        let mut patch = [[0.0; PATCH]; PATCH];
        for (y, row) in patch.iter_mut().enumerate() {
            row.copy_from_slice(&self.values[(top + y) * self.pitch() + left..][..PATCH]);
        }
        patch
    }

    /// The patch at `corner + shift`, less `template`.
    #[inline(always)]
    fn residual(&self, template: &Patch, corner: [usize; 2], shift: Vector) -> Patch {
        let (pitch, last) = (self.pitch(), (self.pitch() - PATCH - 1) as f32);
        let (left, across) = split((corner[0] + MARGIN) as f32 + shift[0], last);
        let (top, down) = split((corner[1] + MARGIN) as f32 + shift[1], last);
        let area = &self.values[top * pitch + left..][..PATCH * pitch + PATCH + 1];
        let row = |y: usize| -> [f32; PATCH] {
            let values = &area[y * pitch..][..=PATCH];
            std::array::from_fn(|x| values[x] + across * (values[x + 1] - values[x]))
        };
        let (mut residual, mut upper) = (*template, row(0));
        for (y, out) in residual.iter_mut().enumerate() {
            let lower = row(y + 1);
            for x in 0..PATCH {
                out[x] = upper[x] + down * (lower[x] - upper[x]) - out[x];
            }
            upper = lower;
        }
        residual
    }
}

/// A canvas's brightness and its halvings, down to about 16 pixels. The side must be a multiple of 32.
pub struct Pyramid(Vec<Level>);

impl Pyramid {
    pub fn new(canvas: Canvas) -> Self {
        let mut levels = vec![Level::new(canvas.side, |x, y| {
            canvas.pixels[y * canvas.side + x][0]
        })];
        while let Some(fine) = levels
            .last()
            .filter(|level| level.side >= 24 && level.side % 8 == 0)
        {
            let pitch = fine.pitch();
            levels.push(Level::new(fine.side / 2, |x, y| {
                let square = &fine.values[(2 * y + MARGIN) * pitch + 2 * x + MARGIN..][..pitch + 2];
                (square[0] + square[1] + square[pitch] + square[pitch + 1]) / 4.0
            }));
        }
        Self(levels)
    }
}

#[inline(always)]
fn inner(a: &Patch, b: &Patch) -> f32 {
    let mut lanes = [0.0; PATCH];
    for y in 0..PATCH {
        for x in 0..PATCH {
            lanes[x] += a[y][x] * b[y][x];
        }
    }
    // `black_box` keeps the compiler from unrolling the lanes into scalars.
    let lanes = std::hint::black_box(lanes);
    ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6]))
        + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]))
}

#[inline(always)]
fn mean(patch: &Patch) -> f32 {
    inner(patch, &[[1.0; PATCH]; PATCH]) / (PATCH * PATCH) as f32
}

/// Squared error that mostly forgives a change of brightness.
#[inline(always)]
fn cost(residual: &Patch) -> f32 {
    inner(residual, residual) - 0.9 * (PATCH * PATCH) as f32 * mean(residual).powi(2)
}

/// The best of the candidates, improved by Gauss-Newton steps; `None` if `settled` is better than them all.
#[inline(always)]
fn search(
    from: &Level,
    to: &Level,
    corner: [usize; 2],
    settled: Option<(Vector, f32)>,
    candidates: &[Vector],
) -> (Vector, f32) {
    let (left, top) = (corner[0] + MARGIN, corner[1] + MARGIN);
    let template = from.patch(left, top);
    let (mut best, mut least) = settled.unwrap_or(([f32::MAX; 2], f32::MAX));
    let mut best_residual = None;
    for &shift in candidates {
        if (shift[0] - best[0]).abs() + (shift[1] - best[1]).abs() > 0.4 {
            let residual = to.residual(&template, corner, shift);
            let found = cost(&residual);
            if found * 1.03 + 0.002 < least {
                (best, least, best_residual) = (shift, found, Some(residual));
            }
        }
    }
    let Some(mut residual) = best_residual else {
        return (best, least);
    };
    let gradient = |mut ahead: Patch, behind: Patch| {
        for (a, b) in ahead
            .as_flattened_mut()
            .iter_mut()
            .zip(behind.as_flattened())
        {
            *a = (*a - b) / 2.0;
        }
        let offset = 0.7 * mean(&ahead);
        ahead
            .as_flattened_mut()
            .iter_mut()
            .for_each(|value| *value -= offset);
        ahead
    };
    let gx = gradient(from.patch(left + 1, top), from.patch(left - 1, top));
    let gy = gradient(from.patch(left, top + 1), from.patch(left, top - 1));
    let (xx, xy, yy) = (inner(&gx, &gx), inner(&gx, &gy), inner(&gy, &gy));
    let damping = DAMPING + 0.02 * (xx + yy) + 0.1 * least;
    let (xx, yy) = (xx + damping, yy + damping);
    let inverse = 1.0 / (xx * yy - xy * xy);
    for _ in 0..4 {
        let (bx, by) = (inner(&gx, &residual), inner(&gy, &residual));
        let step = [(yy * bx - xy * by) * inverse, (xx * by - xy * bx) * inverse];
        let shift = [best[0] - step[0], best[1] - step[1]];
        if step[0].abs() + step[1].abs() < 0.08 {
            return (shift, least);
        }
        residual = to.residual(&template, corner, shift);
        let found = cost(&residual);
        if found >= least {
            break;
        }
        (best, least) = (shift, found);
    }
    (best, least)
}

/// One vector for each pixel of a square image.
pub struct Flow {
    side: usize,
    x: Vec<f32>,
    y: Vec<f32>,
}

impl Flow {
    #[inline(always)]
    pub fn at(&self, x: usize, y: usize) -> Vector {
        [self.x[y * self.side + x], self.y[y * self.side + x]]
    }

    /// Each pixel takes the mean of the patches over it, weighted by how well they explain that pixel.
    #[inline(always)]
    fn spread(from: &Level, to: &Level, patches: &[(Vector, f32)], across: usize) -> Self {
        let side = from.side;
        let (mut x, mut y, mut total) = (
            vec![0.0; side * side],
            vec![0.0; side * side],
            vec![0.0; side * side],
        );
        for (index, &(shift, _)) in patches.iter().enumerate() {
            let corner = [index % across * STRIDE, index / across * STRIDE];
            let mut weights = to.residual(
                &from.patch(corner[0] + MARGIN, corner[1] + MARGIN),
                corner,
                shift,
            );
            weights
                .as_flattened_mut()
                .iter_mut()
                .for_each(|error| *error = 1.0 / (*error * *error + 0.001));
            for (sums, factor) in [(&mut x, shift[0]), (&mut y, shift[1]), (&mut total, 1.0)] {
                for (row, weights) in weights.iter().enumerate() {
                    let sums = &mut sums[(corner[1] + row) * side + corner[0]..][..PATCH];
                    let updated: [f32; PATCH] =
                        std::array::from_fn(|k| sums[k] + factor * weights[k]);
                    sums.copy_from_slice(&updated);
                }
            }
        }
        for ((x, y), total) in x.iter_mut().zip(&mut y).zip(total) {
            (*x, *y) = (*x / total, *y / total);
        }
        Self { side, x, y }
    }
}

/// Where each pixel of `from` lies in `to`, as an offset, at the resolution of the level `finest`.
///
/// No motion and `guess` are tried for every patch, which finds shifts that are too large for the pyramid.
#[multiversion(targets("x86_64+avx+avx2+fma"))]
pub fn flow(from: &Pyramid, to: &Pyramid, guess: &Affine, finest: usize) -> Flow {
    let mut coarse = Flow {
        side: 0,
        x: vec![],
        y: vec![],
    };
    for (level, (from, to)) in from.0.iter().zip(&to.0).enumerate().skip(finest).rev() {
        let (across, scale) = ((from.side - PATCH) / STRIDE + 1, (1 << level) as f32);
        let mut patches: Vec<(Vector, f32)> = Vec::with_capacity(across * across);
        for row in 0..across {
            for column in 0..across {
                let corner = [column * STRIDE, row * STRIDE];
                let [x, y] = corner.map(|at| at + PATCH / 2);
                let inherited = if coarse.side == 0 {
                    [0.0; 2]
                } else {
                    coarse.at(x / 2, y / 2).map(|v| 2.0 * v)
                };
                let guessed = apply(guess, x as f32 * scale, y as f32 * scale);
                let earlier = |back: usize, exists: bool| {
                    if exists {
                        patches[patches.len() - back].0
                    } else {
                        inherited
                    }
                };
                let candidates = [
                    inherited,
                    earlier(1, column > 0),
                    earlier(across, row > 0),
                    [guessed[0] / scale - x as f32, guessed[1] / scale - y as f32],
                    [0.0; 2],
                ];
                patches.push(search(from, to, corner, None, &candidates));
            }
        }
        for row in (0..across).rev() {
            for column in (0..across).rev() {
                let index = row * across + column;
                let right = patches[index + usize::from(column + 1 < across)].0;
                let below = patches[index + across * usize::from(row + 1 < across)].0;
                patches[index] = search(
                    from,
                    to,
                    [column * STRIDE, row * STRIDE],
                    Some(patches[index]),
                    &[right, below],
                );
            }
        }
        coarse = Flow::spread(from, to, &patches, across);
    }
    coarse
}

pub const STILL: Affine = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];

#[cfg(test)]
mod tests {
    use super::super::canvas::tests::pattern;
    use super::*;

    #[test]
    fn finds_shifts_to_a_tenth_of_a_pixel() {
        let pyramid = |shift| {
            Pyramid::new(Canvas {
                pixels: &pattern(128, shift),
                side: 128,
            })
        };
        for shift in [[0.0, 0.0], [0.4, -0.3], [-6.5, 3.2], [11.0, 9.0]] {
            let found = flow(&pyramid([0.0; 2]), &pyramid(shift), &STILL, 0);
            let errors = (0..80 * 80).map(|i| found.at(24 + i % 80, 24 + i / 80));
            let total: f32 = errors
                .map(|v| (v[0] - shift[0]).hypot(v[1] - shift[1]))
                .sum();
            assert!(total / 6400.0 < 0.1, "{shift:?}: {}", total / 6400.0);
        }
    }
}
