//! The counts that a node keeps, from which category utility follows without a pass over them.

use std::collections::BTreeMap;

/// One value of one attribute. An instance is the sorted list of its features.
pub type Feature = u32;

/// Later features are counted sparsely, so that an attribute with a new value in every instance
/// does not make memory grow with the square of their number.
const DENSE_FEATURES: Feature = 256;

/// How often each feature occurs among the instances below a node.
#[derive(Debug, Clone, Default)]
pub struct Counts {
    size: u32,
    squares: i64,
    dense: Vec<u32>,
    sparse: BTreeMap<Feature, u32>,
}

fn split(features: &[Feature]) -> (&[Feature], &[Feature]) {
    match features.last() {
        Some(&last) if last >= DENSE_FEATURES => {
            features.split_at(features.partition_point(|&feature| feature < DENSE_FEATURES))
        }
        _ => (features, &[]),
    }
}

impl Counts {
    /// The number of instances.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// The sum of all squared counts.
    pub fn squares(&self) -> i64 {
        self.squares
    }

    /// The features that occur, ascending, with their counts.
    pub fn iter(&self) -> impl Iterator<Item = (Feature, u32)> {
        let dense = (0..).zip(self.dense.iter().copied());
        let sparse = self.sparse.iter().map(|(&feature, &n)| (feature, n));
        dense.filter(|&(_, n)| n > 0).chain(sparse)
    }

    /// The sum of the counts of `features`.
    pub(super) fn overlap(&self, features: &[Feature]) -> i64 {
        let (dense, sparse) = split(features);
        let count = |found: Option<&u32>| found.map_or(0, |&n| i64::from(n));
        let early = dense.iter().map(|&f| count(self.dense.get(f as usize)));
        let late = sparse.iter().map(|f| count(self.sparse.get(f)));
        early.sum::<i64>() + late.sum::<i64>()
    }

    /// The sum of squared counts that the union with `other` would have.
    pub(super) fn union_squares(&self, other: &Self) -> i64 {
        let product = |(&a, &b): (&u32, &u32)| u64::from(a) * u64::from(b);
        let dense: u64 = self.dense.iter().zip(&other.dense).map(product).sum();
        let (few, many) = if self.sparse.len() < other.sparse.len() {
            (&self.sparse, &other.sparse)
        } else {
            (&other.sparse, &self.sparse)
        };
        let shared = few.iter().filter_map(|(f, a)| Some((a, many.get(f)?)));
        self.squares + other.squares + 2 * (dense + shared.map(product).sum::<u64>()) as i64
    }

    pub(super) fn add(&mut self, features: &[Feature]) {
        let (dense, sparse) = split(features);
        if let Some(&last) = dense.last()
            && self.dense.len() <= last as usize
        {
            self.dense.resize(last as usize + 1, 0);
        }
        let mut overlap = 0;
        let mut raise = |count: &mut u32| {
            overlap += i64::from(*count);
            *count += 1;
        };
        for &feature in dense {
            raise(&mut self.dense[feature as usize]);
        }
        for &feature in sparse {
            raise(self.sparse.entry(feature).or_default());
        }
        self.squares += 2 * overlap + features.len() as i64;
        self.size += 1;
    }

    /// Takes out an instance that was added before.
    pub(super) fn subtract(&mut self, features: &[Feature]) {
        let (dense, sparse) = split(features);
        let mut overlap = 0;
        for &feature in dense {
            let count = &mut self.dense[feature as usize];
            overlap += i64::from(*count);
            *count -= 1;
        }
        for &feature in sparse {
            let count = self.sparse.remove(&feature).unwrap_or_default();
            overlap += i64::from(count);
            if count > 1 {
                self.sparse.insert(feature, count - 1);
            }
        }
        self.squares += features.len() as i64 - 2 * overlap;
        self.size -= 1;
    }

    pub(super) fn absorb(&mut self, other: &Self) {
        self.squares = self.union_squares(other);
        self.size += other.size;
        self.dense
            .resize(self.dense.len().max(other.dense.len()), 0);
        for (count, more) in self.dense.iter_mut().zip(&other.dense) {
            *count += more;
        }
        for (&feature, more) in &other.sparse {
            *self.sparse.entry(feature).or_default() += more;
        }
    }
}
