//! The hot loops of uhdseg, over plain slices and array views.

pub mod classifiers;
pub mod cobweb;
pub mod dense;
mod error;
pub mod fill;
pub mod hamming;
pub mod masks;
pub mod matching;
pub mod render;

pub use error::Error;
