//! The life of a track: it starts, is matched or coasts, and ends.

use super::{Point, grid::Grid, history::History, pairing::pair};
use crate::{Error, hamming::Descriptor};

/// How many matched neighbours lend a new point its step.
const LENDERS: usize = 5;

/// The paper's constants c1 to c6, in that order and with lengths in pixels, and three more.
#[derive(Debug, Clone, Copy)]
pub struct Rules {
    pub inertia: f32,
    pub first_gate: f32,
    pub least_gate: f32,
    pub shrink: f32,
    pub growth: f32,
    pub last_gate: f32,
    pub max_hamming: u32,
    /// Whether a new track is expected to move as its neighbours did, instead of standing still.
    pub follow_neighbours: bool,
    /// How many frames of each track are kept.
    pub history: usize,
}

#[derive(Debug, Clone)]
pub struct Track {
    pub id: i64,
    /// Where it was seen, or where it has coasted to since.
    pub position: Point,
    pub last_seen: Point,
    pub step: Point,
    /// The radius of the search around the predicted position.
    pub gate: f32,
    /// How often it has been matched.
    pub age: u32,
    /// Frames since it was last seen.
    pub misses: u32,
    pub descriptor: Descriptor,
}

impl Track {
    #[inline(always)]
    pub fn predicted(&self, rules: &Rules) -> Point {
        [0, 1].map(|axis| self.position[axis] + rules.inertia * self.step[axis])
    }

    fn follow(&mut self, point: Point, descriptor: Descriptor, rules: &Rules) {
        let frames = (self.misses + 1) as f32;
        self.step = [0, 1].map(|axis| (point[axis] - self.last_seen[axis]) / frames);
        (self.position, self.last_seen, self.descriptor) = (point, point, descriptor);
        self.gate = rules.least_gate.max(rules.shrink * self.gate);
        self.age += 1;
        self.misses = 0;
    }

    fn coast(&mut self, rules: &Rules) {
        self.position = self.predicted(rules);
        self.step = self.step.map(|length| rules.inertia * length);
        self.gate *= rules.growth;
        self.misses += 1;
    }
}

/// What became of one keypoint. At age 0 it starts a track, and its step is its neighbours' median.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Observation {
    pub track: i64,
    pub step: Point,
    pub age: u32,
}

#[derive(Debug, Clone, Default)]
pub struct Tracker {
    /// The living tracks, in ascending order of id.
    pub tracks: Vec<Track>,
    pub next_id: i64,
    pub history: History,
}

impl Tracker {
    /// Takes the keypoints of the next frame, and reports on each in the same order.
    ///
    /// # Errors
    /// When the two slices differ in length, or a position is not finite.
    pub fn advance(
        &mut self,
        points: &[Point],
        descriptors: &[Descriptor],
        rules: &Rules,
    ) -> Result<Vec<Observation>, Error> {
        Error::check_size(
            "Descriptors, one for each position",
            points.len(),
            descriptors.len(),
        )?;
        if !points.as_flattened().iter().all(|value| value.abs() < 1e9) {
            return Err(Error::Invalid(
                "Keypoint positions must be finite numbers of pixels.".into(),
            ));
        }
        let owners = pair(&self.tracks, points, descriptors, rules);
        let mut sightings = vec![None; self.tracks.len()];
        for (point, &owner) in owners.iter().enumerate() {
            if let Some(track) = owner {
                sightings[track as usize] = Some(point as u32);
            }
        }
        let mut observations = vec![Observation::default(); points.len()];
        for (track, sighting) in self.tracks.iter_mut().zip(sightings) {
            let Some(point) = sighting.map(|point| point as usize) else {
                track.coast(rules);
                continue;
            };
            track.follow(points[point], descriptors[point], rules);
            observations[point] = Observation {
                track: track.id,
                step: track.step,
                age: track.age,
            };
        }
        let (matched, new): (Vec<_>, Vec<_>) =
            (0..points.len()).partition(|&point| owners[point].is_some());
        let (places, steps): (Vec<_>, Vec<_>) = (matched.into_iter())
            .map(|point| (points[point], observations[point].step))
            .unzip();
        let lenders = Grid::new(&places);
        for point in new {
            let step = median_step(&steps, &lenders.closest(points[point], LENDERS));
            observations[point] = self.start(points[point], descriptors[point], step, rules);
        }
        self.tracks.retain(|track| track.gate <= rules.last_gate);
        self.history.record(&self.tracks, rules.history);
        Ok(observations)
    }

    fn start(
        &mut self,
        position: Point,
        descriptor: Descriptor,
        step: Point,
        rules: &Rules,
    ) -> Observation {
        let id = self.next_id;
        let track = Track {
            id,
            position,
            last_seen: position,
            step: if rules.follow_neighbours {
                step
            } else {
                [0.0; 2]
            },
            gate: rules.first_gate,
            age: 0,
            misses: 0,
            descriptor,
        };
        self.tracks.push(track);
        self.next_id += 1;
        Observation {
            track: id,
            step,
            age: 0,
        }
    }
}

fn median_step(steps: &[Point], chosen: &[usize]) -> Point {
    [0, 1].map(|axis| {
        let mut lengths: Vec<_> = chosen.iter().map(|&index| steps[index][axis]).collect();
        lengths.sort_unstable_by(f32::total_cmp);
        lengths.get(lengths.len() / 2).copied().unwrap_or(0.0)
    })
}
