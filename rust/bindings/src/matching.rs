//! Hamming search, keypoint tracks and their votes. Tables arrive flat, row after row.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadwriteArray1};
use pyo3::prelude::*;
use uhdseg_core::{Error, fill, hamming, matching};

use crate::error::to_py_err;

type Column<'py, T> = Bound<'py, PyArray1<T>>;

fn column<'py, Row, T: numpy::Element, const N: usize>(
    py: Python<'py>,
    rows: &[Row],
    cells: impl Fn(&Row) -> [T; N],
) -> Column<'py, T> {
    rows.iter()
        .flat_map(cells)
        .collect::<Vec<_>>()
        .into_pyarray(py)
}

#[pyfunction]
fn hamming_nearest<'py>(
    py: Python<'py>,
    query: PyReadonlyArray1<'py, u8>,
    train: PyReadonlyArray1<'py, u8>,
) -> PyResult<(Column<'py, i64>, Column<'py, i32>)> {
    let (query, train) = (
        query.as_slice()?.as_chunks().0,
        train.as_slice()?.as_chunks().0,
    );
    let found = py
        .detach(|| hamming::nearest(query, train))
        .map_err(to_py_err)?;
    Ok((
        column(py, &found, |hit| [hit.index.into()]),
        column(py, &found, |hit| [hit.distance as i32]),
    ))
}

/// Any object with these attributes; the gates are shares of the frame's width.
#[derive(FromPyObject)]
struct Rules {
    inertia: f32,
    first_gate: f32,
    least_gate: f32,
    shrink: f32,
    growth: f32,
    last_gate: f32,
    max_hamming: u32,
    follow_neighbours: bool,
}

/// For each track: id, age and misses; position, last seen position, step and gate; descriptor.
type State<'py> = (Column<'py, i64>, Column<'py, f32>, Column<'py, u8>);

#[pyclass(module = "uhdseg._native.matching")]
struct Tracks {
    tracker: matching::Tracker,
    rules: Rules,
    history: usize,
}

#[pymethods]
impl Tracks {
    #[new]
    fn new(rules: Rules, history: usize) -> Self {
        Self {
            tracker: matching::Tracker::default(),
            rules,
            history,
        }
    }

    /// Returns each keypoint's track, step and age.
    fn advance<'py>(
        &mut self,
        py: Python<'py>,
        points: PyReadonlyArray1<'py, f32>,
        descriptors: PyReadonlyArray1<'py, u8>,
        width: f32,
    ) -> PyResult<(Column<'py, i64>, Column<'py, f32>, Column<'py, u32>)> {
        let rules = matching::Rules {
            inertia: self.rules.inertia,
            first_gate: self.rules.first_gate * width,
            least_gate: self.rules.least_gate * width,
            shrink: self.rules.shrink,
            growth: self.rules.growth,
            last_gate: self.rules.last_gate * width,
            max_hamming: self.rules.max_hamming,
            follow_neighbours: self.rules.follow_neighbours,
            history: self.history,
        };
        let (points, descriptors) = (
            points.as_slice()?.as_chunks().0,
            descriptors.as_slice()?.as_chunks().0,
        );
        let seen = py
            .detach(|| self.tracker.advance(points, descriptors, &rules))
            .map_err(to_py_err)?;
        Ok((
            column(py, &seen, |point| [point.track]),
            column(py, &seen, |point| point.step),
            column(py, &seen, |point| [point.age]),
        ))
    }

    /// The living tracks, in ascending order.
    fn ids<'py>(&self, py: Python<'py>) -> Column<'py, i64> {
        column(py, &self.tracker.tracks, |track| [track.id])
    }

    /// The length of each living track's history, and all their positions.
    fn histories<'py>(&self, py: Python<'py>) -> (Column<'py, i64>, Column<'py, f32>) {
        let paths = self.tracker.history.of(&self.tracker.tracks);
        (
            column(py, &paths, |path| [path.len() as i64]),
            column(py, &paths.concat(), |point| *point),
        )
    }

    /// The next id, and everything about the tracks but their histories.
    fn state<'py>(&self, py: Python<'py>) -> (i64, State<'py>) {
        let tracks = &self.tracker.tracks;
        let counts = column(py, tracks, |track| {
            [track.id, track.age.into(), track.misses.into()]
        });
        let motion = column(py, tracks, |track| {
            let ([x, y], [seen_x, seen_y], [dx, dy]) =
                (track.position, track.last_seen, track.step);
            [x, y, seen_x, seen_y, dx, dy, track.gate]
        });
        (
            self.tracker.next_id,
            (counts, motion, column(py, tracks, |track| track.descriptor)),
        )
    }

    fn restore(
        &mut self,
        next_id: i64,
        counts: PyReadonlyArray1<'_, i64>,
        motion: PyReadonlyArray1<'_, f32>,
        descriptors: PyReadonlyArray1<'_, u8>,
    ) -> PyResult<()> {
        let (counts, motion) = (
            counts.as_slice()?.as_chunks().0,
            motion.as_slice()?.as_chunks().0,
        );
        let descriptors = descriptors.as_slice()?.as_chunks().0;
        for found in [motion.len(), descriptors.len()] {
            Error::check_size("Tracks in the snapshot", counts.len(), found).map_err(to_py_err)?;
        }
        let rows = counts.iter().zip(motion).zip(descriptors);
        let tracks = rows.map(
            |((&[id, age, misses], &[x, y, seen_x, seen_y, dx, dy, gate]), &descriptor)| {
                matching::Track {
                    id,
                    position: [x, y],
                    last_seen: [seen_x, seen_y],
                    step: [dx, dy],
                    gate,
                    age: age as u32,
                    misses: misses as u32,
                    descriptor,
                }
            },
        );
        self.tracker = matching::Tracker {
            tracks: tracks.collect(),
            next_id,
            history: Default::default(),
        };
        Ok(())
    }
}

/// Changes `votes`, two for each pixel, in place. The image has three channels.
#[pyfunction]
fn spread_votes(
    py: Python<'_>,
    mut votes: PyReadwriteArray1<'_, f32>,
    image: PyReadonlyArray1<'_, u8>,
    width: usize,
    reach: f32,
    contrast: f32,
) -> PyResult<()> {
    let (votes, image) = (
        votes.as_slice_mut()?.as_chunks_mut().0,
        image.as_slice()?.as_chunks().0,
    );
    py.detach(|| fill::spread(votes, image, width, reach, contrast))
        .map_err(to_py_err)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(spread_votes, module)?)?;
    module.add_function(wrap_pyfunction!(hamming_nearest, module)?)?;
    module.add_class::<Tracks>()
}
