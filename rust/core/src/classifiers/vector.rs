//! Loops that vectorise. They are inlined so as to take on their caller's instruction set, and
//! they add in a fixed order, so that every instruction set gives the same bits.

use std::f64::consts::{LN_2, LOG2_E};

use super::Table;

const LANES: usize = 16;

/// `e^x` for `x <= 0`, to a relative error of 1e-12 and without a branch. It stops falling at 1e-304.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    // Adding 1.5 * 2^52 leaves the nearest integer in the low bits.
    const ROUNDER: f64 = 6_755_399_441_055_744.0;
    let x = larger(x, -700.0);
    let shifted = x * LOG2_E + ROUNDER;
    let rest = x - (shifted - ROUNDER) * LN_2;
    let mut series = 1.0 / 3_628_800.0;
    for factorial in [
        362_880.0, 40_320.0, 5_040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0,
    ] {
        series = series * rest + 1.0 / factorial;
    }
    series * f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52)
}

/// One instruction, where `f64::max` takes three to look after NaN.
#[inline(always)]
pub fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// Joins `term(a[i], b[i])` over all `i`.
#[inline(always)]
pub fn reduce(
    a: &[f64],
    b: &[f64],
    start: f64,
    term: impl Fn(f64, f64) -> f64,
    join: impl Fn(f64, f64) -> f64,
) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut lanes = [start; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            lanes[lane] = join(lanes[lane], term(a[lane], b[lane]));
        }
    }
    let mut total = start;
    for (&a, &b) in a_rest.iter().zip(b_rest) {
        total = join(total, term(a, b));
    }
    // Hidden from the optimiser, which would otherwise narrow the loop above to suit this sum.
    std::hint::black_box(lanes).into_iter().fold(total, join)
}

#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    reduce(a, b, 0.0, |a, b| a * b, |a, b| a + b)
}

#[inline(always)]
pub fn sum(values: &[f64]) -> f64 {
    reduce(values, values, 0.0, |a, _| a, |a, b| a + b)
}

#[inline(always)]
pub fn max(values: &[f64]) -> f64 {
    reduce(values, values, f64::NEG_INFINITY, |a, _| a, larger)
}

/// Sets each `target[i]` to `change(target[i], source[i])`.
#[inline(always)]
pub fn update(target: &mut [f64], source: &[f64], change: impl Fn(f64, f64) -> f64) {
    for (target, &source) in target.iter_mut().zip(source) {
        *target = change(*target, source);
    }
}

/// The squared distance from `centre` to each point.
#[inline(always)]
pub fn squared_distances(points: &Table, centre: &[f64], squared: &mut [f64]) {
    squared.fill(0.0);
    for (feature, &middle) in centre.iter().enumerate() {
        update(squared, &points[feature], |sum, x| {
            sum + (x - middle) * (x - middle)
        });
    }
}

/// Where `score` beats `best`, takes it and notes `index` as the winner.
#[inline(always)]
pub fn keep_best(best: &mut [f64], winner: &mut [usize], score: &[f64], index: usize) {
    for ((best, winner), &score) in best.iter_mut().zip(winner).zip(score) {
        *winner = if score > *best { index } else { *winner };
        *best = larger(score, *best);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn exp_matches_the_standard_library() {
        for x in (0..7000).map(|tenths| -0.1 * f64::from(tenths)) {
            assert!((super::exp(x) / x.exp() - 1.0).abs() < 1e-12, "at {x}");
        }
    }
}
