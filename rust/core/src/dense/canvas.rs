//! Small four-channel images, and how they are cut out of a frame.

use multiversion::multiversion;
use ndarray::ArrayView2;
use wide::f32x4;

/// Y, U and V around 0 in steps of 64 levels, and a fourth channel whose meaning is the caller's.
pub type Pixel = [f32; 4];

/// Takes `(x, y, 1)` to `(x, y)`.
pub type Affine = [[f32; 3]; 2];

#[inline(always)]
pub fn apply(map: &Affine, x: f32, y: f32) -> [f32; 2] {
    [
        map[0][0] * x + map[0][1] * y + map[0][2],
        map[1][0] * x + map[1][1] * y + map[1][2],
    ]
}

/// A square image of at least 2 x 2 pixels.
#[derive(Clone, Copy)]
pub struct Canvas<'a> {
    pub pixels: &'a [Pixel],
    pub side: usize,
}

impl Canvas<'_> {
    /// Bilinear, repeating the border.
    #[inline(always)]
    pub fn at(&self, [x, y]: [f32; 2]) -> Pixel {
        let last = self.side as f32 - 1.001;
        let ((left, across), (top, down)) = (split(x, last), split(y, last));
        let square = &self.pixels[top * self.side + left..][..self.side + 2];
        let upper = blend(square[0], square[1], across);
        blend(
            upper,
            blend(square[self.side], square[self.side + 1], across),
            down,
        )
    }

    #[inline(always)]
    pub fn contains(&self, [x, y]: [f32; 2]) -> bool {
        let end = self.side as f32 - 0.5;
        (x > -0.5) & (y > -0.5) & (x < end) & (y < end)
    }
}

/// The whole and the fractional part of a coordinate held between 0 and `last`.
#[inline(always)]
pub fn split(coordinate: f32, last: f32) -> (usize, f32) {
    let raised = if coordinate > 0.0 { coordinate } else { 0.0 };
    let held = if raised < last { raised } else { last };
    // SAFETY: the comparisons leave a value from 0 to `last`, even for NaN, and `last` is an image's side.
    let whole = unsafe { held.to_int_unchecked::<i32>() };
    (whole as usize, held - whole as f32)
}

#[inline(always)]
pub fn blend(a: Pixel, b: Pixel, share: f32) -> Pixel {
    let (a, b) = (f32x4::from(a), f32x4::from(b));
    (a + f32x4::splat(share) * (b - a)).to_array()
}

/// A plane of a frame, whose pixels are `scale` full-size pixels wide.
pub struct Plane<'a> {
    pub values: ArrayView2<'a, u8>,
    pub scale: f32,
}

/// Where a cut-out lies in the full-size frame; each pair is (x, y).
pub struct Grid {
    pub corner: [f32; 2],
    pub step: [f32; 2],
    pub count: [usize; 2],
}

impl Grid {
    fn centres(&self, axis: usize) -> impl Iterator<Item = f32> {
        (0..self.count[axis]).map(move |i| self.corner[axis] + (i as f32 + 0.5) * self.step[axis])
    }
}

/// Samples non-empty Y, U and V planes. The fourth channel is 1 inside a frame of `size` and 0 beyond it.
#[multiversion(targets("x86_64+avx+avx2+fma"))]
pub fn cut_out(planes: &[Plane; 3], size: [f32; 2], grid: &Grid) -> Vec<Pixel> {
    let inside = |axis: usize| {
        grid.centres(axis)
            .map(move |at| f32::from(at > 0.0 && at < size[axis]))
    };
    let mut pixels = Vec::with_capacity(grid.count[0] * grid.count[1]);
    for row in inside(1) {
        pixels.extend(inside(0).map(|column| [0.0, 0.0, 0.0, row * column]));
    }
    for (channel, plane) in planes.iter().enumerate() {
        let taps = |axis: usize| -> Vec<_> {
            let last = plane.values.shape()[1 - axis] - 1;
            let taps = grid
                .centres(axis)
                .map(|at| split(at / plane.scale - 0.5, last as f32));
            taps.map(|(low, share)| (low, (low + 1).min(last), share))
                .collect()
        };
        let columns = taps(0);
        for (row, (top, bottom, down)) in pixels.chunks_mut(grid.count[0].max(1)).zip(taps(1)) {
            let (upper, lower) = (plane.values.row(top), plane.values.row(bottom));
            for (pixel, &(left, right, across)) in row.iter_mut().zip(&columns) {
                let mix = |a: u8, b: u8| f32::from(a) + across * (f32::from(b) - f32::from(a));
                let (a, b) = (
                    mix(upper[left], upper[right]),
                    mix(lower[left], lower[right]),
                );
                pixel[channel] = (a + down * (b - a)) / 64.0 - 2.0;
            }
        }
    }
    pixels
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use ndarray::Array2;

    /// A smooth pattern without repeats, moved by `shift`.
    pub fn pattern(side: usize, shift: [f32; 2]) -> Vec<Pixel> {
        let value = |x: f32, y: f32| {
            let wave =
                |k: f32| ((x * (k * 2.4).cos() + y * (k * 2.4).sin()) * 0.04 * k + k * k).sin();
            (1..14).map(|k| wave(k as f32)).sum::<f32>() / 4.0
        };
        let at = |i: usize| value((i % side) as f32 - shift[0], (i / side) as f32 - shift[1]);
        (0..side * side).map(|i| [at(i), 0.0, 0.0, 1.0]).collect()
    }

    #[test]
    fn a_cut_out_interpolates_and_marks_the_outside() {
        let ramp = Array2::from_shape_fn((4, 4), |(_, x)| 128 + 32 * x as u8);
        let planes = [1.0, 1.0, 2.0].map(|scale| Plane {
            values: ramp.view(),
            scale,
        });
        let grid = Grid {
            corner: [0.0, 0.0],
            step: [2.0, 2.0],
            count: [3, 1],
        };
        let expected = [
            [0.25, 0.25, 0.0, 1.0],
            [1.25, 1.25, 0.5, 1.0],
            [1.5, 1.5, 1.0, 0.0],
        ];
        assert_eq!(cut_out(&planes, [4.0, 4.0], &grid), expected);
    }
}
