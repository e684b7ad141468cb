//! COCO's run lengths, which go down the columns of the whole frame and start with the background.
//!
//! Turning rows into columns and back looks only at the outline: a pixel starts or ends a vertical
//! run exactly where its row differs from the row above.

use super::{Masks, Run, check_shape};
use crate::Error;

/// Given the sorted places where a binary image changes along its lines of `length` pixels, the sorted
/// places where it changes along its `length` lines of `lines` pixels in the other direction.
fn transpose(changes: &[u32], lines: u32, length: u32) -> Vec<u32> {
    // A pixel differs from its neighbour in the line before where exactly one of the image and
    // its copy shifted by a line is set, and such stretches lie between the merged changes of both.
    let shifted = changes.iter().map(|&place| place + length);
    let mut bounds: Vec<u32> = changes.iter().copied().chain(shifted).collect();
    bounds.sort();
    let differing = bounds
        .as_chunks()
        .0
        .iter()
        .flat_map(|&[start, stop]| start..stop);
    let mut turned: Vec<u32> = differing
        .map(|place| place % length * lines + place / length)
        .collect();
    turned.sort_unstable();
    cancel_pairs(turned)
}

/// Two changes at one place are none.
fn cancel_pairs(sorted: Vec<u32>) -> Vec<u32> {
    let odd = sorted.chunk_by(u32::eq).filter(|same| same.len() % 2 == 1);
    odd.map(|same| same[0]).collect()
}

/// The lengths of the alternating background and object runs of one object.
pub fn column_counts(masks: Masks, id: u8) -> Vec<u32> {
    let (height, width) = (masks.height as u32, masks.width as u32);
    let own = masks.runs.iter().filter(|run| run[3] == i32::from(id));
    let ends = |&[y, start, stop, _]: &Run| [start, stop].map(|x| y as u32 * width + x as u32);
    let mut changes = transpose(&own.flat_map(ends).collect::<Vec<_>>(), height, width);
    if changes.last() != Some(&(height * width)) {
        changes.push(height * width);
    }
    let starts = [0].iter().chain(&changes);
    changes
        .iter()
        .zip(starts)
        .map(|(stop, start)| stop - start)
        .collect()
}

/// The runs, with id 1, of a list of column counts.
///
/// # Errors
/// [`Error::Size`] unless the counts cover the frame exactly.
pub fn from_column_counts(counts: &[u32], height: usize, width: usize) -> Result<Vec<Run>, Error> {
    check_shape(height, width)?;
    let total = counts.iter().map(|&count| count as usize).sum();
    Error::check_size("The sum of the run lengths", height * width, total)?;
    let (height, width) = (height as u32, width as u32);
    let changes = counts[..counts.len() / 2 * 2]
        .iter()
        .scan(0, |place, count| {
            *place += count;
            Some(*place)
        });
    let changes = transpose(&changes.collect::<Vec<_>>(), width, height);
    let mut runs = Vec::new();
    for &[start, stop] in changes.as_chunks().0 {
        for y in start / width..stop.div_ceil(width) {
            let [start, stop] =
                [start, stop].map(|place| place.saturating_sub(y * width).min(width));
            runs.push([y as i32, start as i32, stop as i32, 1]);
        }
    }
    Ok(runs)
}

const MORE: i64 = 0x20;
const NEGATIVE: i64 = 0x10;
const DIGIT: i64 = 0x1f;

/// COCO's compressed text: five bits to a character, and from the fourth count on the difference to the one two back.
pub fn to_text(counts: &[u32]) -> String {
    let mut text = String::with_capacity(2 * counts.len());
    for (k, &count) in counts.iter().enumerate() {
        let mut rest = i64::from(count) - if k > 2 { counts[k - 2].into() } else { 0 };
        loop {
            let digit = rest & DIGIT;
            rest >>= 5;
            let last = rest == if digit & NEGATIVE == 0 { 0 } else { -1 };
            text.push(char::from(
                b'0' + (digit | if last { 0 } else { MORE }) as u8,
            ));
            if last {
                break;
            }
        }
    }
    text
}

/// The inverse of [`to_text`].
///
/// # Errors
/// [`Error::Invalid`] when the text is not such a string.
pub fn from_text(text: &str) -> Result<Vec<u32>, Error> {
    let damaged = || Error::Invalid("The run lengths are not a COCO string.".into());
    let mut counts: Vec<u32> = Vec::new();
    let (mut value, mut shift) = (0, 0);
    for character in text.bytes() {
        if !(b'0'..=b'o').contains(&character) || shift > 35 {
            return Err(damaged());
        }
        let code = i64::from(character - b'0');
        value |= (code & DIGIT) << shift;
        shift += 5;
        if code & MORE == 0 {
            value -= if code & NEGATIVE == 0 { 0 } else { 1 << shift };
            if let [_, .., two_back, _] = counts[..] {
                value += i64::from(two_back);
            }
            counts.push(value.try_into().map_err(|_| damaged())?);
            (value, shift) = (0, 0);
        }
    }
    if shift > 0 {
        Err(damaged())
    } else {
        Ok(counts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_match_those_of_pycocotools() {
        let text = |height, width, runs| {
            to_text(&column_counts(Masks::new(height, width, runs).unwrap(), 1))
        };
        assert_eq!(text(2, 3, &[[0, 1, 3, 1], [1, 1, 2, 1]]), "231");
        assert_eq!(text(2160, 3840, &[]), "PPTm7");
    }
}
