//! The patterns of vector instructions that raise no exception.

use super::machine::Value;
use crate::aes;
use crate::lanes::{build, carryless_product, low, replace, saturate, signed, unsigned};

type Read = fn(u128, u32, u32) -> i128;
type Combine = fn(i128, i128) -> i128;

/// All ones in each lane whose bit is set in `selection`.
pub fn lanes_of(selection: u32, bits: u32) -> u128 {
    build(128, bits, |i| -i128::from(selection >> i & 1))
}

pub fn saturate_unsigned(value: i128, bits: u32) -> i128 {
    value.clamp(0, (1 << bits) - 1)
}

/// Any count is allowed, and a large one shifts every bit out of a lane.
pub fn left(value: i128, count: i128) -> i128 {
    value << count.min(64)
}

pub fn right(value: i128, count: i128) -> i128 {
    value >> count.min(64)
}

/// One half of each source. An instruction with a single source has it in `b`.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub a: u128,
    pub b: u128,
    pub c: u128,
    /// Both halves of the three. The upper one of a shorter source is zero.
    pub whole: &'a [Value; 3],
    /// The bits of this half of the result.
    pub width: u32,
    /// Those of all of `b`.
    pub source_bits: u32,
    /// 1 for the upper.
    pub half: u32,
    pub immediate: u32,
    /// The operands that the instruction names, apart from an immediate.
    pub count: usize,
}

impl Sources<'_> {
    pub fn each(self, bits: u32, read: Read, combine: Combine) -> u128 {
        build(self.width, bits, |i| combine(read(self.a, bits, i), read(self.b, bits, i)))
    }

    /// The low lanes of a narrowing result come from `a`, and the high ones from `b`.
    pub fn side(self, bits: u32, lane: u32) -> (u128, u32) {
        let count = self.width / bits / 2;
        (if lane < count { self.a } else { self.b }, lane % count)
    }

    pub fn pairs(self, bits: u32, combine: Combine) -> u128 {
        build(self.width, bits, |i| {
            let (source, pair) = self.side(bits, i);
            combine(signed(source, bits, 2 * pair), signed(source, bits, 2 * pair + 1))
        })
    }

    /// Lane `i` is lane `from(i)` of the source.
    pub fn pick(self, bits: u32, from: impl Fn(u32) -> u32) -> u128 {
        build(128, bits, |i| unsigned(self.b, bits, from(i)))
    }

    /// The immediate's choice for lane `i`: among four lanes of 32 bits or less, or two of 64.
    pub fn choice(self, bits: u32, i: u32) -> u32 {
        if bits == 64 {
            self.immediate >> (2 * self.half + i) & 1
        } else {
            self.immediate >> (2 * (i % 4)) & 3
        }
    }

    /// The low half of the lanes are chosen from `a`, and the others from `b`.
    pub fn choose_from_both(self, bits: u32) -> u128 {
        build(128, bits, |i| unsigned(self.side(bits, i).0, bits, self.choice(bits, i)))
    }

    /// Chooses among the four words of the low or the high 64 bits.
    pub fn choose_words(self, which: u32) -> u128 {
        self.pick(16, |i| if i / 4 == which { 4 * which + self.choice(16, i) } else { i })
    }

    /// Within each half, by the immediate or by the lanes of a second source.
    pub fn permute(self, bits: u32) -> u128 {
        let control = |i| (unsigned(self.b, bits, i) >> (bits / 64)) as u32 % (128 / bits);
        match self.count {
            2 => self.pick(bits, |i| self.choice(bits, i)),
            _ => build(128, bits, |i| unsigned(self.a, bits, control(i))),
        }
    }

    /// Lane `i` of this half is lane `from(i)` of the whole source.
    pub fn pick_across(self, bits: u32, from: impl Fn(u32) -> u32) -> u128 {
        let count = 128 / bits;
        build(128, bits, |i| {
            unsigned(self.whole[1][(from(i) / count % 2) as usize], bits, from(i) % count)
        })
    }

    pub fn permute_halves(self) -> u128 {
        let control = (self.immediate >> (4 * self.half)) as usize;
        if control & 8 == 0 { self.whole[control >> 1 & 1][control & 1] } else { 0 }
    }

    /// The lanes of the low or the high 64 bits of both sources, in turn.
    pub fn interleave(self, bits: u32, which: u32) -> u128 {
        let source = |i: u32| if i.is_multiple_of(2) { self.a } else { self.b };
        build(128, bits, |i| unsigned(source(i), bits, which * 64 / bits + i / 2))
    }

    pub fn extend(self, read: Read, from: u32, to: u32) -> u128 {
        build(128, to, |i| read(self.whole[1][0], from, self.half * 128 / to + i))
    }

    /// The rest of the result is the first source's, or zeros if there is only one.
    pub fn move_first(self, bits: u32) -> u128 {
        replace(if self.count > 2 { self.a } else { 0 }, bits, 0, self.b)
    }

    /// From or to the high 64 bits.
    pub fn move_high(self) -> u128 {
        if self.count > 2 { replace(self.a, 64, 1, self.b) } else { self.b >> 64 }
    }

    /// The top bit of each lane of the whole source.
    pub fn signs(self, bits: u32) -> u128 {
        let lanes = self.whole[1]
            .iter()
            .flat_map(|&half| (0..128 / bits).map(move |i| signed(half, bits, i)));
        lanes.zip(0..).fold(0, |all, (lane, i)| all | u128::from(lane < 0) << i)
    }

    /// By the immediate, or by the low 64 bits of a second source.
    pub fn shift(self, bits: u32, read: Read, shift: Combine) -> u128 {
        let (source, by) = match self.count {
            2 => (self.b, self.immediate.into()),
            _ => (self.a, low(self.whole[1][0], 64)),
        };
        build(128, bits, |i| shift(read(source, bits, i), by as i128))
    }

    /// `shift` is one of `u128`'s checked ones.
    pub fn shift_bytes(self, shift: fn(u128, u32) -> Option<u128>) -> u128 {
        shift(self.b, 8 * self.immediate).unwrap_or(0)
    }

    /// Each lane by the same lane of the second source.
    pub fn shift_each(self, bits: u32, read: Read, shift: Combine) -> u128 {
        build(128, bits, |i| shift(read(self.a, bits, i), unsigned(self.b, bits, i)))
    }

    fn merge(self, mask: u128) -> u128 {
        self.a & !mask | self.b & mask
    }

    /// The immediate's eight bits are used again once they run out.
    pub fn blend(self, bits: u32) -> u128 {
        self.merge(lanes_of(self.immediate >> (self.half * 128 / bits % 8), bits))
    }

    pub fn blend_by_sign(self, bits: u32) -> u128 {
        self.merge(build(128, bits, |i| signed(self.c, bits, i) >> 127))
    }

    pub fn multiply_add_bytes(self) -> u128 {
        let product = |j| unsigned(self.a, 8, j) * signed(self.b, 8, j);
        build(self.width, 16, |i| saturate(product(2 * i) + product(2 * i + 1), 16))
    }

    pub fn multiply_add_words(self) -> u128 {
        let product = |j| signed(self.a, 16, j) * signed(self.b, 16, j);
        build(128, 32, |i| product(2 * i) + product(2 * i + 1))
    }

    pub fn multiply_even(self, read: Read) -> u128 {
        build(128, 64, |i| read(self.a, 32, 2 * i) * read(self.b, 32, 2 * i))
    }

    pub fn shuffle(self) -> u128 {
        build(self.width, 8, |i| match signed(self.b, 8, i) {
            ..0 => 0,
            index => unsigned(self.a, 8, index as u32 % (self.width / 8)),
        })
    }

    pub fn align(self) -> u128 {
        let bytes = self.width / 8;
        build(self.width, 8, |i| {
            let (source, byte) = ((i + self.immediate) / bytes, (i + self.immediate) % bytes);
            [self.b, self.a].get(source as usize).map_or(0, |&source| unsigned(source, 8, byte))
        })
    }

    /// Narrows signed lanes to `bits`, by one of the two ways of saturating.
    pub fn pack(self, bits: u32, narrow: fn(i128, u32) -> i128) -> u128 {
        build(128, bits, |i| {
            let (source, lane) = self.side(bits, i);
            narrow(signed(source, 2 * bits, lane), bits)
        })
    }

    pub fn sum_of_differences(self) -> u128 {
        let difference = |j| (unsigned(self.a, 8, j) - unsigned(self.b, 8, j)).abs();
        build(128, 64, |i| (8 * i..8 * i + 8).map(difference).sum())
    }

    pub fn sums_of_differences(self) -> u128 {
        let (Self { a, b, .. }, immediate) = (self, self.immediate >> (3 * self.half));
        build(128, 16, |i| {
            let (from_a, from_b) = (i + (immediate & 4), 4 * (immediate & 3));
            (0..4).map(|j| (unsigned(a, 8, from_a + j) - unsigned(b, 8, from_b + j)).abs()).sum()
        })
    }

    pub fn least_and_its_position(self) -> u128 {
        let lanes = (0..8).map(|i| (unsigned(self.b, 16, i), i));
        lanes.min().map_or(0, |(least, position)| least as u128 | u128::from(position) << 16)
    }

    pub fn assist_key_schedule(self) -> u128 {
        let substituted = aes::substitute(self.b);
        build(128, 32, |i| {
            let word = unsigned(substituted, 32, i | 1) as u32;
            (if i % 2 == 0 { word } else { word.rotate_right(8) ^ self.immediate }).into()
        })
    }

    pub fn carryless_product(self) -> u128 {
        let half = |vector: u128, which: u32| unsigned(vector, 64, which & 1) as u64;
        carryless_product(half(self.a, self.immediate), half(self.b, self.immediate >> 4))
    }
}
