//! Semi-supervised kernel fuzzy c-means: equations 9 to 12.
//!
//! A class may have several centres. Each point then deals only with the class's nearest one.

use fastrand::Rng;
use multiversion::multiversion;

use super::{Table, kmeans::kmeans, vector};
use crate::Error;

/// Stands in for the zero distance of a point on a centre, which so gets membership 1.
const TOUCHING: f64 = 1e-100;

#[derive(Debug, Clone, Copy)]
pub enum Kernel {
    /// `exp(-|x - v|^2 / sigma^2)`
    Gaussian { sigma: f64 },
    /// `(x . v + offset)^degree`, scaled so that `K(x, x) = 1`.
    Polynomial { degree: u32, offset: f64 },
}

#[derive(Debug, Clone)]
pub struct Model {
    pub kernel: Kernel,
    /// The exponent m, above 1.
    pub fuzziness: f64,
    /// For each class, its centres.
    pub centres: Vec<Vec<Vec<f64>>>,
}

#[derive(Debug, Clone, Copy)]
pub struct Schedule {
    pub max_rounds: usize,
    /// The fit ends once no membership moves this far in a round.
    pub tolerance: f64,
}

/// How the points stand to the classes: one row for each class.
pub struct Affinity {
    pub memberships: Table,
    /// `ln K`, which still ranks the classes where `1 - K` has rounded to 1.
    pub log_kernel: Table,
    /// `K` as a share of its row's largest value, so that it cannot vanish everywhere.
    relative_kernel: Table,
    nearest_centre: Table<usize>,
}

impl Affinity {
    fn new(classes: usize, points: usize) -> Self {
        Self {
            memberships: Table::zeros(classes, points),
            log_kernel: Table::zeros(classes, points),
            relative_kernel: Table::zeros(classes, points),
            nearest_centre: Table::zeros(classes, points),
        }
    }
}

/// The means of each class's labelled points, split by k-means into at most `per_class` groups.
///
/// # Errors
/// When the targets do not fit the points, or a class has no labelled point.
pub fn first_centres(
    points: &Table,
    targets: &Table,
    per_class: usize,
    seed: u64,
) -> Result<Vec<Vec<Vec<f64>>>, Error> {
    targets.check_targets(points)?;
    let mut rng = Rng::with_seed(seed);
    let centres = |class: usize| {
        let shares = &targets[class];
        if per_class == 1 {
            let mean = |feature| vector::dot(&points[feature], shares) / vector::sum(shares);
            return vec![(0..points.rows).map(mean).collect()];
        }
        let typical = 0.5 * vector::max(shares);
        let members: Vec<_> = (0..points.columns)
            .filter(|&point| shares[point] > typical)
            .collect();
        kmeans(&points.select_columns(&members), per_class, &mut rng).centres
    };
    Ok((0..targets.rows).map(centres).collect())
}

impl Model {
    /// Moves the centres until the memberships settle. Returns the rounds taken and whether they did.
    ///
    /// # Errors
    /// When the targets do not fit the points or the centres.
    pub fn fit(
        &mut self,
        points: &Table,
        targets: &Table,
        schedule: Schedule,
    ) -> Result<(usize, bool), Error> {
        targets.check_targets(points)?;
        Error::check_size("Classes", self.centres.len(), targets.rows)?;
        self.check(points)?;
        Ok(iterate(self, points, targets, schedule))
    }

    /// # Errors
    /// When the points have another number of features than the centres.
    pub fn predict(&self, points: &Table) -> Result<Affinity, Error> {
        self.check(points)?;
        let mut affinity = Affinity::new(self.centres.len(), points.columns);
        measure(self, points, &mut affinity);
        Ok(affinity)
    }

    fn check(&self, points: &Table) -> Result<(), Error> {
        let mut centres = self.centres.iter().flatten();
        centres.try_for_each(|centre| Error::check_size("Features", centre.len(), points.rows))
    }
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn iterate(
    model: &mut Model,
    points: &Table,
    targets: &Table,
    schedule: Schedule,
) -> (usize, bool) {
    let free: Vec<_> = (0..points.columns)
        .map(|point| f64::from(!targets.is_labelled(point)))
        .collect();
    let mut affinity = Affinity::new(targets.rows, points.columns);
    let mut previous = Table::zeros(targets.rows, points.columns);
    let mut round = 0;
    loop {
        measure(model, points, &mut affinity);
        let memberships = &mut affinity.memberships;
        for class in 0..targets.rows {
            vector::update(&mut memberships[class], &free, |share, free| share * free);
        }
        vector::update(&mut memberships.values, &targets.values, |share, given| {
            share + given
        });
        let moved = vector::reduce(
            &memberships.values,
            &previous.values,
            0.0,
            |a, b| (a - b).abs(),
            vector::larger,
        );
        let settled = round > 0 && moved < schedule.tolerance;
        if settled || round == schedule.max_rounds {
            return (round, settled);
        }
        move_centres(model, points, &mut affinity);
        std::mem::swap(&mut previous, &mut affinity.memberships);
        round += 1;
    }
}

/// Equation 11.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn measure(model: &Model, points: &Table, affinity: &mut Affinity) {
    let mut scratch = vec![0.0; points.columns];
    let mut least_gap = vec![1.0; points.columns];
    for (class, centres) in model.centres.iter().enumerate() {
        let (best, nearest) = (
            &mut affinity.log_kernel[class],
            &mut affinity.nearest_centre[class],
        );
        nearest.fill(0);
        for (index, centre) in centres.iter().enumerate() {
            if index == 0 {
                log_kernel(model.kernel, points, centre, best);
            } else {
                log_kernel(model.kernel, points, centre, &mut scratch);
                vector::keep_best(best, nearest, &scratch, index);
            }
        }
        let top = vector::max(best);
        let (peak, relative, gaps) = (
            vector::exp(top),
            &mut affinity.relative_kernel[class],
            &mut affinity.memberships[class],
        );
        vector::update(relative, best, |_, log| vector::exp(log - top));
        vector::update(gaps, relative, |_, share| {
            vector::larger(1.0 - share * peak, TOUCHING)
        });
        vector::update(&mut least_gap, gaps, f64::min);
    }
    let totals = &mut scratch;
    totals.fill(0.0);
    for class in 0..model.centres.len() {
        let shares = &mut affinity.memberships[class];
        vector::update(shares, &least_gap, |gap, least| least / gap);
        if model.fuzziness != 2.0 {
            shares
                .iter_mut()
                .for_each(|share| *share = share.powf(1.0 / (model.fuzziness - 1.0)));
        }
        vector::update(totals, shares, |total, share| total + share);
    }
    for class in 0..model.centres.len() {
        vector::update(&mut affinity.memberships[class], totals, |share, total| {
            share / total
        });
    }
}

#[inline(always)]
fn log_kernel(kernel: Kernel, points: &Table, centre: &[f64], logs: &mut [f64]) {
    match kernel {
        Kernel::Gaussian { sigma } => {
            vector::squared_distances(points, centre, logs);
            let scale = -1.0 / (sigma * sigma);
            logs.iter_mut().for_each(|squared| *squared *= scale);
        }
        Kernel::Polynomial { degree, offset } => {
            let own = vector::dot(centre, centre) + offset;
            for (point, log) in logs.iter_mut().enumerate() {
                let pairs = points.column(point).zip(centre);
                let (cross, other) = pairs.fold((offset, offset), |(cross, other), (x, v)| {
                    (cross + x * v, other + x * x)
                });
                *log = f64::from(degree) * (cross / (own * other).sqrt()).clamp(TOUCHING, 1.0).ln();
            }
        }
    }
}

/// Equation 12. The weights overwrite `relative_kernel`.
#[inline(always)]
fn move_centres(model: &mut Model, points: &Table, affinity: &mut Affinity) {
    let mut own = vec![0.0; points.columns];
    for (class, centres) in model.centres.iter_mut().enumerate() {
        let (weights, shares) = (
            &mut affinity.relative_kernel[class],
            &affinity.memberships[class],
        );
        if model.fuzziness == 2.0 {
            vector::update(weights, shares, |kernel, share| kernel * share * share);
        } else {
            vector::update(weights, shares, |kernel, share| {
                kernel * share.powf(model.fuzziness)
            });
        }
        for (index, centre) in centres.iter_mut().enumerate() {
            for ((own, &weight), &nearest) in own
                .iter_mut()
                .zip(&*weights)
                .zip(&affinity.nearest_centre[class])
            {
                *own = if nearest == index { weight } else { 0.0 };
            }
            let total = vector::sum(&own);
            if total > f64::MIN_POSITIVE {
                for (feature, middle) in centre.iter_mut().enumerate() {
                    *middle = vector::dot(&points[feature], &own) / total;
                }
            }
        }
    }
}
