//! Exhaustive search among 256-bit descriptors.
//!
//! Each vector lane holds one query, and the candidates are broadcast word by word. So the
//! candidates are read as they lie, and nothing is ever summed across lanes.

use std::array::from_fn;

use rayon::prelude::*;

use crate::Error;

pub type Descriptor = [u8; 32];

const LANES: usize = 16;
/// Below this many pairs, waking other threads costs more than it saves.
const PAIRS_PER_TASK: usize = 1 << 20;

type Lanes = [u32; LANES];
type Words = [u32; 8];
/// Entry `w` holds word `w` of each of [`LANES`] queries.
type Block = [Lanes; 8];
type Kernel = fn(&Block, &[Descriptor]) -> [Nearest; LANES];

/// The closest candidate to one query; the lowest index wins a tie.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Nearest {
    pub index: u32,
    pub distance: u32,
    /// The distance to the next closest candidate, or `u32::MAX` without one.
    pub runner_up: u32,
}

/// The number of bits in which two descriptors differ.
#[inline(always)]
pub fn distance(a: &Descriptor, b: &Descriptor) -> u32 {
    let pairs = a.as_chunks().0.iter().zip(b.as_chunks().0);
    pairs
        .map(|(&a, &b)| (u64::from_ne_bytes(a) ^ u64::from_ne_bytes(b)).count_ones())
        .sum()
}

/// Finds the closest of `train` for each of `query`.
///
/// # Errors
/// [`Error::Invalid`] when there are queries but no candidates.
pub fn nearest(query: &[Descriptor], train: &[Descriptor]) -> Result<Vec<Nearest>, Error> {
    if train.is_empty() && !query.is_empty() {
        let cause = "There are no descriptors to search among. Pass at least one row as `train`.";
        return Err(Error::Invalid(cause.into()));
    }
    Ok(search(kernels()[0], query, train))
}

fn search(kernel: Kernel, query: &[Descriptor], train: &[Descriptor]) -> Vec<Nearest> {
    let mut found = vec![Nearest::default(); query.len()];
    let run = |(query, found): (&[Descriptor], &mut [Nearest])| {
        for (query, found) in query.chunks(LANES).zip(found.chunks_mut(LANES)) {
            let rows: [Words; LANES] = from_fn(|lane| query.get(lane).map_or([0; 8], words));
            let block = from_fn(|word| from_fn(|lane| rows[lane][word]));
            found.copy_from_slice(&kernel(&block, train)[..query.len()]);
        }
    };
    let per_task = (PAIRS_PER_TASK / train.len().max(1) + 1).next_multiple_of(LANES);
    if query.len() <= per_task {
        run((query, &mut found));
    } else {
        let tasks = query.par_chunks(per_task);
        tasks.zip(found.par_chunks_mut(per_task)).for_each(run);
    }
    found
}

/// The kernels that this processor can run, fastest first.
fn kernels() -> Vec<Kernel> {
    let mut kernels: Vec<Kernel> = Vec::new();
    #[cfg(target_arch = "x86_64")]
    {
        if is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512vpopcntdq") {
            // SAFETY: the processor has both features that the kernel is compiled for.
            kernels.push(|block, train| unsafe { x86::avx512(block, train) });
        }
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has the feature that the kernel is compiled for.
            kernels.push(|block, train| unsafe { x86::avx2(block, train) });
        }
    }
    #[cfg(target_arch = "aarch64")]
    if std::arch::is_aarch64_feature_detected!("neon") {
        // SAFETY: the processor has the feature that the kernel is compiled for.
        kernels.push(|block, train| unsafe { arm::neon(block, train) });
    }
    kernels.push(portable);
    kernels
}

#[inline(always)]
fn words(descriptor: &Descriptor) -> Words {
    from_fn(|word| u32::from_ne_bytes(descriptor.as_chunks().0[word]))
}

/// Keeps each lane's two least distances. Inlined, it takes on its caller's instruction set.
#[inline(always)]
fn scan(train: &[Descriptor], distances: impl Fn(Words) -> Lanes) -> [Nearest; LANES] {
    let (mut index, mut best, mut second) = ([0; LANES], [u32::MAX; LANES], [u32::MAX; LANES]);
    for (candidate, descriptor) in train.iter().enumerate() {
        let found = distances(words(descriptor));
        for lane in 0..LANES {
            let closer = found[lane] < best[lane];
            index[lane] = if closer {
                candidate as u32
            } else {
                index[lane]
            };
            second[lane] = second[lane].min(best[lane].max(found[lane]));
            best[lane] = best[lane].min(found[lane]);
        }
    }
    from_fn(|lane| Nearest {
        index: index[lane],
        distance: best[lane],
        runner_up: second[lane],
    })
}

fn portable(block: &Block, train: &[Descriptor]) -> [Nearest; LANES] {
    scan(train, |words| {
        let mut sum = [0; LANES];
        for (queries, word) in block.iter().zip(words) {
            for lane in 0..LANES {
                sum[lane] += (queries[lane] ^ word).count_ones();
            }
        }
        sum
    })
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Block, Descriptor, LANES, Nearest, scan};

    #[target_feature(enable = "avx512f,avx512vpopcntdq")]
    pub fn avx512(block: &Block, train: &[Descriptor]) -> [Nearest; LANES] {
        let block: [__m512i; 8] = cast(*block);
        scan(train, |words| {
            let mut sum = _mm512_setzero_si512();
            for word in 0..8 {
                let differing =
                    _mm512_xor_si512(block[word], _mm512_set1_epi32(words[word] as i32));
                sum = _mm512_add_epi32(sum, _mm512_popcnt_epi32(differing));
            }
            cast(sum)
        })
    }

    /// Looks up the bit count of each nibble, and widens the byte sums only once.
    #[target_feature(enable = "avx2")]
    pub fn avx2(block: &Block, train: &[Descriptor]) -> [Nearest; LANES] {
        let block: [[__m256i; 2]; 8] = cast(*block);
        let counts: [u8; 32] = std::array::from_fn(|nibble| (nibble % 16).count_ones() as u8);
        let count =
            |bits| _mm256_shuffle_epi8(cast(counts), _mm256_and_si256(bits, cast([15u8; 32])));
        let half = |words: [u32; 8], half: usize| {
            let mut bytes = _mm256_setzero_si256();
            for word in 0..8 {
                let differing =
                    _mm256_xor_si256(block[word][half], _mm256_set1_epi32(words[word] as i32));
                bytes = _mm256_add_epi8(bytes, count(differing));
                bytes = _mm256_add_epi8(bytes, count(_mm256_srli_epi16::<4>(differing)));
            }
            _mm256_madd_epi16(
                _mm256_maddubs_epi16(bytes, _mm256_set1_epi8(1)),
                _mm256_set1_epi16(1),
            )
        };
        scan(train, |words| cast([half(words, 0), half(words, 1)]))
    }
}

#[cfg(target_arch = "aarch64")]
mod arm {
    use std::arch::aarch64::*;
    use std::array::from_fn;

    use bytemuck::cast;

    use super::{Block, Descriptor, LANES, Nearest, scan};

    /// Counts the bits of each byte, and widens the byte sums only once.
    #[target_feature(enable = "neon")]
    pub fn neon(block: &Block, train: &[Descriptor]) -> [Nearest; LANES] {
        let block: [[[u8; 16]; 4]; 8] = cast(*block);
        scan(train, |words| {
            let mut bytes = [vdupq_n_u8(0); 4];
            for (queries, word) in block.iter().zip(words) {
                let word = vreinterpretq_u8_u32(vdupq_n_u32(word));
                for (sum, &four) in bytes.iter_mut().zip(queries) {
                    *sum = vaddq_u8(*sum, vcntq_u8(veorq_u8(cast(four), word)));
                }
            }
            let sums: [uint32x4_t; 4] = from_fn(|quarter| vpaddlq_u16(vpaddlq_u8(bytes[quarter])));
            cast(sums)
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    fn naive(query: &Descriptor, train: &[Descriptor]) -> Nearest {
        let bits = |other: &Descriptor| (0..32).map(|i| (query[i] ^ other[i]).count_ones()).sum();
        let mut ranked: Vec<(u32, u32)> = train.iter().map(bits).zip(0..).collect();
        ranked.sort_unstable();
        Nearest {
            index: ranked[0].1,
            distance: ranked[0].0,
            runner_up: ranked.get(1).map_or(u32::MAX, |next| next.0),
        }
    }

    /// The constant ones bring ties and the extreme distances 0 and 256.
    fn descriptor() -> impl Strategy<Value = Descriptor> {
        prop_oneof![4 => any::<Descriptor>(), 1 => Just([0; 32]), 1 => Just([255; 32])]
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_kernel_agrees_with_the_naive_search(query in vec(descriptor(), 0..40), train in vec(descriptor(), 1..40)) {
            let expected: Vec<_> = query.iter().map(|row| naive(row, &train)).collect();
            for kernel in kernels() {
                prop_assert_eq!(&search(kernel, &query, &train), &expected);
            }
            for (row, found) in query.iter().zip(expected) {
                prop_assert_eq!(distance(row, &train[found.index as usize]), found.distance);
            }
        }
    }
}
