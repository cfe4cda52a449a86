//! Vector instructions that compute one register from two, and raise no exception.

use yaxpeax_x86::long_mode::Opcode::{self, *};

use crate::aes;
use crate::lanes::{build, carryless_product, low, saturate, signed, unsigned};

/// All ones in each lane whose bit is set in `selection`.
pub fn lanes_of(selection: u32, bits: u32) -> u128 {
    build(128, bits, |i| -i128::from(selection >> i & 1))
}

/// `a` is the destination, of `width` bits: 64 for MMX, otherwise 128.
pub fn apply(
    opcode: Opcode,
    width: u32,
    a: u128,
    b: u128,
    immediate: u32,
    xmm0: u128,
) -> Option<u128> {
    type Read = fn(u128, u32, u32) -> i128;
    type Combine = fn(i128, i128) -> i128;
    let each = |bits, read: Read, combine: Combine| {
        build(width, bits, |i| combine(read(a, bits, i), read(b, bits, i)))
    };
    // The low half of the result comes from `a`, and the high half from `b`.
    let halves = |bits: u32, i: u32| {
        let half = width / bits / 2;
        (if i < half { a } else { b }, i % half)
    };
    let pairs = |bits, combine: Combine| {
        build(width, bits, |i| {
            let (source, pair) = halves(bits, i);
            combine(signed(source, bits, 2 * pair), signed(source, bits, 2 * pair + 1))
        })
    };
    let extend = |read: Read, from, to| build(128, to, |i| read(b, from, i));
    let blend = |mask: u128| a & !mask | b & mask;
    let by_sign = |bits| blend(build(128, bits, |i| signed(xmm0, bits, i) >> 127));
    Some(match opcode {
        LDDQU | MOVNTDQA => b,
        MOVSLDUP => build(128, 32, |i| unsigned(b, 32, i & !1)),
        MOVSHDUP => build(128, 32, |i| unsigned(b, 32, i | 1)),

        PABSB => each(8, signed, |_, y| y.abs()),
        PABSW => each(16, signed, |_, y| y.abs()),
        PABSD => each(32, signed, |_, y| y.abs()),
        PSIGNB => each(8, signed, |x, y| x * y.signum()),
        PSIGNW => each(16, signed, |x, y| x * y.signum()),
        PSIGND => each(32, signed, |x, y| x * y.signum()),
        PHADDW => pairs(16, |x, y| x + y),
        PHADDD => pairs(32, |x, y| x + y),
        PHADDSW => pairs(16, |x, y| saturate(x + y, 16)),
        PHSUBW => pairs(16, |x, y| x - y),
        PHSUBD => pairs(32, |x, y| x - y),
        PHSUBSW => pairs(16, |x, y| saturate(x - y, 16)),
        PMULHRSW => each(16, signed, |x, y| (x * y + 0x4000) >> 15),
        PMADDUBSW => build(width, 16, |i| {
            let product = |j| unsigned(a, 8, j) * signed(b, 8, j);
            saturate(product(2 * i) + product(2 * i + 1), 16)
        }),
        PSHUFB => build(width, 8, |i| match signed(b, 8, i) {
            ..0 => 0,
            index => unsigned(a, 8, index as u32 % (width / 8)),
        }),
        PALIGNR => build(width, 8, |i| {
            let (source, byte) = ((i + immediate) / (width / 8), (i + immediate) % (width / 8));
            [b, a].get(source as usize).map_or(0, |&source| unsigned(source, 8, byte))
        }),

        PBLENDW => blend(lanes_of(immediate, 16)),
        BLENDPS => blend(lanes_of(immediate, 32)),
        BLENDPD => blend(lanes_of(immediate, 64)),
        PBLENDVB => by_sign(8),
        BLENDVPS => by_sign(32),
        BLENDVPD => by_sign(64),
        PMINSB => each(8, signed, i128::min),
        PMINSD => each(32, signed, i128::min),
        PMINUW => each(16, unsigned, i128::min),
        PMINUD => each(32, unsigned, i128::min),
        PMAXSB => each(8, signed, i128::max),
        PMAXSD => each(32, signed, i128::max),
        PMAXUW => each(16, unsigned, i128::max),
        PMAXUD => each(32, unsigned, i128::max),
        PMULLD => each(32, signed, |x, y| x * y),
        PMULDQ => build(128, 64, |i| signed(a, 32, 2 * i) * signed(b, 32, 2 * i)),
        PCMPEQQ => each(64, signed, |x, y| -i128::from(x == y)),
        PCMPGTQ => each(64, signed, |x, y| -i128::from(x > y)),
        PMOVSXBW => extend(signed, 8, 16),
        PMOVSXBD => extend(signed, 8, 32),
        PMOVSXBQ => extend(signed, 8, 64),
        PMOVSXWD => extend(signed, 16, 32),
        PMOVSXWQ => extend(signed, 16, 64),
        PMOVSXDQ => extend(signed, 32, 64),
        PMOVZXBW => extend(unsigned, 8, 16),
        PMOVZXBD => extend(unsigned, 8, 32),
        PMOVZXBQ => extend(unsigned, 8, 64),
        PMOVZXWD => extend(unsigned, 16, 32),
        PMOVZXWQ => extend(unsigned, 16, 64),
        PMOVZXDQ => extend(unsigned, 32, 64),
        PACKUSDW => build(128, 16, |i| {
            let (source, lane) = halves(16, i);
            signed(source, 32, lane).clamp(0, 0xffff)
        }),
        MPSADBW => build(128, 16, |i| {
            let (from_a, from_b) = (i + (immediate & 4), 4 * (immediate & 3));
            (0..4).map(|j| (unsigned(a, 8, from_a + j) - unsigned(b, 8, from_b + j)).abs()).sum()
        }),
        PHMINPOSUW => {
            let (least, position) = (0..8).map(|i| (unsigned(b, 16, i), i)).min()?;
            least as u128 | u128::from(position) << 16
        }

        AESENC => aes::mix(aes::shift_and_substitute(a, false), false) ^ b,
        AESDEC => aes::mix(aes::shift_and_substitute(a, true), true) ^ b,
        AESENCLAST => aes::shift_and_substitute(a, false) ^ b,
        AESDECLAST => aes::shift_and_substitute(a, true) ^ b,
        AESIMC => aes::mix(b, true),
        AESKEYGENASSIST => {
            let substituted = aes::substitute(b);
            build(128, 32, |i| {
                let word = unsigned(substituted, 32, i | 1) as u32;
                (if i % 2 == 0 { word } else { word.rotate_right(8) ^ immediate }).into()
            })
        }
        PCLMULQDQ => {
            let half = |vector: u128, which: u32| low(vector >> (64 * (which & 1)), 64) as u64;
            carryless_product(half(a, immediate), half(b, immediate >> 4))
        }
        _ => return None,
    })
}
