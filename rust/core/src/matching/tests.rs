use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

use super::{grid::Grid, *};
use crate::hamming::{Descriptor, distance};

const WIDTH: f32 = 3840.0;
const PAPER: Rules = Rules {
    inertia: 0.6,
    first_gate: 0.02 * WIDTH,
    least_gate: 0.009 * WIDTH,
    shrink: 0.9,
    growth: 1.1,
    last_gate: 0.03 * WIDTH,
    max_hamming: 64,
    follow_neighbours: false,
    history: 3,
};

/// Two of these differ in the difference of their arguments.
fn with_bits(count: usize) -> Descriptor {
    std::array::from_fn(|byte| ((1u16 << count.saturating_sub(8 * byte).min(8)) - 1) as u8)
}

fn see(tracker: &mut Tracker, points: &[(Point, usize)]) -> Vec<Observation> {
    let (places, descriptors): (Vec<_>, Vec<_>) = points
        .iter()
        .map(|&(place, bits)| (place, with_bits(bits)))
        .unzip();
    tracker.advance(&places, &descriptors, &PAPER).unwrap()
}

fn after_matches(count: usize) -> Tracker {
    let mut tracker = Tracker::default();
    for _ in 0..=count {
        see(&mut tracker, &[([9.0, 9.0], 0)]);
    }
    tracker
}

#[test]
fn the_gate_settles_after_eight_matches() {
    let gate = |matches| after_matches(matches).tracks[0].gate;
    assert!((gate(0) - 76.8).abs() < 1e-3 && gate(7) > 36.0 && (gate(8) - 34.56).abs() < 1e-3);
}

#[test]
fn a_new_track_ends_at_its_fifth_miss_and_a_settled_one_at_its_thirteenth() {
    for (matches, misses) in [(0, 5), (8, 13)] {
        let mut tracker = after_matches(matches);
        for _ in 0..misses {
            assert_eq!(tracker.tracks.len(), 1);
            see(&mut tracker, &[]);
        }
        assert!(tracker.tracks.is_empty());
    }
}

#[test]
fn a_missed_track_coasts_and_resumes() {
    let mut tracker = Tracker::default();
    see(&mut tracker, &[([90.0, 100.0], 0)]);
    see(&mut tracker, &[([100.0, 100.0], 0)]);
    assert_eq!(tracker.tracks[0].predicted(&PAPER), [106.0, 100.0]);
    see(&mut tracker, &[]);
    assert_eq!(tracker.tracks[0].predicted(&PAPER), [109.6, 100.0]);
    let seen = see(&mut tracker, &[([120.0, 100.0], 64), ([500.0, 9.0], 200)]);
    assert_eq!(
        seen,
        [(0, 2), (1, 0)].map(|(track, age)| Observation {
            track,
            step: [10.0, 0.0],
            age
        })
    );
    let history = &tracker.history.of(&tracker.tracks)[0];
    assert!(history.len() == 3 && history[0] == [100.0; 2] && history[1][0].is_nan());
}

#[test]
fn only_stepless_tracks_match_anywhere_and_only_without_a_rival() {
    let continues = |matches, points: &[_]| see(&mut after_matches(matches), points)[0].track == 0;
    let far = [2000.0, 9.0];
    assert!(continues(0, &[(far, 10), ([900.0, 9.0], 40)]));
    assert!(!continues(0, &[(far, 10), ([900.0, 9.0], 11)]));
    assert!(!continues(0, &[(far, 65)]));
    assert!(!continues(1, &[(far, 0)]));
}

/// On a coarse lattice, so that ties occur.
fn keypoints() -> impl Strategy<Value = Vec<(Point, usize)>> {
    vec(
        (0..30u8, 0..12u8, 0..20usize)
            .prop_map(|(x, y, bits)| ([x, y].map(|at| 20.0 * f32::from(at)), 8 * bits)),
        0..60,
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn gated_matching_agrees_with_trying_every_pair(before in keypoints(), after in keypoints()) {
        let mut tracker = Tracker::default();
        see(&mut tracker, &before);
        see(&mut tracker, &before);
        let mut pairs = Vec::new();
        for track in &tracker.tracks {
            for (point, &(place, bits)) in after.iter().enumerate() {
                let (hamming, offset) = (distance(&track.descriptor, &with_bits(bits)), squared_distance(track.position, place));
                if hamming <= 64 && offset.sqrt() < track.gate {
                    pairs.push((hamming, offset as u32, track.id, point));
                }
            }
        }
        pairs.sort_unstable();
        let mut expected = vec![None; after.len()];
        for (_, _, track, point) in pairs {
            if !expected.contains(&Some(track)) {
                expected[point].get_or_insert(track);
            }
        }
        let found: Vec<_> = see(&mut tracker, &after).iter().map(|seen| (seen.age > 0).then_some(seen.track)).collect();
        prop_assert_eq!(found, expected);
    }

    #[test]
    fn the_grid_finds_the_closest_points(points in keypoints(), x in -900f32..1500.0, y in -900f32..900.0) {
        let places: Vec<_> = points.iter().map(|point| point.0).collect();
        let mut expected: Vec<_> = (0..places.len()).collect();
        expected.sort_by_key(|&index| squared_distance([x, y], places[index]).to_bits());
        expected.truncate(5);
        prop_assert_eq!(Grid::new(&places).closest([x, y], 5), expected);
    }
}
