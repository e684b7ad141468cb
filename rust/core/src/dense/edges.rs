//! The band along an outline: tiles for the network that sharpens it, and the full-size runs inside it.

use multiversion::multiversion;

use super::canvas::{Grid, Pixel, Plane, cut_out, split};
use super::motion::solve;

/// The side of the square that one tile decides, and of the tile with its surroundings.
pub const CORE: usize = 16;
pub const TILE: usize = 24;
const HALO: usize = (TILE - CORE) / 2;

/// Logits on a square grid: positive on the object.
pub struct Field<'a> {
    pub logits: &'a [f32],
    pub grid: Grid,
}

impl Field<'_> {
    #[inline(always)]
    fn row(&self, y: usize) -> &[f32] {
        &self.logits[y * self.grid.count[0]..][..self.grid.count[0]]
    }
}

/// The `(row, column)` of each square of side [`CORE`] that the outline crosses or nearly does.
#[multiversion(targets("x86_64+avx+avx2+fma"))]
pub fn outline_squares(logits: &[f32], side: usize) -> Vec<[usize; 2]> {
    const DOUBT: f32 = 0.7;
    let mut squares = vec![];
    for (row, band) in logits.chunks_exact(side * CORE).enumerate() {
        let (mut lows, mut highs) = (vec![false; side], vec![false; side]);
        for line in band.chunks_exact(side) {
            for ((low, high), &logit) in lows.iter_mut().zip(&mut highs).zip(line) {
                (*low, *high) = (*low | (logit < DOUBT), *high | (logit > -DOUBT));
            }
        }
        let spans = lows
            .chunks_exact(CORE)
            .zip(highs.chunks_exact(CORE))
            .enumerate();
        squares.extend(
            spans
                .filter(|(_, (low, high))| low.contains(&true) && high.contains(&true))
                .map(|(column, _)| [row, column]),
        );
    }
    squares
}

type Tile = [f32; TILE * TILE];

#[inline(always)]
fn mean_product(a: &Tile, b: &Tile) -> f32 {
    let mut lanes = [0.0; TILE];
    for (a, b) in a.chunks_exact(TILE).zip(b.chunks_exact(TILE)) {
        (0..TILE).for_each(|k| lanes[k] += a[k] * b[k]);
    }
    lanes.iter().sum::<f32>() / (TILE * TILE) as f32
}

/// For each square: brightness, two guesses at the mask from colour alone, and the logits.
///
/// The guesses are linear in the tile's colours and fitted to its logits, one with brightness and one without.
/// A small network could not work out for itself which way round the object's colours lie.
#[multiversion(targets("x86_64+avx+avx2+fma"))]
pub fn tiles(
    planes: &[Plane; 3],
    size: [f32; 2],
    field: &Field,
    squares: &[[usize; 2]],
) -> Vec<Pixel> {
    let Grid {
        corner,
        step,
        count,
    } = field.grid;
    let mut pixels = Vec::with_capacity(squares.len() * TILE * TILE);
    for &[row, column] in squares {
        let start = [column * CORE, row * CORE];
        let corner = [0, 1].map(|k| corner[k] + (start[k] as f32 - HALO as f32) * step[k]);
        let colours = cut_out(
            planes,
            size,
            &Grid {
                corner,
                step,
                count: [TILE; 2],
            },
        );
        let (mut logits, mut centred) = ([0.0; TILE * TILE], [[0.0; TILE * TILE]; 3]);
        for (y, line) in logits.chunks_exact_mut(TILE).enumerate() {
            let source = field.row((start[1] + y).saturating_sub(HALO).min(count[1] - 1));
            for (x, logit) in line.iter_mut().enumerate() {
                *logit =
                    source[(start[0] + x).saturating_sub(HALO).min(count[0] - 1)].clamp(-8.0, 8.0);
            }
        }
        for (k, channel) in centred.iter_mut().enumerate() {
            channel
                .iter_mut()
                .zip(&colours)
                .for_each(|(value, pixel)| *value = pixel[k]);
            let mean = mean_product(channel, &[1.0; TILE * TILE]);
            channel.iter_mut().for_each(|value| *value -= mean);
        }
        let sides = logits.map(|logit| (logit / 2.0).clamp(-1.0, 1.0));
        let moments = centred
            .each_ref()
            .map(|channel| mean_product(channel, &sides));
        let mut gram = centred
            .each_ref()
            .map(|a| centred.each_ref().map(|b| mean_product(a, b)));
        // Noise must not be stretched into edges.
        (gram[0][0], gram[1][1], gram[2][2]) =
            (gram[0][0] + 0.003, gram[1][1] + 0.0008, gram[2][2] + 0.0008);
        let all = solve(gram, moments);
        let chroma = solve(
            [
                [1.0, 0.0, 0.0],
                [0.0, gram[1][1], gram[1][2]],
                [0.0, gram[2][1], gram[2][2]],
            ],
            moments,
        );
        let contrast = (1.0 / gram[0][0].sqrt()).copysign(moments[0]);
        let offset = mean_product(&sides, &[1.0; TILE * TILE]);
        let [y, u, v] = &centred;
        pixels.extend((0..TILE * TILE).map(|k| {
            let by_colour = offset + all[0] * y[k] + all[1] * u[k] + all[2] * v[k];
            [
                contrast * y[k],
                by_colour,
                offset + chroma[1] * u[k] + chroma[2] * v[k],
                logits[k] / 4.0,
            ]
        }));
    }
    pixels
}

/// The runs `(y, start, stop, id)` of a frame's pixels whose interpolated logit is positive.
#[multiversion(targets("x86_64+avx+avx2+fma"))]
pub fn trace(field: &Field, size: [usize; 2], id: i32) -> Vec<[i32; 4]> {
    let Grid {
        corner,
        step,
        count,
    } = field.grid;
    // The first pixel whose centre lies beyond a place on the grid.
    let pixel = |axis: usize, at: f32| {
        ((corner[axis] + at * step[axis] + 0.5).floor().max(0.0) as usize).min(size[axis])
    };
    let (mut runs, mut line): (Vec<[i32; 4]>, _) = (vec![], vec![0.0; count[0]]);
    for y in pixel(1, 0.0)..pixel(1, count[1] as f32) {
        let (top, down) = split(
            (y as f32 + 0.5 - corner[1]) / step[1] - 0.5,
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
        for (chunk, values) in line.chunks(32).enumerate() {
            let positives = values.iter().filter(|&&value| value > 0.0).count();
            if positives == if entered.is_some() { values.len() } else { 0 } {
                continue;
            }
            for x in chunk * 32..chunk * 32 + values.len() {
                if (line[x] > 0.0) != entered.is_some() {
                    let crossing = x as f32 - 0.5 + line[x - 1] / (line[x - 1] - line[x]);
                    match entered.take() {
                        Some(from) => add(from, crossing),
                        None => entered = Some(crossing),
                    }
                }
            }
        }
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

    #[test]
    fn a_coarse_disc_is_traced_to_the_pixel_and_cut_at_the_frame() {
        let grid = Grid {
            corner: [-320.0, 0.0],
            step: [10.0; 2],
            count: [64; 2],
        };
        let runs = trace(
            &Field {
                logits: &disc(64, 20.0),
                grid,
            },
            [1000, 1000],
            7,
        );
        assert_eq!(runs.len(), 400);
        for [y, start, stop, id] in runs {
            assert_eq!((start, id), (0, 7));
            assert!(((stop as f32).hypot(y as f32 + 0.5 - 320.0) - 200.0).abs() < 0.7);
        }
    }

    #[test]
    fn squares_grow_with_the_outline_and_not_the_area() {
        let [small, large] =
            [100.0, 400.0].map(|radius| outline_squares(&disc(1024, radius), 1024).len());
        assert!((48..=60).contains(&small) && large < 5 * small);
    }
}
