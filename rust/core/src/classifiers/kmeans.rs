//! Lloyd's k-means from k-means++ seeds.

use fastrand::Rng;
use multiversion::multiversion;

use super::{Table, vector};

const ROUNDS: usize = 20;

pub struct Clusters {
    pub centres: Vec<Vec<f64>>,
    /// The cluster of each point.
    pub homes: Vec<usize>,
}

/// Finds `count` clusters among at least one point, or fewer if fewer points are distinct.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
pub fn kmeans(points: &Table, count: usize, rng: &mut Rng) -> Clusters {
    let mut centres = seeds(points, count, rng);
    let mut homes = Vec::new();
    let mut closeness = vec![0.0; points.columns];
    for _ in 0..ROUNDS {
        let (mut best, mut nearest) = (
            vec![f64::NEG_INFINITY; points.columns],
            vec![0; points.columns],
        );
        for (cluster, centre) in centres.iter().enumerate() {
            vector::squared_distances(points, centre, &mut closeness);
            closeness
                .iter_mut()
                .for_each(|squared| *squared = -*squared);
            vector::keep_best(&mut best, &mut nearest, &closeness, cluster);
        }
        if nearest == homes {
            break;
        }
        homes = nearest;
        let mut sizes = vec![0.0; centres.len()];
        homes.iter().for_each(|&home| sizes[home] += 1.0);
        for feature in 0..points.rows {
            let mut sums = vec![0.0; centres.len()];
            homes
                .iter()
                .zip(&points[feature])
                .for_each(|(&home, x)| sums[home] += x);
            for cluster in (0..centres.len()).filter(|&cluster| sizes[cluster] > 0.0) {
                centres[cluster][feature] = sums[cluster] / sizes[cluster];
            }
        }
    }
    Clusters { centres, homes }
}

#[inline(always)]
fn seeds(points: &Table, count: usize, rng: &mut Rng) -> Vec<Vec<f64>> {
    let mut centres = vec![
        points
            .column(rng.u64(..points.columns as u64) as usize)
            .collect::<Vec<_>>(),
    ];
    let (mut gaps, mut squared) = (
        vec![f64::INFINITY; points.columns],
        vec![0.0; points.columns],
    );
    while centres.len() < count {
        vector::squared_distances(points, &centres[centres.len() - 1], &mut squared);
        vector::update(&mut gaps, &squared, f64::min);
        let mut left = rng.f64() * vector::sum(&gaps);
        let drawn = gaps.iter().position(|gap| {
            left -= gap;
            left < 0.0
        });
        let Some(point) = drawn else { break };
        centres.push(points.column(point).collect());
    }
    centres
}
