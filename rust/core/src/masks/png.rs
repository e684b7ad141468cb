//! Palette PNGs in the DAVIS layout.
//!
//! A general compressor would have to look at every pixel. The writer here turns runs into deflate's
//! "repeat the last byte" matches, and works out the checksum of each repeat in closed form.

use std::io::Cursor;
use std::sync::LazyLock;

use png::{BitDepth, ColorType, Compression, Decoder, Encoder, chunk};

use super::{Decoded, Masks, check_shape, for_each_stretch, push};
use crate::Error;

const VOID: u8 = 255;

/// The colour that DAVIS and PASCAL VOC give an id: its bits dealt to red, green and blue from the top.
pub fn colour(id: u8) -> [u8; 3] {
    [0, 1, 2].map(|channel| {
        let bit = |place: u32| (u32::from(id) >> (3 * place + channel) & 1) << (7 - place);
        (bit(0) | bit(1) | bit(2)) as u8
    })
}

/// A PNG file at the least bit depth that holds the ids.
pub fn encode(masks: Masks) -> Vec<u8> {
    let depth = match masks.runs.iter().map(|run| run[3]).max() {
        None | Some(..2) => BitDepth::One,
        Some(..4) => BitDepth::Two,
        Some(..16) => BitDepth::Four,
        Some(_) => BitDepth::Eight,
    };
    let bits = depth as usize;
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, masks.width as u32, masks.height as u32);
    encoder.set_color(ColorType::Indexed);
    encoder.set_depth(depth);
    let colours = (0..=u8::MAX).take(1 << bits).flat_map(colour);
    encoder.set_palette(colours.collect::<Vec<_>>());
    let written = encoder.write_header().and_then(|mut writer| {
        writer.write_chunk(chunk::IDAT, &compress_rows(masks, bits))?;
        writer.finish()
    });
    written.expect("a checked size can be written to memory");
    file
}

/// A grey, RGB or RGBA picture, such as a matte or a cut-out, compressed for speed.
///
/// # Errors
/// [`Error::Invalid`] when the pixels are not 1, 3 or 4 bytes for each place in the frame.
pub fn encode_pixels(pixels: &[u8], height: usize, width: usize) -> Result<Vec<u8>, Error> {
    check_shape(height, width)?;
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_color(match pixels.len() / (height * width) {
        1 => ColorType::Grayscale,
        3 => ColorType::Rgb,
        _ => ColorType::Rgba,
    });
    encoder.set_compression(Compression::Fastest);
    let written = encoder.write_header().and_then(|mut writer| {
        writer.write_image_data(pixels)?;
        writer.finish()
    });
    written.map_err(|error| Error::Invalid(error.to_string()))?;
    Ok(file)
}

/// The zlib stream of the packed rows, each led by a zero byte that means "no filter".
fn compress_rows(masks: Masks, bits: usize) -> Vec<u8> {
    let row_bits = 8 * (1 + (masks.width * bits).div_ceil(8));
    let mut packer = Packer {
        deflate: Deflate::new(),
        position: 0,
        partial: 0,
    };
    for &[y, start, stop, id] in masks.runs {
        let row = y as usize * row_bits + 8;
        packer.fill_to(row + start as usize * bits, 0);
        packer.fill_to(
            row + stop as usize * bits,
            (id * 255 / ((1 << bits) - 1)) as u8,
        );
    }
    packer.fill_to(masks.height * row_bits, 0);
    packer.deflate.finish()
}

/// Gathers pixels into bytes, most significant bits first.
struct Packer {
    deflate: Deflate,
    position: usize,
    partial: u8,
}

impl Packer {
    /// Writes up to bit `end` with `pattern`, a byte that holds one id in each of its places.
    fn fill_to(&mut self, end: usize, pattern: u8) {
        self.partial |= pattern & (0xff >> (self.position % 8));
        if let completed @ 1.. = end / 8 - self.position / 8 {
            self.deflate.repeat(self.partial, 1);
            self.deflate.repeat(pattern, completed - 1);
            self.partial = pattern;
        }
        self.partial &= !(0xff >> (end % 8));
        self.position = end;
    }
}

const END_OF_BLOCK: usize = 256;
const LONGEST_MATCH: usize = 258;
const LONGEST_MATCH_SYMBOL: usize = 285;
const ADLER_MODULUS: u64 = 65_521;

/// A complete Huffman code that favours what masks are made of: long repeats of empty or full bytes.
fn code_length(symbol: usize) -> u32 {
    match symbol {
        LONGEST_MATCH_SYMBOL => 1,
        0 | 255 => 4,
        281.. => 6,
        257.. => 7,
        END_OF_BLOCK => 10,
        _ => 11,
    }
}

/// The canonical codes of RFC 1951, with their bits in the order in which they are written.
static CODES: LazyLock<[u32; 286]> = LazyLock::new(|| {
    let (mut codes, mut next) = ([0; 286], 0u32);
    for length in 1..=11 {
        for symbol in (0..286).filter(|&symbol| code_length(symbol) == length) {
            codes[symbol] = next.reverse_bits() >> (32 - length);
            next += 1;
        }
        next <<= 1;
    }
    codes
});

/// A zlib stream of one block whose matches all have distance 1.
#[derive(Default)]
struct Deflate {
    bytes: Vec<u8>,
    buffer: u64,
    buffered: u32,
    value: u8,
    repeats: usize,
    adler: (u64, u64),
}

impl Deflate {
    fn new() -> Self {
        let mut stream = Self {
            bytes: vec![0x78, 0x01],
            adler: (1, 0),
            ..Self::default()
        };
        // The last block, with its own codes: 286 symbols, 2 distances and 19 lengths of code lengths.
        stream.put(0b101 | (286 - 257) << 3 | 1 << 8 | (19 - 4) << 13, 17);
        // The three repeat symbols are unused, and each length from 0 to 15 is written in four bits.
        for length in [0; 3].into_iter().chain([4; 16]) {
            stream.put(length, 3);
        }
        for length in (0..286).map(code_length).chain([1, 1]) {
            stream.put(length.reverse_bits() >> 28, 4);
        }
        stream
    }

    fn put(&mut self, value: u32, bits: u32) {
        self.buffer |= u64::from(value) << self.buffered;
        self.buffered += bits;
        if self.buffered >= 32 {
            self.bytes.extend((self.buffer as u32).to_le_bytes());
            self.buffer >>= 32;
            self.buffered -= 32;
        }
    }

    fn put_symbol(&mut self, symbol: usize) {
        self.put(CODES[symbol], code_length(symbol));
    }

    fn put_match(&mut self, length: usize) {
        let offset = length as u32 - 3;
        let extra = (offset | 4).ilog2() - 2;
        if length == LONGEST_MATCH {
            self.put_symbol(LONGEST_MATCH_SYMBOL);
        } else {
            self.put_symbol((257 + 4 * extra + (offset >> extra)) as usize);
            self.put(offset & ((1 << extra) - 1), extra);
        }
        self.put(0, 1);
    }

    fn repeat(&mut self, value: u8, times: usize) {
        if times > 0 && value != self.value {
            self.flush();
            self.value = value;
        }
        self.repeats += times;
    }

    fn flush(&mut self) {
        let (value, times) = (u64::from(self.value), self.repeats as u64);
        let (low, high) = self.adler;
        let ramp = times * (times + 1) / 2 % ADLER_MODULUS;
        self.adler = (
            (low + times * value) % ADLER_MODULUS,
            (high + times * low + ramp * value) % ADLER_MODULUS,
        );
        while self.repeats > 0 {
            self.put_symbol(self.value.into());
            self.repeats -= 1;
            while self.repeats >= 3 {
                let length = self.repeats.min(LONGEST_MATCH);
                self.put_match(length);
                self.repeats -= length;
            }
        }
    }

    fn finish(mut self) -> Vec<u8> {
        self.flush();
        self.put_symbol(END_OF_BLOCK);
        let tail = self.buffer.to_le_bytes();
        self.bytes
            .extend(&tail[..self.buffered.div_ceil(8) as usize]);
        let checksum = (self.adler.1 << 16 | self.adler.0) as u32;
        self.bytes.extend(checksum.to_be_bytes());
        self.bytes
    }
}

/// The runs of a palette PNG. Index 255, which DAVIS calls void, is background.
///
/// # Errors
/// [`Error::Invalid`] when the file is damaged, too large or has no palette.
pub fn decode(file: &[u8]) -> Result<Decoded, Error> {
    let damaged = |error| Error::Invalid(format!("It is not a whole PNG file ({error})."));
    let mut reader = Decoder::new(Cursor::new(file))
        .read_info()
        .map_err(damaged)?;
    let info = reader.info();
    let (height, width) = (info.height as usize, info.width as usize);
    let bits = info.bit_depth as usize;
    if info.color_type != ColorType::Indexed {
        return Err(Error::Invalid("It is not a palette PNG.".into()));
    }
    check_shape(height, width)?;

    let mut runs = Vec::new();
    let (per_byte, largest) = (8 / bits, u8::MAX >> (8 - bits));
    let mut unpack = |y: usize, row: &[u8]| {
        let mut add = |start: usize, stop: usize, id: u8| {
            if id != 0 && id != VOID && start < width {
                push(
                    &mut runs,
                    [y as i32, start as i32, stop.min(width) as i32, id.into()],
                );
            }
        };
        for_each_stretch(row, |start, stop, byte| {
            if byte == (byte & largest) * (u8::MAX / largest) {
                return add(start * per_byte, stop * per_byte, byte & largest);
            }
            for x in start * per_byte..stop * per_byte {
                add(x, x + 1, byte >> (8 - bits - x * bits % 8) & largest);
            }
        });
    };
    let stride = width.div_ceil(per_byte);
    if info.interlaced {
        let mut rows = vec![0; height * stride];
        reader.next_frame(&mut rows).map_err(damaged)?;
        rows.chunks(stride)
            .enumerate()
            .for_each(|(y, row)| unpack(y, row));
    } else {
        let mut y = 0;
        while let Some(row) = reader.next_row().map_err(damaged)? {
            unpack(y, row.data());
            y += 1;
        }
    }
    Ok(Decoded {
        height,
        width,
        runs,
    })
}
