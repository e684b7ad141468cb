//! A perceptron with one tanh layer and a softmax output, trained by full-batch Adam.

use std::{
    array::from_fn,
    ops::{Deref, DerefMut},
};

use fastrand::Rng;
use multiversion::multiversion;

use super::{Table, vector};
use crate::Error;

const LANES: usize = 16;
const MOMENTUM: f64 = 0.9;
const SQUARE_MOMENTUM: f64 = 0.999;

/// One value for each point of a block, which goes through the network together.
/// It is aligned so that no vector straddles two cache lines.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Lanes([f64; LANES]);

impl Deref for Lanes {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        &self.0
    }
}

impl DerefMut for Lanes {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.0
    }
}

/// Each layer has a row for each of its units. The last column multiplies `bias`.
#[derive(Debug, Clone)]
pub struct Perceptron {
    pub hidden: Table,
    pub output: Table,
    /// 1, or 0 for a network without biases.
    pub bias: f64,
}

impl Perceptron {
    /// Draws Glorot's uniform weights.
    pub fn new(features: usize, units: usize, classes: usize, bias: f64, rng: &mut Rng) -> Self {
        let mut layer = |units: usize, inputs: usize| {
            let limit = (6.0 / (units + inputs) as f64).sqrt();
            Table::from_fn(units, inputs + 1, |_, _| limit * (2.0 * rng.f64() - 1.0))
        };
        Self {
            hidden: layer(units, features),
            output: layer(classes, units),
            bias,
        }
    }

    /// Lessens the mean over the points of `-sum(targets * ln(output))`.
    ///
    /// # Errors
    /// When the tables do not fit each other or the network.
    pub fn fit(
        &mut self,
        points: &Table,
        targets: &Table,
        epochs: usize,
        rate: f64,
    ) -> Result<(), Error> {
        self.check(points)?;
        targets.check_targets(points)?;
        Error::check_size("Classes", self.output.rows, targets.rows)?;
        let (inputs, wanted) = (blocks(points, Some(self.bias)), blocks(targets, None));
        let mut moments = vec![(0.0, 0.0); self.hidden.values.len() + self.output.values.len()];
        let (mut decay, mut square_decay) = (1.0, 1.0);
        for _ in 0..epochs {
            let slopes = gradient(self, &inputs, &wanted, points.columns);
            (decay, square_decay) = (decay * MOMENTUM, square_decay * SQUARE_MOMENTUM);
            let pace = rate * (1.0 - square_decay).sqrt() / (1.0 - decay);
            for ((weight, slope), (mean, square)) in self.weights().zip(slopes).zip(&mut moments) {
                *mean = MOMENTUM * *mean + (1.0 - MOMENTUM) * slope;
                *square = SQUARE_MOMENTUM * *square + (1.0 - SQUARE_MOMENTUM) * slope * slope;
                *weight -= pace * *mean / (square.sqrt() + 1e-8);
            }
        }
        Ok(())
    }

    /// The probability of each class at each point.
    ///
    /// # Errors
    /// When the points have another number of features than the network.
    pub fn predict(&self, points: &Table) -> Result<Table, Error> {
        self.check(points)?;
        let outputs = outputs(self, &blocks(points, Some(self.bias)));
        Ok(Table::from_fn(
            self.output.rows,
            points.columns,
            |class, point| outputs[point / LANES][class][point % LANES],
        ))
    }

    fn check(&self, points: &Table) -> Result<(), Error> {
        Error::check_size(
            "Weights of an output",
            self.hidden.rows + 1,
            self.output.columns,
        )?;
        Error::check_size(
            "Weights of a hidden unit",
            points.rows + 1,
            self.hidden.columns,
        )
    }

    fn weights(&mut self) -> impl Iterator<Item = &mut f64> {
        self.hidden.values.iter_mut().chain(&mut self.output.values)
    }

    /// `activity` has one entry more than there are hidden units, which holds the bias.
    #[inline(always)]
    fn forward(&self, inputs: &[Lanes], activity: &mut [Lanes], shares: &mut [Lanes]) {
        for (unit, active) in activity[..self.hidden.rows].iter_mut().enumerate() {
            *active = weighted_sum(&self.hidden[unit], inputs);
        }
        for active in &mut activity[..self.hidden.rows] {
            for value in active.iter_mut() {
                let decayed = vector::exp(-2.0 * value.abs());
                *value = ((1.0 - decayed) / (1.0 + decayed)).copysign(*value);
            }
            keep_lanes_together();
        }
        let (mut top, mut total) = ([f64::NEG_INFINITY; LANES], [0.0; LANES]);
        for (class, share) in shares.iter_mut().enumerate() {
            *share = weighted_sum(&self.output[class], activity);
            vector::update(&mut top, share, vector::larger);
        }
        for share in shares.iter_mut() {
            vector::update(share, &top, |logit, top| vector::exp(logit - top));
            vector::update(&mut total, share, |total, share| total + share);
        }
        for share in shares {
            vector::update(share, &total, |share, total| share / total);
        }
    }
}

/// One row for each block of points, padded with zeros, and perhaps a constant last column.
fn blocks(table: &Table, constant: Option<f64>) -> Table<Lanes> {
    let width = table.rows + usize::from(constant.is_some());
    Table::from_fn(
        table.columns.div_ceil(LANES),
        width,
        |block, row| match constant {
            Some(constant) if row == table.rows => Lanes([constant; LANES]),
            _ => Lanes(from_fn(|lane| {
                table[row].get(block * LANES + lane).copied().unwrap_or(0.0)
            })),
        },
    )
}

#[inline(always)]
fn weighted_sum(weights: &[f64], inputs: &[Lanes]) -> Lanes {
    let mut sum = Lanes::default();
    for (weight, input) in weights.iter().zip(inputs) {
        vector::update(&mut sum, input, |sum, input| sum + weight * input);
    }
    sum
}

/// Adds one block's part to the slopes of a unit's weights.
#[inline(always)]
fn accumulate(slopes: &mut [Lanes], error: Lanes, inputs: &[Lanes]) {
    for (slope, input) in slopes.iter_mut().zip(inputs) {
        let mut part = error;
        vector::update(&mut part, input, |error, input| error * input);
        vector::update(&mut part, slope, |part, slope| part + slope);
        *slope = part;
        keep_lanes_together();
    }
}

/// Keeps the optimiser from vectorising the enclosing loop across its units, which takes slow gathers.
#[inline(always)]
fn keep_lanes_together() {
    std::hint::black_box(());
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn outputs(network: &Perceptron, inputs: &Table<Lanes>) -> Table<Lanes> {
    let mut activity = vec![Lanes([network.bias; LANES]); network.output.columns];
    let mut shares = Table::zeros(inputs.rows, network.output.rows);
    for block in 0..inputs.rows {
        network.forward(&inputs[block], &mut activity, &mut shares[block]);
    }
    shares
}

/// The slope of the loss in each of [`Perceptron::weights`].
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn gradient(
    network: &Perceptron,
    inputs: &Table<Lanes>,
    targets: &Table<Lanes>,
    count: usize,
) -> Vec<f64> {
    let Perceptron {
        hidden,
        output,
        bias,
    } = network;
    let mut activity = vec![Lanes([*bias; LANES]); output.columns];
    let mut errors = vec![Lanes::default(); output.rows];
    let mut hidden_slopes = Table::<Lanes>::zeros(hidden.rows, hidden.columns);
    let mut output_slopes = Table::<Lanes>::zeros(output.rows, output.columns);
    let outgoing = Table::from_fn(hidden.rows, output.rows, |unit, class| output[class][unit]);
    let ones = vec![1.0; output.rows];
    for block in 0..inputs.rows {
        network.forward(&inputs[block], &mut activity, &mut errors);
        let weight = weighted_sum(&ones, &targets[block]);
        for (class, error) in errors.iter_mut().enumerate() {
            vector::update(error, &weight, |share, weight| share * weight);
            vector::update(error, &targets[block][class], |share, target| {
                share - target
            });
            accumulate(&mut output_slopes[class], *error, &activity);
        }
        for unit in 0..hidden.rows {
            let mut error = weighted_sum(&outgoing[unit], &errors);
            vector::update(&mut error, &activity[unit], |error, active| {
                error * (1.0 - active * active)
            });
            accumulate(&mut hidden_slopes[unit], error, &inputs[block]);
        }
    }
    let slopes = hidden_slopes.values.iter().chain(&output_slopes.values);
    slopes
        .map(|lanes| lanes.iter().sum::<f64>() / count as f64)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::{super::regulariser::Regulariser, *};

    #[test]
    fn the_gradient_of_the_regularised_loss_matches_finite_differences() {
        let mut rng = Rng::with_seed(3);
        let points = Table::from_fn(4, 37, |_, _| 4.0 * rng.f64() - 2.0);
        let labels = Table::from_fn(3, 37, |class, point| {
            f64::from(point < 12 && point % 3 == class)
        });
        let regulariser = Regulariser {
            clusters: 5,
            neighbours: 10,
            strength: 0.2,
            steepness: 2.0,
        };
        let targets = regulariser.fold(&points, &labels, &mut rng).unwrap();
        for bias in [0.0, 1.0] {
            let network = Perceptron::new(4, 5, 3, bias, &mut rng);
            let loss = |index: usize, nudge: f64| {
                let mut nudged = network.clone();
                *nudged.weights().nth(index).unwrap() += nudge;
                let shares = nudged.predict(&points).unwrap().values;
                -vector::reduce(
                    &targets.values,
                    &shares,
                    0.0,
                    |target, share| target * share.ln(),
                    |a, b| a + b,
                ) / 37.0
            };
            let slopes = gradient(
                &network,
                &blocks(&points, Some(bias)),
                &blocks(&targets, None),
                37,
            );
            assert_eq!(slopes.len(), 5 * 5 + 3 * 6);
            for (index, slope) in slopes.into_iter().enumerate() {
                let measured = (loss(index, 1e-5) - loss(index, -1e-5)) / 2e-5;
                assert!(
                    (slope - measured).abs() < 1e-7,
                    "weight {index}: {slope} against {measured}"
                );
            }
        }
    }
}
