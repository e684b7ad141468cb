//! Points sorted into square cells, so that a search reads only its own neighbourhood.

use std::ops::Range;

use super::{Point, squared_distance};

const POINTS_PER_CELL: f32 = 2.0;

pub struct Grid {
    /// The points, cell by cell in reading order.
    pub points: Vec<Point>,
    /// Where each of `points` stood in the input.
    pub order: Vec<usize>,
    starts: Vec<usize>,
    origin: Point,
    side: f32,
    cells: [usize; 2],
}

impl Grid {
    /// The points must be finite.
    pub fn new(points: &[Point]) -> Self {
        let extreme = |pick: fn(f32, f32) -> f32| {
            [0, 1].map(|axis| {
                points
                    .iter()
                    .map(|point| point[axis])
                    .reduce(pick)
                    .unwrap_or(0.0)
            })
        };
        let (origin, end) = (extreme(f32::min), extreme(f32::max));
        let [width, height] = [end[0] - origin[0], end[1] - origin[1]];
        let share = POINTS_PER_CELL / points.len().max(1) as f32;
        // The second bound keeps the cells few when the points lie on a line.
        let side = (width * height * share)
            .sqrt()
            .max(width.max(height) * share)
            .max(1.0);
        let cells = [width, height].map(|length| (length / side) as usize + 1);
        let mut grid = Self {
            points: points.to_vec(),
            order: vec![0; points.len()],
            starts: vec![0; cells[0] * cells[1] + 1],
            origin,
            side,
            cells,
        };
        let cell = |point: &Point| grid.cell(1, point[1]) * cells[0] + grid.cell(0, point[0]);
        let homes: Vec<_> = points.iter().map(cell).collect();
        for &home in &homes {
            grid.starts[home] += 1;
        }
        for cell in 1..grid.starts.len() {
            grid.starts[cell] += grid.starts[cell - 1];
        }
        for (index, &home) in homes.iter().enumerate().rev() {
            grid.starts[home] -= 1;
            grid.order[grid.starts[home]] = index;
            grid.points[grid.starts[home]] = points[index];
        }
        grid
    }

    #[inline(always)]
    fn cell(&self, axis: usize, coordinate: f32) -> usize {
        (((coordinate - self.origin[axis]) / self.side) as usize).min(self.cells[axis] - 1)
    }

    /// Stretches of `points` that hold at least all those within `radius` of `centre`.
    #[inline(always)]
    pub fn around(&self, centre: Point, radius: f32) -> impl Iterator<Item = Range<usize>> {
        let span = |axis| [-radius, radius].map(|offset| self.cell(axis, centre[axis] + offset));
        let ([left, right], [top, bottom]) = (span(0), span(1));
        (top..bottom + 1).map(move |row| {
            let first = row * self.cells[0];
            self.starts[first + left]..self.starts[first + right + 1]
        })
    }

    /// The input indices of the `count` points closest to `centre`, or of all if there are fewer.
    pub fn closest(&self, centre: Point, count: usize) -> Vec<usize> {
        let mut radius = 1.5 * self.side;
        loop {
            let mut near: Vec<_> = (self.around(centre, radius).flatten())
                .map(|slot| {
                    (
                        squared_distance(centre, self.points[slot]),
                        self.order[slot],
                    )
                })
                .filter(|&(squared, _)| squared <= radius * radius)
                .collect();
            if near.len() >= count.min(self.points.len()) {
                near.sort_unstable_by_key(|&(squared, index)| (squared.to_bits(), index));
                return near.iter().take(count).map(|&(_, index)| index).collect();
            }
            radius *= 2.0;
        }
    }
}
