//! Spreads the votes of labelled points over an image, as far as its edges let them.
//!
//! This is the recursive filter of Gastal and Oliveira's domain transform (2011).

use crate::Error;

/// Each pass goes along the rows and then the columns, so more passes get round more corners.
const PASSES: usize = 3;
/// Where no vote arrives, this trace decides against the object. It also keeps subnormals away.
const TRACE: Votes = [1e-12, 1e-9];

/// For the object and against it.
pub type Votes = [f32; 2];

/// Smooths `votes` in place over about `reach` pixels. A colour difference of `contrast`, summed
/// over the channels, hinders them as much as that distance does.
///
/// # Errors
/// When the votes and the image differ in size, or are not whole rows.
pub fn spread(
    votes: &mut [Votes],
    image: &[[u8; 3]],
    width: usize,
    reach: f32,
    contrast: f32,
) -> Result<(), Error> {
    Error::check_size("Votes, one for each pixel", image.len(), votes.len())?;
    if image.is_empty() || !image.len().is_multiple_of(width) {
        return Err(Error::Invalid(format!(
            "{} pixels do not make rows of {width}.",
            image.len()
        )));
    }
    let differences = |offset: usize| -> Vec<u8> {
        let pairs = image.iter().zip(&image[offset..]);
        pairs
            .map(|(a, b)| {
                (0..3).fold(0u8, |sum, channel| {
                    sum.saturating_add(a[channel].abs_diff(b[channel]))
                })
            })
            .collect()
    };
    let (across, down) = (differences(1), differences(width));
    for vote in votes.iter_mut() {
        *vote = [vote[0] + TRACE[0], vote[1] + TRACE[1]];
    }
    for pass in 0..PASSES {
        // Each pass is half as wide as the last, and wipes out its streaks.
        let sharpness = (1 << pass) as f32;
        let carried: [f32; 256] = std::array::from_fn(|difference| {
            (-sharpness * (1.0 / reach + difference as f32 / contrast)).exp()
        });
        for (row, links) in votes.chunks_mut(width).zip(across.chunks(width)) {
            let links = &links[..width - 1];
            let mut last = row[0];
            for (vote, &link) in row[1..].iter_mut().zip(links) {
                last = blend(vote, last, carried[usize::from(link)]);
            }
            for (vote, &link) in row.iter_mut().zip(links).rev() {
                last = blend(vote, last, carried[usize::from(link)]);
            }
        }
        for (upper, &link) in down.iter().enumerate() {
            let above = votes[upper];
            blend(&mut votes[upper + width], above, carried[usize::from(link)]);
        }
        for (upper, &link) in down.iter().enumerate().rev() {
            let below = votes[upper + width];
            blend(&mut votes[upper], below, carried[usize::from(link)]);
        }
    }
    Ok(())
}

fn blend(vote: &mut Votes, other: Votes, carried: f32) -> Votes {
    *vote = [0, 1].map(|side| (1.0 - carried) * vote[side] + carried * other[side]);
    *vote
}

#[cfg(test)]
mod tests {
    #[test]
    fn votes_stop_at_an_edge_and_not_halfway() {
        let image: Vec<_> = (0..200)
            .map(|pixel| [if pixel % 20 < 15 { 0 } else { 80 }; 3])
            .collect();
        let mut votes = vec![[0.0; 2]; 200];
        (votes[101], votes[117]) = ([1.0, 0.0], [0.0, 1.0]);
        super::spread(&mut votes, &image, 20, 10.0, 30.0).unwrap();
        for (pixel, [object, rest]) in votes.into_iter().enumerate() {
            assert_eq!(object > rest, pixel % 20 < 15, "pixel {pixel}");
        }
    }
}
