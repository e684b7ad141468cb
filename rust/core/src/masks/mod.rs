//! Object masks as horizontal runs. Only encoding a map of ids looks at every pixel.

pub mod matte;
pub mod png;
pub mod rle;

use crate::Error;

/// `[y, start, stop, id]`, with `stop` exclusive.
pub type Run = [i32; 4];

/// The longest side of a frame. Products of two sides fit an `i32`.
pub const MAX_SIDE: usize = 32_768;

/// Runs that are known to lie inside their frame, in reading order and without overlaps.
#[derive(Debug, Clone, Copy)]
pub struct Masks<'a> {
    height: usize,
    width: usize,
    runs: &'a [Run],
}

/// The size and place of one object.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Region {
    pub id: u8,
    pub area: u64,
    /// The mean `x` and `y` of its pixels.
    pub centroid: [f64; 2],
    /// Left, top, right and bottom, all inclusive.
    pub bounds: [i32; 4],
}

fn check_shape(height: usize, width: usize) -> Result<(), Error> {
    if (1..=MAX_SIDE).contains(&height) && (1..=MAX_SIDE).contains(&width) {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "A mask of {width} x {height} pixels cannot be used: each side must be from 1 to {MAX_SIDE}."
    )))
}

/// Appends a run, or lengthens the last one if they join.
fn push(runs: &mut Vec<Run>, run: Run) {
    match runs.last_mut() {
        Some(last) if [last[0], last[2], last[3]] == [run[0], run[1], run[3]] => last[2] = run[2],
        _ => runs.push(run),
    }
}

/// Calls `visit(start, stop, value)` for each stretch of equal bytes other than zero.
fn for_each_stretch(row: &[u8], mut visit: impl FnMut(usize, usize, u8)) {
    let mut start = 0;
    while let Some(&value) = row.get(start) {
        let (blocks, _) = row[start..].as_chunks::<32>();
        let whole = blocks.iter().take_while(|&&block| block == [value; 32]);
        let mut stop = start + 32 * whole.count();
        stop += row[stop..].iter().take_while(|&&v| v == value).count();
        if value != 0 {
            visit(start, stop, value);
        }
        start = stop;
    }
}

/// The runs of a row-major map of ids.
pub fn encode(ids: &[u8], width: usize) -> Vec<Run> {
    let mut runs = Vec::new();
    for (y, row) in ids.chunks(width.max(1)).enumerate() {
        for_each_stretch(row, |start, stop, id| {
            runs.push([y as i32, start as i32, stop as i32, id.into()]);
        });
    }
    runs
}

impl<'a> Masks<'a> {
    /// # Errors
    /// [`Error::Invalid`] when a run is empty, out of order or outside the frame.
    pub fn new(height: usize, width: usize, runs: &'a [Run]) -> Result<Self, Error> {
        check_shape(height, width)?;
        let mut reached = (0, 0);
        for run @ &[y, start, stop, id] in runs {
            let inside = y < height as i32 && 0 <= start && start < stop && stop <= width as i32;
            if !inside || (y, start) < reached || !(1..=255).contains(&id) {
                return Err(Error::Invalid(format!(
                    "The run {run:?} is empty, out of order or outside the {width} x {height} frame."
                )));
            }
            reached = (y, stop);
        }
        Ok(Self {
            height,
            width,
            runs,
        })
    }

    /// Writes the ids into a window `width` pixels wide whose first pixel is `(left, top)`.
    pub fn paint(self, window: &mut [u8], left: i32, top: i32, width: usize) {
        let first = self.runs.partition_point(|run| run[0] < top);
        let rows = window.len() / width.max(1);
        let column = |x: i32| (i64::from(x) - i64::from(left)).clamp(0, width as i64) as usize;
        for &[y, start, stop, id] in &self.runs[first..] {
            let row = y.abs_diff(top) as usize;
            if row >= rows {
                break;
            }
            window[row * width..][column(start)..column(stop)].fill(id as u8);
        }
    }

    /// The id of the pixel nearest to a point, or 0.
    pub fn at(self, x: f64, y: f64) -> u8 {
        if x.is_nan() || y.is_nan() {
            return 0;
        }
        let (x, y) = (x.round_ties_even() as i32, y.round_ties_even() as i32);
        let next = self.runs.partition_point(|run| (run[0], run[2]) <= (y, x));
        match self.runs.get(next) {
            Some(run) if run[0] == y && run[1] <= x => run[3] as u8,
            _ => 0,
        }
    }

    /// Every object that has a pixel, in ascending order of id.
    pub fn regions(self) -> Vec<Region> {
        let unseen = Region {
            id: 0,
            area: 0,
            centroid: [0.0; 2],
            bounds: [i32::MAX, i32::MAX, 0, 0],
        };
        let mut regions = vec![unseen; 256];
        for &[y, start, stop, id] in self.runs {
            let region = &mut regions[id as usize];
            let [left, top, right, _] = region.bounds;
            let length = f64::from(stop - start);
            region.id = id as u8;
            region.area += length as u64;
            region.centroid[0] += length * f64::from(start + stop - 1) / 2.0;
            region.centroid[1] += length * f64::from(y);
            region.bounds = [left.min(start), top.min(y), right.max(stop - 1), y];
        }
        regions.retain(|region| region.area > 0);
        for region in &mut regions {
            region.centroid = region.centroid.map(|sum| sum / region.area as f64);
        }
        regions
    }

    /// Replaces each id by its entry in `table`; an entry of 0 removes the object.
    pub fn renumber(self, table: &[u8; 256]) -> Vec<Run> {
        let mut runs = Vec::with_capacity(self.runs.len());
        for &[y, start, stop, id] in self.runs {
            if let new @ 1.. = table[id as usize] {
                push(&mut runs, [y, start, stop, new.into()]);
            }
        }
        runs
    }

    /// Both sets of masks, with these on top.
    ///
    /// # Errors
    /// [`Error::Size`] when the frames differ.
    pub fn over(self, below: Masks) -> Result<Vec<Run>, Error> {
        let mut runs = Vec::with_capacity(self.runs.len() + below.runs.len());
        self.check_same_frame(below)?;
        self.sweep(below.runs, |y, start, stop, [upper, lower]| {
            push(
                &mut runs,
                [y, start, stop, if upper > 0 { upper } else { lower }],
            );
        });
        Ok(runs)
    }

    /// For each id, the pixels that have it in both masks and in either one.
    ///
    /// # Errors
    /// [`Error::Size`] when the frames differ.
    pub fn overlap(self, other: Masks) -> Result<Overlap, Error> {
        let (mut both, mut either) = ([0; 256], [0; 256]);
        self.check_same_frame(other)?;
        self.sweep(other.runs, |_, start, stop, [ours, theirs]| {
            let length = (stop - start) as u64;
            either[ours as usize] += length;
            let counts = if ours == theirs {
                &mut both
            } else {
                &mut either
            };
            counts[theirs as usize] += length;
        });
        either[0] = 0;
        Ok(Overlap { both, either })
    }

    fn check_same_frame(self, other: Masks) -> Result<(), Error> {
        Error::check_size("The height of the masks", self.height, other.height)?;
        Error::check_size("The width of the masks", self.width, other.width)
    }

    /// Calls `visit(y, start, stop, ids)` for each stretch that either side covers and in which neither changes.
    fn sweep(self, other: &[Run], mut visit: impl FnMut(i32, i32, i32, [i32; 2])) {
        const END: Run = [i32::MAX, 0, 0, 0];
        let mut sources = [self.runs.iter(), other.iter()];
        let mut heads = sources.each_mut().map(|runs| *runs.next().unwrap_or(&END));
        while heads != [END; 2] {
            let (y, start) = (heads[0][0], heads[0][1]).min((heads[1][0], heads[1][1]));
            let begun = heads.map(|head| (head[0], head[1]) == (y, start));
            let change = |k: usize| match (begun[k], heads[k][0] == y) {
                (true, _) => heads[k][2],
                (false, true) => heads[k][1],
                (false, false) => i32::MAX,
            };
            let stop = change(0).min(change(1));
            visit(
                y,
                start,
                stop,
                [0, 1].map(|k| if begun[k] { heads[k][3] } else { 0 }),
            );
            for k in (0..2).filter(|&k| begun[k]) {
                heads[k][1] = stop;
                if stop == heads[k][2] {
                    heads[k] = *sources[k].next().unwrap_or(&END);
                }
            }
        }
    }
}

/// Pixel counts by id. They stay integers so that the caller decides what an empty union scores.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Overlap {
    pub both: [u64; 256],
    pub either: [u64; 256],
}

/// Runs together with the size of their frame, as read from a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Decoded {
    pub height: usize,
    pub width: usize,
    pub runs: Vec<Run>,
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// Maps with long and short stretches, so that both the block and the byte comparisons run.
    fn maps(width: usize, height: usize, ids: u8) -> impl Strategy<Value = Vec<u8>> {
        let stretch = (
            prop_oneof![Just(0), 0..=ids],
            prop_oneof![1..4usize, 1..900usize],
        );
        prop::collection::vec(stretch, 1..30).prop_map(move |stretches| {
            let pixels = stretches
                .into_iter()
                .flat_map(|(id, length)| vec![id; length]);
            pixels.cycle().take(width * height).collect()
        })
    }

    fn pairs() -> impl Strategy<Value = (usize, usize, Vec<u8>, Vec<u8>)> {
        let ids = prop::sample::select(vec![1, 3, 15, 254]);
        (1..400usize, 1..9usize, ids)
            .prop_flat_map(|(w, h, ids)| (Just(w), Just(h), maps(w, h, ids), maps(w, h, ids)))
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn runs_behave_like_the_map((width, height, a, b) in pairs()) {
            let (runs_a, runs_b) = (encode(&a, width), encode(&b, width));
            let (upper, lower) = (Masks::new(height, width, &runs_a)?, Masks::new(height, width, &runs_b)?);
            let mut painted = vec![0; a.len()];
            upper.paint(&mut painted, 0, 0, width);
            prop_assert_eq!(&painted, &a);

            let stacked: Vec<u8> = a.iter().zip(&b).map(|(&a, &b)| if a > 0 { a } else { b }).collect();
            prop_assert_eq!(upper.over(lower)?, encode(&stacked, width));

            let counted = upper.overlap(lower)?;
            for id in 1..4 {
                let both = a.iter().zip(&b).filter(|&(&a, &b)| a == id && b == id).count();
                let either = a.iter().zip(&b).filter(|&(&a, &b)| a == id || b == id).count();
                prop_assert_eq!(counted.both[id as usize], both as u64);
                prop_assert_eq!(counted.either[id as usize], either as u64);
            }
        }

        #[test]
        fn files_keep_every_pixel((width, height, ids, _) in pairs()) {
            let runs = encode(&ids, width);
            let masks = Masks::new(height, width, &runs)?;
            prop_assert_eq!(&png::decode(&png::encode(masks))?.runs, &runs);

            let first = masks.renumber(&std::array::from_fn(|id| u8::from(id == 1)));
            let counts = rle::from_text(&rle::to_text(&rle::column_counts(masks, 1)))?;
            prop_assert_eq!(rle::from_column_counts(&counts, height, width)?, first);
        }

        #[test]
        fn any_text_is_read_or_refused(text in "[0-o]{0,24}") {
            if let Ok(runs) = rle::from_text(&text).and_then(|counts| rle::from_column_counts(&counts, 3, 4)) {
                prop_assert!(Masks::new(3, 4, &runs).is_ok());
            }
        }
    }

    #[test]
    fn overlapping_runs_are_refused() {
        assert!(Masks::new(2, 9, &[[0, 0, 5, 1], [0, 4, 6, 2]]).is_err());
        assert!(Masks::new(2, 9, &[[-1, 0, 5, 1]]).is_err());
    }
}
