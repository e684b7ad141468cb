//! Cluster regularisation: equations 1 to 5 and 17.
//!
//! Cross-entropy is linear in its target. So all the terms that the loss has for one point fold
//! into a single weighted target, and training never has to look at a neighbour.

use std::f64::consts::FRAC_PI_2;

use fastrand::Rng;
use multiversion::multiversion;

use super::{Table, kmeans::kmeans, vector};
use crate::Error;

/// Distributions that vary less than this are flat, and correlate with nothing.
const FLAT: f64 = 1e-12;

#[derive(Debug, Clone, Copy)]
pub struct Regulariser {
    pub clusters: usize,
    pub neighbours: usize,
    /// The paper's lambda.
    pub strength: f64,
    /// The paper's kappa.
    pub steepness: f64,
}

impl Regulariser {
    /// The weight of `-ln F(x)` in the loss, for each class and point.
    ///
    /// # Errors
    /// When the targets do not fit the points, or a class has no labelled point.
    pub fn fold(&self, points: &Table, targets: &Table, rng: &mut Rng) -> Result<Table, Error> {
        targets.check_targets(points)?;
        let unlabelled: Vec<_> = (0..points.columns)
            .filter(|&point| !targets.is_labelled(point))
            .collect();
        let mut folded = targets.clone();
        if unlabelled.is_empty() {
            return Ok(folded);
        }
        let clusters = kmeans(points, self.clusters, rng);
        let labels = with_pseudo_labels(targets, &clusters.homes, clusters.centres.len());
        let shares = cluster_shares(points, &clusters.centres);
        for (&point, neighbours) in
            unlabelled
                .iter()
                .zip(neighbours(&shares, &unlabelled, self.neighbours))
        {
            let size = self.neighbours.min(points.columns - 1) as f64;
            let weight = self.strength * shares.column(point).fold(0.0, f64::max) / size;
            for (likeness, neighbour) in neighbours {
                let pull = weight * self.penalty(likeness);
                for class in 0..targets.rows {
                    folded[class][point] += pull * labels[class][neighbour];
                }
            }
        }
        Ok(folded)
    }

    /// Equation 1, from `r * s` above 0.
    fn penalty(&self, likeness: f64) -> f64 {
        (FRAC_PI_2 * likeness.powf(self.steepness)).sin()
    }
}

/// Equation 17: each point's distribution over the clusters.
fn cluster_shares(points: &Table, centres: &[Vec<f64>]) -> Table {
    let mut shares = Table::zeros(centres.len(), points.columns);
    let mut totals = vec![0.0; points.columns];
    for (cluster, centre) in centres.iter().enumerate() {
        vector::squared_distances(points, centre, &mut shares[cluster]);
        shares[cluster]
            .iter_mut()
            .for_each(|squared| *squared = squared.sqrt());
        vector::update(&mut totals, &shares[cluster], |total, distance| {
            total + distance
        });
    }
    let count = centres.len() as f64;
    for cluster in 0..centres.len() {
        vector::update(&mut shares[cluster], &totals, |distance, total| {
            if count > 1.0 && total > 0.0 {
                (1.0 - distance / total) / (count - 1.0)
            } else {
                1.0 / count
            }
        });
    }
    shares
}

/// Equation 4: unlabelled points get the softmax of the summed labels in their cluster.
///
/// A cluster without labels abstains. Its softmax of zeros would train the network to be undecided there.
fn with_pseudo_labels(targets: &Table, homes: &[usize], clusters: usize) -> Table {
    let mut votes = Table::<f64>::zeros(clusters, targets.rows);
    for class in 0..targets.rows {
        homes
            .iter()
            .zip(&targets[class])
            .for_each(|(&home, share)| votes[home][class] += share);
    }
    for cluster in 0..clusters {
        let top = vector::max(&votes[cluster]);
        if top == 0.0 {
            continue;
        }
        votes[cluster]
            .iter_mut()
            .for_each(|vote| *vote = vector::exp(*vote - top));
        let total = vector::sum(&votes[cluster]);
        votes[cluster].iter_mut().for_each(|vote| *vote /= total);
    }
    let labelled: Vec<_> = (0..targets.columns)
        .map(|point| targets.is_labelled(point))
        .collect();
    Table::from_fn(targets.rows, targets.columns, |class, point| {
        if labelled[point] {
            targets[class][point]
        } else {
            votes[homes[point]][class]
        }
    })
}

/// For each of `seekers`, up to `count` other points with the highest positive `r * s`, best first.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn neighbours(shares: &Table, seekers: &[usize], count: usize) -> Vec<Vec<(f64, usize)>> {
    // Distributions all have the same mean. Once it is taken off, the law of cosines gives the
    // correlation from the distance, and one pass serves both.
    let mut lengths = vec![0.0; shares.columns];
    vector::squared_distances(
        shares,
        &vec![1.0 / shares.rows as f64; shares.rows],
        &mut lengths,
    );
    let inverse: Vec<_> = lengths
        .iter()
        .map(|squared| squared.sqrt())
        .map(|length| if length > FLAT { 1.0 / length } else { 0.0 })
        .collect();
    let (least, greatest) = distance_range(shares);
    let per_distance = if greatest - least > FLAT {
        1.0 / (greatest - least)
    } else {
        0.0
    };
    let mut row = vec![0.0; shares.columns];
    let mut found = Vec::with_capacity(seekers.len());
    for &point in seekers {
        vector::squared_distances(shares, &shares.column(point).collect::<Vec<_>>(), &mut row);
        let (own_length, own_inverse) = (lengths[point], 0.5 * inverse[point]);
        for ((cell, length), inverse) in row.iter_mut().zip(&lengths).zip(&inverse) {
            let correlation = (own_length + length - *cell) * own_inverse * inverse;
            *cell = correlation * (1.0 - (cell.sqrt() - least) * per_distance);
        }
        row[point] = 0.0;
        found.push(highest(&row, count));
    }
    found
}

/// Equation 3: the least and the greatest distance between two different points.
#[inline(always)]
fn distance_range(shares: &Table) -> (f64, f64) {
    let (mut least, mut greatest) = (
        vec![f64::INFINITY; shares.columns],
        vec![0.0; shares.columns],
    );
    let mut row = vec![0.0; shares.columns];
    for point in 1..shares.columns {
        let earlier = &mut row[..point];
        vector::squared_distances(shares, &shares.column(point).collect::<Vec<_>>(), earlier);
        vector::update(&mut least, earlier, f64::min);
        vector::update(&mut greatest, earlier, vector::larger);
    }
    (
        least.into_iter().fold(f64::INFINITY, f64::min).sqrt(),
        vector::max(&greatest).sqrt(),
    )
}

#[inline(always)]
fn highest(scores: &[f64], count: usize) -> Vec<(f64, usize)> {
    let mut best: Vec<(f64, usize)> = Vec::with_capacity(count.min(scores.len()) + 1);
    // Each of `count` stretches holds a score as high as the least of their maxima, so lower ones cannot win.
    let mut bar = f64::INFINITY;
    for stretch in scores.chunks_exact((scores.len() / count.max(1)).max(1)) {
        bar = bar.min(vector::max(stretch));
    }
    bar = bar.next_down().max(0.0);
    for (index, &score) in scores.iter().enumerate() {
        if score > bar {
            best.insert(
                best.iter().filter(|kept| kept.0 >= score).count(),
                (score, index),
            );
            if best.len() >= count {
                best.truncate(count);
                bar = best.last().map_or(f64::INFINITY, |kept| kept.0);
            }
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    const PAPER: Regulariser = Regulariser {
        clusters: 3,
        neighbours: 10,
        strength: 0.2,
        steepness: 2.0,
    };

    #[test]
    fn penalty_matches_the_worked_example() {
        let points = [[0.7, 0.2, 0.1], [0.6, 0.3, 0.1], [0.1, 0.2, 0.7]];
        let found = neighbours(
            &Table::from_fn(3, 3, |cluster, point| points[point][cluster]),
            &[0, 1, 2],
            10,
        );
        let [(likeness, 1)] = found[0][..] else {
            panic!("{found:?}")
        };
        assert!((likeness - 0.968_301).abs() < 1e-6);
        assert!((PAPER.penalty(likeness) - 0.995_201).abs() < 1e-6);
        assert!(found[1].len() == 1 && found[2].is_empty());
    }

    /// Equations 1 to 5 and 17, term by term.
    #[test]
    fn folding_equals_the_sum_over_neighbours() {
        let mut rng = Rng::with_seed(1);
        let points = Table::from_fn(2, 40, |_, _| rng.f64());
        let targets = Table::from_fn(2, 40, |class, point| {
            f64::from(point < 9 && point % 2 == class)
        });
        let folded = PAPER.fold(&points, &targets, &mut rng.clone()).unwrap();

        let clusters = kmeans(&points, 3, &mut rng);
        let gap = |a: &[f64], b: &[f64]| {
            a.iter()
                .zip(b)
                .map(|(a, b)| (a - b).powi(2))
                .sum::<f64>()
                .sqrt()
        };
        let distribution = |n| {
            let d = [0, 1, 2].map(|i| gap(&[points[0][n], points[1][n]], &clusters.centres[i]));
            d.map(|own| (1.0 - own / d.iter().sum::<f64>()) / 2.0)
        };
        let q: Vec<_> = (0..40).map(distribution).collect();
        let gaps: Vec<_> = (0..40)
            .flat_map(|a| (0..a).map(move |b| (a, b)))
            .map(|(a, b)| gap(&q[a], &q[b]))
            .collect();
        let (low, high) = (gaps.iter().copied().fold(9.0, f64::min), vector::max(&gaps));
        let covariance = |a: usize, b: usize| vector::dot(&q[a], &q[b]) - 1.0 / 3.0;
        let penalty = |a, b| {
            let r = covariance(a, b) / (covariance(a, a) * covariance(b, b)).sqrt();
            let s = 1.0 - (gap(&q[a], &q[b]) - low) / (high - low);
            (FRAC_PI_2 * (r * s).max(0.0).powi(2)).sin()
        };
        let votes = |class: usize, k: usize| {
            let mates = (0..9).filter(|&mate| clusters.homes[mate] == clusters.homes[k]);
            mates.map(|mate| targets[class][mate]).sum::<f64>().exp()
        };
        let label = |k: usize| {
            if k < 9 {
                targets[1][k]
            } else {
                votes(1, k) / (votes(0, k) + votes(1, k))
            }
        };
        assert_eq!(folded[1][..9], targets[1][..9]);
        for (n, own) in q.iter().enumerate().skip(9) {
            let mut others: Vec<_> = (0..40).filter(|&k| k != n).collect();
            others.sort_by(|&a, &b| penalty(n, b).total_cmp(&penalty(n, a)));
            let sum: f64 = others[..10].iter().map(|&k| penalty(n, k) * label(k)).sum();
            assert!((folded[1][n] - 0.2 * vector::max(own) / 10.0 * sum).abs() < 1e-9);
        }
    }
}
