//! The two semi-supervised classifiers of Kerul'-Kmec, Pulc and Holeňa (2018).
//!
//! Tables hold one row for each feature or class and one column for each point, so that every
//! inner loop runs along the points. Targets give each labelled point a distribution over the
//! classes, and each unlabelled point zeros.

pub mod fuzzy_cmeans;
mod kmeans;
pub mod perceptron;
pub mod regulariser;
mod table;
mod vector;

pub use fastrand::Rng;
pub use table::Table;
