//! The motion of the object as a whole, and of the background.

use multiversion::multiversion;

use super::canvas::{Affine, Canvas, Pixel, apply};
use super::flow::{Flow, Pyramid, flow};

const SAMPLES: usize = 160;

/// How badly the object in `template` (whose fourth channel is its mask) matches `image` at every place.
///
/// Entry `(y, x)` is the mean capped colour difference with the template's centre on that pixel of `image`.
#[multiversion(targets("x86_64+avx+avx2+fma"))]
pub fn mismatch_map(template: Canvas, image: &[Pixel], width: usize) -> Vec<f32> {
    const CAP: f32 = 0.9;
    // About what unrelated colours cost. Any less, and a changing object would match best outside the frame.
    const UNSEEN: f32 = 0.75;
    let (height, half) = (image.len() / width, template.side / 2);
    let strongest = template
        .pixels
        .iter()
        .map(|pixel| pixel[3])
        .fold(0.0, f32::max);
    let object = template
        .pixels
        .iter()
        .enumerate()
        .filter(|(_, pixel)| pixel[3] >= 0.7 * strongest);
    let object: Vec<_> = object.collect();
    let [luma, u, v] = [0, 1, 2].map(|k| image.iter().map(|pixel| pixel[k]).collect::<Vec<_>>());
    let seen: Vec<_> = image.iter().map(|pixel| pixel[3]).collect();
    let mut gains = vec![0.0; image.len()];
    let count = object.len().min(SAMPLES);
    for (index, colour) in (0..count).map(|k| object[k * object.len() / count]) {
        let (dx, dy) = (index % template.side, index / template.side);
        let (left, right) = (
            half.saturating_sub(dx),
            (width + half).saturating_sub(dx).min(width),
        );
        let length = right.saturating_sub(left);
        for y in half.saturating_sub(dy)..(height + half).saturating_sub(dy).min(height) {
            let start = ((y + dy - half) * width + left + dx - half).min(image.len() - length);
            let (luma, u, v) = (
                &luma[start..][..length],
                &u[start..][..length],
                &v[start..][..length],
            );
            let (seen, gains) = (
                &seen[start..][..length],
                &mut gains[y * width + left.min(width)..][..length],
            );
            for x in 0..length {
                let distance = (luma[x] - colour[0]).abs()
                    + 2.0 * ((u[x] - colour[1]).abs() + (v[x] - colour[2]).abs());
                gains[x] += seen[x] * (UNSEEN - if distance < CAP { distance } else { CAP });
            }
        }
    }
    gains
        .iter()
        .map(|gain| UNSEEN - gain / count as f32)
        .collect()
}

/// A point and the place where it was.
pub type Pair = ([f32; 2], [f32; 2]);

/// The flow at every `stride`-th pixel for which `usable` holds.
pub fn pairs(flow: &Flow, side: usize, stride: usize, usable: impl Fn(Pair) -> bool) -> Vec<Pair> {
    let lines = || (stride / 2..side).step_by(stride);
    let pair = |x: usize, y: usize| {
        let shift = flow.at(x, y);
        (
            [x as f32, y as f32],
            [x as f32 + shift[0], y as f32 + shift[1]],
        )
    };
    lines()
        .flat_map(|y| lines().map(move |x| pair(x, y)))
        .filter(|&pair| usable(pair))
        .collect()
}

/// Fits the map that most pairs follow, by reweighted least squares from `start` or from their median shift.
pub fn fit_affine(pairs: &[Pair], side: usize, start: &Affine) -> Affine {
    if pairs.len() < 8 {
        return *start;
    }
    let median = |axis: usize| {
        let mut shifts: Vec<_> = pairs
            .iter()
            .map(|(from, to)| to[axis] - from[axis])
            .collect();
        *shifts
            .select_nth_unstable_by(pairs.len() / 2, f32::total_cmp)
            .1
    };
    let miss = |map: &Affine, (from, to): &Pair| {
        let found = apply(map, from[0], from[1]);
        [to[0] - found[0], to[1] - found[1]]
    };
    let weight = |[x, y]: [f32; 2], scale: f32| (1.0 + (x * x + y * y) / (scale * scale)).powi(-2);
    let support = |map: &Affine| {
        pairs
            .iter()
            .map(|pair| weight(miss(map, pair), 1.5))
            .sum::<f32>()
    };
    let shifted = [[1.0, 0.0, median(0)], [0.0, 1.0, median(1)]];
    let mut map = if support(&shifted) > support(start) {
        shifted
    } else {
        *start
    };

    let centre = side as f32 / 2.0;
    for scale in [3.0, 2.0, 1.2, 0.8, 0.6] {
        // Normal equations about the canvas's centre; the diagonal damps what the pairs leave open.
        let (mut gram, mut sums) = (
            [[0.3, 0.0, 0.0], [0.0, 0.3, 0.0], [0.0, 0.0, 0.1_f32]],
            [[0.0_f32; 3]; 2],
        );
        for pair in pairs {
            let (error, basis) = (
                miss(&map, pair),
                [pair.0[0] / centre - 1.0, pair.0[1] / centre - 1.0, 1.0],
            );
            let weighted = basis.map(|value| value * weight(error, scale));
            for k in 0..3 {
                (0..3).for_each(|row| gram[row][k] += basis[row] * weighted[k]);
                (0..2).for_each(|row| sums[row][k] += error[row] * weighted[k]);
            }
        }
        for (row, sums) in map.iter_mut().zip(sums) {
            let [a, b, c] = solve(gram, sums);
            *row = [row[0] + a / centre, row[1] + b / centre, row[2] + c - a - b];
        }
    }
    map
}

/// Cramer's rule.
pub(super) fn solve(matrix: [[f32; 3]; 3], right: [f32; 3]) -> [f32; 3] {
    let determinant = |[a, b, c]: [[f32; 3]; 3]| {
        (0..3)
            .map(|k| a[k] * (b[(k + 1) % 3] * c[(k + 2) % 3] - b[(k + 2) % 3] * c[(k + 1) % 3]))
            .sum::<f32>()
    };
    std::array::from_fn(|k| {
        let mut replaced = matrix;
        replaced[k] = right;
        determinant(replaced) / determinant(matrix)
    })
}

/// The background's map from `now` to `before`, whose fourth channel is 1 on the background inside the frame.
pub fn background_motion(now: Canvas, before: Canvas, guess: &Affine) -> Affine {
    let found = flow(&Pyramid::new(now), &Pyramid::new(before), guess, 1);
    let full = |point: [f32; 2]| point.map(|value| 2.0 * value + 0.5);
    let usable = |(from, to)| now.at(full(from))[3] > 0.9 && before.at(full(to))[3] > 0.9;
    let halved = pairs(&found, now.side / 2, 2, usable);
    let pairs: Vec<_> = halved
        .into_iter()
        .map(|(from, to)| (full(from), full(to)))
        .collect();
    fit_affine(&pairs, now.side, guess)
}

#[cfg(test)]
mod tests {
    use super::super::canvas::tests::pattern;
    use super::super::flow::STILL;
    use super::*;

    #[test]
    fn the_fit_ignores_a_third_of_outliers() {
        let truth = [[1.02, 0.01, 3.0], [-0.01, 0.99, -2.0]];
        let pair = |i: usize| {
            let from = [(i % 20 * 6) as f32, (i / 20 * 6) as f32];
            (
                from,
                if i.is_multiple_of(3) {
                    from.map(|v| v - 9.0)
                } else {
                    apply(&truth, from[0], from[1])
                },
            )
        };
        let found = fit_affine(&(0..400).map(pair).collect::<Vec<_>>(), 128, &STILL);
        for [x, y] in [[0.0, 0.0], [120.0, 120.0]] {
            let (a, b) = (apply(&found, x, y), apply(&truth, x, y));
            assert!((a[0] - b[0]).hypot(a[1] - b[1]) < 0.05);
        }
    }

    #[test]
    fn the_template_matches_best_where_it_moved() {
        let map = mismatch_map(
            Canvas {
                pixels: &pattern(16, [0.0; 2]),
                side: 16,
            },
            &pattern(64, [30.0, 5.0]),
            64,
        );
        let best = (0..map.len())
            .min_by(|&a, &b| map[a].total_cmp(&map[b]))
            .unwrap();
        assert_eq!((best % 64, best / 64), (38, 13));
    }
}
