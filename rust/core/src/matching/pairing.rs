//! Decides which keypoint continues which track.

use multiversion::multiversion;

use super::{Point, Rules, Track, grid::Grid, squared_distance};
use crate::hamming::{self, Descriptor};

/// A match from anywhere must be this much closer than the runner-up.
const RATIO: f32 = 0.75;

/// For each keypoint, the index of the track that it continues.
pub fn pair(
    tracks: &[Track],
    points: &[Point],
    descriptors: &[Descriptor],
    rules: &Rules,
) -> Vec<Option<u32>> {
    let mut owners = vec![None; points.len()];
    let mut taken = vec![false; tracks.len()];
    let mut claim = |track: usize, point: usize, taken: &mut [bool]| {
        if !taken[track] && owners[point].is_none() {
            (taken[track], owners[point]) = (true, Some(track as u32));
        }
    };
    let mut candidates = gated(tracks, points, descriptors, rules);
    // The order of preference matters only among candidates that share a track or a keypoint.
    let (mut on_track, mut on_point) = (vec![0u8; tracks.len()], vec![0u8; points.len()]);
    for &Candidate { track, point, .. } in &candidates {
        for count in [&mut on_track[track as usize], &mut on_point[point as usize]] {
            *count = count.saturating_add(1);
        }
    }
    candidates.retain(|candidate| {
        let (track, point) = (candidate.track as usize, candidate.point as usize);
        let contested = on_track[track] > 1 || on_point[point] > 1;
        if !contested {
            claim(track, point, &mut taken);
        }
        contested
    });
    candidates.sort_unstable();
    for Candidate { track, point, .. } in candidates {
        claim(track as usize, point as usize, &mut taken);
    }
    let stepless: Vec<_> = (0..tracks.len())
        .filter(|&track| !taken[track] && tracks[track].age == 0)
        .collect();
    for (track, point) in anywhere(tracks, &stepless, descriptors, rules) {
        claim(track, point, &mut taken);
    }
    owners
}

/// The fields' order is the order of preference.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    hamming: u32,
    /// The bits of the squared distance from the prediction, which sort as it does.
    offset: u32,
    track: u32,
    point: u32,
}

#[multiversion(targets("x86_64+avx2+popcnt"))]
fn gated(
    tracks: &[Track],
    points: &[Point],
    descriptors: &[Descriptor],
    rules: &Rules,
) -> Vec<Candidate> {
    let grid = Grid::new(points);
    let sorted: Vec<_> = grid.order.iter().map(|&point| descriptors[point]).collect();
    let mut candidates = Vec::with_capacity(tracks.len());
    for (index, track) in tracks.iter().enumerate() {
        let (centre, radius) = (track.predicted(rules), track.gate);
        for slots in grid.around(centre, radius) {
            // Few descriptors pass, so testing them first leaves the branch predictable.
            for (slot, descriptor) in slots.clone().zip(&sorted[slots]) {
                let hamming = hamming::distance(&track.descriptor, descriptor);
                if hamming > rules.max_hamming {
                    continue;
                }
                let squared = squared_distance(centre, grid.points[slot]);
                if squared < radius * radius {
                    candidates.push(Candidate {
                        hamming,
                        offset: squared.to_bits(),
                        track: index as u32,
                        point: grid.order[slot] as u32,
                    });
                }
            }
        }
    }
    candidates
}

/// Pairs of a seeking track and a keypoint that are each other's nearest, with no close rival.
fn anywhere(
    tracks: &[Track],
    seekers: &[usize],
    descriptors: &[Descriptor],
    rules: &Rules,
) -> Vec<(usize, usize)> {
    let sought: Vec<_> = seekers
        .iter()
        .map(|&track| tracks[track].descriptor)
        .collect();
    // The search fails only without keypoints, and then nothing matches.
    let forward = hamming::nearest(&sought, descriptors).unwrap_or_default();
    let distinct: Vec<_> = (seekers.iter().zip(forward))
        .filter(|(_, found)| found.distance <= rules.max_hamming)
        .filter(|(_, found)| (found.distance as f32) < RATIO * found.runner_up as f32)
        .map(|(&track, found)| (track, found.index as usize))
        .collect();
    let found: Vec<_> = distinct
        .iter()
        .map(|&(_, point)| descriptors[point])
        .collect();
    let known: Vec<_> = tracks.iter().map(|track| track.descriptor).collect();
    let backward = hamming::nearest(&found, &known).unwrap_or_default();
    (distinct.into_iter().zip(backward))
        .filter_map(|(pair, back)| (back.index as usize == pair.0).then_some(pair))
        .collect()
}
