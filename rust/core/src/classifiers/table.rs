//! A matrix whose rows are slices.

use std::ops::{Index, IndexMut};

use crate::Error;

#[derive(Debug, Clone, PartialEq)]
pub struct Table<T = f64> {
    pub values: Vec<T>,
    pub rows: usize,
    pub columns: usize,
}

impl<T: Copy + Default> Table<T> {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self {
            values: vec![T::default(); rows * columns],
            rows,
            columns,
        }
    }

    pub fn from_fn(rows: usize, columns: usize, mut value: impl FnMut(usize, usize) -> T) -> Self {
        let mut values = Vec::with_capacity(rows * columns);
        for row in 0..rows {
            values.extend((0..columns).map(|column| value(row, column)));
        }
        Self {
            values,
            rows,
            columns,
        }
    }

    pub fn column(&self, column: usize) -> impl Iterator<Item = T> {
        (0..self.rows).map(move |row| self[row][column])
    }

    pub fn select_columns(&self, columns: &[usize]) -> Self {
        Self::from_fn(self.rows, columns.len(), |row, column| {
            self[row][columns[column]]
        })
    }
}

impl Table {
    /// Checks that these are the targets of `points`, and that every class has a labelled point.
    pub(super) fn check_targets(&self, points: &Table) -> Result<(), Error> {
        Error::check_size("Labels, one for each point", points.columns, self.columns)?;
        if self.rows == 0
            || (0..self.rows).any(|class| self[class].iter().all(|&share| share <= 0.0))
        {
            return Err(Error::Invalid(
                "Every class needs a labelled point. Label one, or leave the class out.".into(),
            ));
        }
        Ok(())
    }

    pub(super) fn is_labelled(&self, point: usize) -> bool {
        self.column(point).any(|share| share > 0.0)
    }
}

impl<T> Index<usize> for Table<T> {
    type Output = [T];

    #[inline(always)]
    fn index(&self, row: usize) -> &[T] {
        &self.values[row * self.columns..][..self.columns]
    }
}

impl<T> IndexMut<usize> for Table<T> {
    #[inline(always)]
    fn index_mut(&mut self, row: usize) -> &mut [T] {
        &mut self.values[row * self.columns..][..self.columns]
    }
}
