//! Reduces a full-size plane, which costs what reading it from memory costs.

use multiversion::multiversion;
use ndarray::ArrayView2;

/// Exactly what halving twice by rounded means gives, without writing the plane in between.
///
/// Returns `None` unless each row is a plain slice.
#[multiversion(targets("x86_64+avx+avx2+fma"))]
pub fn quarter(plane: ArrayView2<u8>) -> Option<Vec<u8>> {
    const EVEN_BYTES: u32 = 0x00ff_00ff;
    let (height, width) = (plane.nrows() / 4, plane.ncols() / 4);
    let mut reduced = vec![0; height * width];
    for (y, out) in reduced.chunks_exact_mut(width.max(1)).enumerate() {
        let row = |k: usize| Some(&plane.row(4 * y + k).to_slice()?.as_chunks::<4>().0[..width]);
        let (a, b, c, d, out) = (row(0)?, row(1)?, row(2)?, row(3)?, &mut out[..width]);
        // A word holds two sums side by side: those of its left and of its right pair of pixels.
        let pairs = |pixels: [u8; 4]| {
            (u32::from_le_bytes(pixels) & EVEN_BYTES)
                + (u32::from_le_bytes(pixels) >> 8 & EVEN_BYTES)
        };
        let halved = |upper, lower| (pairs(upper) + pairs(lower) + 0x0002_0002) >> 2 & EVEN_BYTES;
        for x in 0..width {
            let sums = halved(a[x], b[x]) + halved(c[x], d[x]);
            out[x] = (((sums & 0xffff) + (sums >> 16) + 2) >> 2) as u8;
        }
    }
    Some(reduced)
}
