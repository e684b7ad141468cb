//! Removes the islands and pinholes of a mask that its logits hardly believe in.

use std::ops::Range;

use multiversion::multiversion;
use wide::f32x4;

use super::edges::sign_changes;

/// Pixels of one row with logits of one sign.
struct Run {
    row: usize,
    columns: Range<usize>,
    /// Another run of the same piece, or itself.
    parent: usize,
    /// The sum of its logits' sizes; for a run that is its own parent, that of the whole piece.
    weight: f32,
}

fn root(runs: &mut [Run], mut index: usize) -> usize {
    while runs[index].parent != index {
        runs[index].parent = runs[runs[index].parent].parent;
        index = runs[index].parent;
    }
    index
}

#[inline(always)]
fn weight(logits: &[f32]) -> f32 {
    let (fours, rest) = logits.as_chunks::<4>();
    let sums: f32x4 = fours.iter().map(|&four| f32x4::from(four)).sum();
    (sums.reduce_add() + rest.iter().sum::<f32>()).abs()
}

/// The runs on one side of the outline, joined into pieces. The object also holds together at corners.
#[multiversion(targets("x86_64+avx+avx2+fma"))]
fn pieces(logits: &[f32], width: usize, inside: bool) -> Vec<Run> {
    let (mut runs, mut above, reach): (Vec<Run>, _, _) = (vec![], 0, usize::from(inside));
    for (row, line) in logits.chunks_exact(width).enumerate() {
        let (first, mut start) = (runs.len(), 0);
        let mut close = |stop: usize| {
            if (line[start] > 0.0) == inside {
                runs.push(Run {
                    row,
                    columns: start..stop,
                    parent: runs.len(),
                    weight: weight(&line[start..stop]),
                });
            }
            start = stop;
        };
        sign_changes(line, &mut close);
        close(width);

        let mut below = first;
        while above < first && below < runs.len() {
            let (a, b) = (runs[above].columns.clone(), runs[below].columns.clone());
            let (upper, lower) = (root(&mut runs, above), root(&mut runs, below));
            if upper != lower && a.start < b.end + reach && b.start < a.end + reach {
                runs[lower].parent = upper;
                runs[upper].weight += runs[lower].weight;
            }
            *(if a.end < b.end {
                &mut above
            } else {
                &mut below
            }) += 1;
        }
        above = first;
    }
    runs
}

/// Turns over each piece that is lighter than both `least` and a `share` of the heaviest piece of the object.
///
/// Islands go first, so that the hole in one that goes is not filled.
pub fn remove_specks(logits: &mut [f32], width: usize, mut least: f32, share: f32) {
    for (inside, opposite) in [(true, -1.0), (false, 1.0)] {
        let mut runs = pieces(logits, width, inside);
        if inside {
            least = least.min(share * runs.iter().map(|run| run.weight).fold(0.0, f32::max));
        }
        for index in 0..runs.len() {
            let (piece, run) = (root(&mut runs, index), &runs[index]);
            if runs[piece].weight < least {
                logits[run.row * width..][run.columns.clone()].fill(opposite);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `#` and `.` are sure, `+` and `-` faint.
    fn cleaned(rows: &[&str], least: f32, share: f32) -> Vec<String> {
        let value = |sign| [8.0, -8.0, 0.5, -0.5]["#.+-".find(sign).unwrap()];
        let mut logits: Vec<f32> = rows.concat().chars().map(value).collect();
        remove_specks(&mut logits, rows[0].len(), least, share);
        let sign = |&logit: &f32| if logit > 0.0 { '#' } else { '.' };
        let lines = logits.chunks(rows[0].len());
        lines.map(|line| line.iter().map(sign).collect()).collect()
    }

    #[test]
    fn faint_pieces_go_and_sure_or_attached_ones_stay() {
        let rows = ["#####.+.+..+", "#-#.#.+.+...", "#####++++.#."];
        let expected = ["#####.#.#...", "###.#.#.#...", "#########.#."];
        assert_eq!(cleaned(&rows, 5.0, 0.5), expected);
    }

    #[test]
    fn a_ring_goes_whole_and_a_diagonal_stays() {
        let rows = ["###...+++.", "...+..+-+.", "....+.+++."];
        let expected = ["###.......", "...#......", "....#....."];
        assert_eq!(cleaned(&rows, 5.0, 0.5), expected);
    }

    #[test]
    fn an_object_that_is_only_a_speck_stays() {
        assert_eq!(cleaned(&["....", ".++."], 100.0, 0.5), ["....", ".##."]);
    }
}
