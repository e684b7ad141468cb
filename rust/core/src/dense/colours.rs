//! Histograms that tell the object's colours from its surroundings'.

use super::canvas::{Canvas, Pixel, split};

const CELLS: usize = 6;
pub const GLOBAL_BINS: usize = 16 * 16 * 16;
/// A coarser histogram for each cell of a grid over the canvas.
pub const LOCAL_BINS: usize = CELLS * CELLS * 8 * 8 * 8;

/// The weight of the object and of the background in one bin.
pub type Count = [f32; 2];

#[inline(always)]
fn levels(pixel: Pixel) -> [usize; 3] {
    // Most real colours are near grey, so chroma's bins are finest there.
    let chroma = |value: f32| 8.5 + 10.0 * value / (value.abs() + 0.4);
    [4.0 * pixel[0] + 8.0, chroma(pixel[1]), chroma(pixel[2])].map(|level| split(level, 15.0).0)
}

#[inline(always)]
pub fn global_bin(pixel: Pixel) -> usize {
    let [y, u, v] = levels(pixel);
    (y * 16 + u) * 16 + v
}

/// The local bin of a pixel at `(x, y)` on a canvas of this side, from its global one.
#[inline(always)]
pub fn local_bin(global: usize, x: usize, y: usize, side: usize) -> usize {
    let cell = y * CELLS / side * CELLS + x * CELLS / side;
    ((cell * 8 + (global >> 9)) * 8 + (global >> 5 & 7)) * 8 + (global >> 1 & 7)
}

/// Lets each bin spill into its neighbours along an axis of `length` bins that lie `stride` apart.
#[inline(always)]
pub fn spill(counts: &mut [Count], length: usize, stride: usize) {
    let original = counts.as_flattened().to_vec();
    let (line, stride) = (2 * length * stride, 2 * stride);
    for (out, from) in counts
        .as_flattened_mut()
        .chunks_mut(line)
        .zip(original.chunks(line))
    {
        out[stride..]
            .iter_mut()
            .zip(from)
            .for_each(|(out, from)| *out += 0.3 * from);
        out.iter_mut()
            .zip(&from[stride..])
            .for_each(|(out, from)| *out += 0.3 * from);
    }
}

/// A smooth stand-in for the log of object over background, from about -2.5 to 2.5.
#[inline(always)]
pub fn log_ratio([object, background]: Count) -> f32 {
    let root = ((object + 2.0) / (background + 2.0)).sqrt().sqrt();
    3.0 * (root - 1.0) / (root + 1.0)
}

/// The global histogram followed by the local ones. The canvas's fourth channel weighs each pixel.
pub fn count_colours(canvas: Canvas, mask: &[f32]) -> Vec<Count> {
    let mut counts = vec![[0.0; 2]; GLOBAL_BINS + LOCAL_BINS];
    let (global, local) = counts.split_at_mut(GLOBAL_BINS);
    for (y, (pixels, mask)) in canvas
        .pixels
        .chunks(canvas.side)
        .zip(mask.chunks(canvas.side))
        .enumerate()
    {
        for (x, (&pixel, &share)) in pixels.iter().zip(mask).enumerate() {
            let bin = global_bin(pixel);
            for count in [
                &mut global[bin],
                &mut local[local_bin(bin, x, y, canvas.side)],
            ] {
                *count = [
                    count[0] + share * pixel[3],
                    count[1] + (1.0 - share) * pixel[3],
                ];
            }
        }
    }
    [1, 16, 256]
        .into_iter()
        .for_each(|stride| spill(global, 16, stride));
    [512, 512 * CELLS]
        .into_iter()
        .for_each(|stride| spill(local, CELLS, stride));
    counts
}

/// For each pixel, from 0 to 1, how much more common its colour is in `counts`' object than in the whole image.
pub fn colour_match(image: &[Pixel], counts: &[Count]) -> Vec<f32> {
    let bins: Vec<_> = image.iter().map(|&pixel| global_bin(pixel)).collect();
    let mut here = vec![[0.0; 2]; GLOBAL_BINS];
    bins.iter().for_each(|&bin| here[bin][1] += 1.0);
    [1, 16, 256]
        .into_iter()
        .for_each(|stride| spill(&mut here, 16, stride));
    let total = |counts: &[Count], k: usize| counts.iter().map(|count| count[k]).sum::<f32>() + 1.0;
    let (object_total, image_total) = (total(&counts[..GLOBAL_BINS], 0), total(&here, 1));
    let share = |bin: usize| {
        let object = counts[bin][0] / object_total;
        object / (object + 2.0 * here[bin][1] / image_total)
    };
    bins.into_iter().map(share).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_side_with_where_they_were_seen() {
        let (red, grey, unseen) = (
            [-0.5, -0.5, 1.2, 1.0],
            [0.0, 0.0, 0.0, 1.0],
            [1.5, 1.0, -1.0, 1.0],
        );
        let mask: Vec<f32> = (0..1024).map(|i| f32::from(i < 300)).collect();
        let pixels: Vec<_> = mask
            .iter()
            .map(|&share| if share > 0.0 { red } else { grey })
            .collect();
        let counts = count_colours(
            Canvas {
                pixels: &pixels,
                side: 32,
            },
            &mask,
        );
        let [red, grey, unseen] =
            [red, grey, unseen].map(|pixel| log_ratio(counts[global_bin(pixel)]));
        assert!(red > 1.0 && grey < -1.0 && unseen == 0.0);
    }
}
