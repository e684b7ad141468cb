//! The band along an outline: tiles for the network that sharpens it, and the full-size runs inside it.

use multiversion::multiversion;
use ndarray::ArrayView2;
use wide::f32x4;

use super::canvas::{Pixel, split};
use super::motion::solve;

/// The side of the square that one tile decides, and of the tile with its surroundings.
pub const CORE: usize = 16;
pub const TILE: usize = 24;
const HALO: usize = (TILE - CORE) / 2;

/// Logits, positive on the object, for a rectangle of whole squares on a frame that was halved `level` times.
pub struct Field<'a> {
    pub logits: &'a [f32],
    /// In pixels of that level; each pair is (x, y).
    pub corner: [usize; 2],
    pub size: [usize; 2],
    pub level: u8,
}

impl Field<'_> {
    #[inline(always)]
    fn row(&self, y: usize) -> &[f32] {
        &self.logits[y * self.size[0]..][..self.size[0]]
    }
}

/// The `(row, column)` of each square that the outline crosses or nearly does.
#[multiversion(targets("x86_64+avx+avx2+fma"))]
pub fn outline_squares(field: &Field) -> Vec<[usize; 2]> {
    const DOUBT: f32 = 0.5;
    let (mut squares, width) = (vec![], field.size[0]);
    for (row, band) in field.logits.chunks_exact(width * CORE).enumerate() {
        let mut sides = vec![0_u32; width];
        for line in band.chunks_exact(width) {
            for (side, &logit) in sides.iter_mut().zip(line) {
                *side |= u32::from(logit < DOUBT) | u32::from(logit > -DOUBT) << 1;
            }
        }
        let crossed =
            |(_, sides): &(usize, &[u32])| sides.iter().fold(0, |all, side| all | side) == 3;
        squares.extend(
            sides
                .chunks_exact(CORE)
                .enumerate()
                .filter(crossed)
                .map(|(column, _)| [row, column]),
        );
    }
    squares
}

type Tile = [f32; TILE * TILE];

#[inline(always)]
fn mean_product(a: &Tile, b: &Tile) -> f32 {
    let mut lanes = [f32x4::ZERO; TILE / 4];
    for (a, b) in a.as_chunks::<TILE>().0.iter().zip(b.as_chunks::<TILE>().0) {
        for (k, lane) in lanes.iter_mut().enumerate() {
            *lane += f32x4::from(a.as_chunks::<4>().0[k]) * f32x4::from(b.as_chunks::<4>().0[k]);
        }
    }
    lanes.into_iter().sum::<f32x4>().reduce_add() / (TILE * TILE) as f32
}

/// The tile around the square with this corner, repeating the border. Each value of a `coarser` plane serves 2 x 2.
#[inline(always)]
fn read<T: Copy + Into<f32>>(plane: ArrayView2<T>, [left, top]: [usize; 2], coarser: bool) -> Tile {
    let (mut tile, (height, width)) = ([0.0; TILE * TILE], plane.dim());
    let index =
        |at: usize, size: usize| (at.saturating_sub(HALO) >> u8::from(coarser)).min(size - 1);
    for (y, line) in tile.chunks_exact_mut(TILE).enumerate() {
        let row = plane.row(index(top + y, height));
        // Most rows are plain slices, which convert a vector at a time.
        if let Some(values) = row
            .as_slice()
            .and_then(|row| row.get(left.checked_sub(HALO)?..)?.first_chunk::<TILE>())
            .filter(|_| !coarser)
        {
            for x in 0..TILE {
                line[x] = values[x].into();
            }
        } else {
            for (x, value) in line.iter_mut().enumerate() {
                *value = row[index(left + x, width)].into();
            }
        }
    }
    tile
}

/// For each square: brightness, two guesses at the mask from colour alone, and the logits.
///
/// The guesses are linear in the tile's colours and fitted to its logits, one with brightness and one without.
/// A small network could not work out for itself which way round the object's colours lie.
/// `planes` are Y, U and V, not empty, at the field's level; at level 0, U and V are of level 1.
#[multiversion(targets("x86_64+avx+avx2+fma"))]
pub fn tiles(planes: &[ArrayView2<u8>; 3], field: &Field, squares: &[[usize; 2]]) -> Vec<Pixel> {
    const ONES: Tile = [1.0; TILE * TILE];
    let all_logits = ArrayView2::from_shape((field.size[1], field.size[0]), field.logits)
        .expect("a whole field");
    let mut pixels = vec![[0.0; 4]; squares.len() * TILE * TILE];
    for (&[row, column], pixels) in squares.iter().zip(pixels.chunks_exact_mut(TILE * TILE)) {
        let corner = [
            field.corner[0] + column * CORE,
            field.corner[1] + row * CORE,
        ];
        let logits = read(all_logits, [column * CORE, row * CORE], false);
        let (mut sides, mut colours) = (logits, [ONES; 3]);
        sides
            .iter_mut()
            .for_each(|logit| *logit = (*logit / 2.0).clamp(-1.0, 1.0));
        for (k, channel) in colours.iter_mut().enumerate() {
            *channel = read(planes[k], corner, k > 0 && field.level == 0);
            let mean = mean_product(channel, &ONES);
            channel.iter_mut().for_each(|value| *value -= mean);
        }
        let [y, u, v] = &colours;
        let moments = [
            mean_product(y, &sides),
            mean_product(u, &sides),
            mean_product(v, &sides),
        ];
        // The constants keep noise from being stretched into edges.
        let (yy, uu, vv) = (
            mean_product(y, y) + 12.0,
            mean_product(u, u) + 3.0,
            mean_product(v, v) + 3.0,
        );
        let (yu, yv, uv) = (mean_product(y, u), mean_product(y, v), mean_product(u, v));
        let all = solve([[yy, yu, yv], [yu, uu, uv], [yv, uv, vv]], moments);
        let chroma = solve([[1.0, 0.0, 0.0], [0.0, uu, uv], [0.0, uv, vv]], moments);
        let (contrast, offset) = (
            (1.0 / yy.sqrt()).copysign(moments[0]),
            mean_product(&sides, &ONES),
        );
        for (k, pixel) in pixels.iter_mut().enumerate() {
            let by_colour = offset + all[0] * y[k] + all[1] * u[k] + all[2] * v[k];
            let by_chroma = offset + chroma[1] * u[k] + chroma[2] * v[k];
            *pixel = [
                contrast * y[k],
                by_colour,
                by_chroma,
                (logits[k] / 4.0).clamp(-2.0, 2.0),
            ];
        }
    }
    pixels
}

/// Visits each index whose logit lies on the other side of the outline than the one before it.
#[inline(always)]
pub(super) fn sign_changes(line: &[f32], mut visit: impl FnMut(usize)) {
    let mut inside = line[0] > 0.0;
    for (chunk, values) in line.chunks(32).enumerate() {
        let positives = values.iter().filter(|&&value| value > 0.0).count();
        if positives == if inside { values.len() } else { 0 } {
            continue;
        }
        for (offset, &value) in values.iter().enumerate() {
            if (value > 0.0) != inside {
                inside = !inside;
                visit(chunk * 32 + offset);
            }
        }
    }
}

/// The runs `(y, start, stop, id)` of a frame's pixels whose interpolated logit is positive.
#[multiversion(targets("x86_64+avx+avx2+fma"))]
pub fn trace(field: &Field, size: [usize; 2], id: i32) -> Vec<[i32; 4]> {
    let (step, count) = (f32::from(field.level).exp2(), field.size);
    // The first pixel whose centre lies beyond a place on the field.
    let pixel = |axis: usize, at: f32| {
        (((field.corner[axis] as f32 + at) * step + 0.5) as usize).min(size[axis])
    };
    let (mut runs, mut line): (Vec<[i32; 4]>, _) = (vec![], vec![0.0; count[0]]);
    for y in pixel(1, 0.0)..pixel(1, count[1] as f32) {
        let (top, down) = split(
            (y as f32 + 0.5) / step - field.corner[1] as f32 - 0.5,
            count[1] as f32 - 1.001,
        );
        for ((value, upper), lower) in line.iter_mut().zip(field.row(top)).zip(field.row(top + 1)) {
            *value = upper + down * (lower - upper);
        }
        let mut add = |from: f32, to: f32| {
            let (y, start, stop) = (y as i32, pixel(0, from) as i32, pixel(0, to) as i32);
            match runs.last_mut() {
                Some(last) if last[0] == y && last[2] == start => last[2] = stop,
                _ if start < stop => runs.push([y, start, stop, id]),
                _ => {}
            }
        };
        let mut entered = (line[0] > 0.0).then_some(0.0);
        sign_changes(&line, |x| {
            let crossing = x as f32 - 0.5 + line[x - 1] / (line[x - 1] - line[x]);
            match entered.take() {
                Some(from) => add(from, crossing),
                None => entered = Some(crossing),
            }
        });
        if let Some(from) = entered {
            add(from, count[0] as f32);
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    fn disc(side: usize, radius: f32) -> Vec<f32> {
        let offset = |i: usize| i as f32 + 0.5 - side as f32 / 2.0;
        (0..side * side)
            .map(|i| radius - offset(i % side).hypot(offset(i / side)))
            .collect()
    }

    fn field(logits: &[f32], level: u8) -> Field<'_> {
        Field {
            logits,
            corner: [10, 0],
            size: [logits.len().isqrt(); 2],
            level,
        }
    }

    #[test]
    fn a_coarse_disc_is_traced_to_the_pixel_and_cut_at_the_frame() {
        let runs = trace(&field(&disc(64, 25.0), 3), [336, 1000], 7);
        assert_eq!(runs.len(), 400);
        for [y, start, stop, id] in runs {
            assert_eq!((stop, id), (336, 7));
            assert!(((336.0 - start as f32).hypot(y as f32 + 0.5 - 256.0) - 200.0).abs() < 0.7);
        }
    }

    #[test]
    fn squares_grow_with_the_outline_and_not_the_area() {
        let [small, large] =
            [100.0, 400.0].map(|radius| outline_squares(&field(&disc(1024, radius), 0)).len());
        assert!((48..=60).contains(&small) && large < 5 * small);
    }
}
