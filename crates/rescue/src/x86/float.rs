//! Floating-point instructions. SSE2 does their arithmetic, so it rounds and traps as theirs would.
//! A lane that takes no part holds zeros, which raise nothing.

use yaxpeax_x86::long_mode::Opcode::{self, *};

use super::access::Arithmetic::{self, Add, Multiply, Subtract};
use super::integer::lanes_of;
use crate::guard::Fault;
use crate::lanes::{build, replace, unsigned};
use crate::trap::Stop;

pub fn apply(
    opcode: Opcode,
    a: u128,
    b: u128,
    immediate: u32,
    mxcsr: &mut u32,
) -> Result<u128, Stop> {
    let bits = if matches!(opcode, ADDSUBPD | HADDPD | HSUBPD | DPPD | ROUNDPD | ROUNDSD) {
        64
    } else {
        32
    };
    Ok(match opcode {
        ADDSUBPS | ADDSUBPD => {
            let odd = lanes_of(0b1010, bits);
            let sums = Add.apply(bits, a & odd, b & odd, mxcsr)?;
            sums & odd | Subtract.apply(bits, a & !odd, b & !odd, mxcsr)? & !odd
        }
        HADDPS | HADDPD => pairs(Add, bits, a, b, mxcsr)?,
        HSUBPS | HSUBPD => pairs(Subtract, bits, a, b, mxcsr)?,
        DPPS | DPPD => {
            let used = lanes_of(immediate >> 4, bits);
            let mut sums = Multiply.apply(bits, a & used, b & used, mxcsr)?;
            for _ in 0..64 / bits {
                sums = pairs(Add, bits, sums, sums, mxcsr)?;
            }
            sums & lanes_of(immediate, bits)
        }
        ROUNDPS | ROUNDPD => round(bits, 128 / bits, a, b, immediate, mxcsr)?,
        ROUNDSS | ROUNDSD => round(bits, 1, a, b, immediate, mxcsr)?,
        _ => return Err(Stop::Unknown),
    })
}

fn pairs(
    operation: Arithmetic,
    bits: u32,
    a: u128,
    b: u128,
    mxcsr: &mut u32,
) -> Result<u128, Fault> {
    let half = 64 / bits;
    let [first, second] = [0, 1].map(|side| {
        build(128, bits, |i| unsigned(if i < half { a } else { b }, bits, 2 * (i % half) + side))
    });
    operation.apply(bits, first, second, mxcsr)
}

/// Rounds the first `count` lanes of `source` to whole numbers, in place of those of `result`.
fn round(
    bits: u32,
    count: u32,
    mut result: u128,
    source: u128,
    immediate: u32,
    mxcsr: &mut u32,
) -> Result<u128, Fault> {
    const DENORMALS_ARE_ZERO: u32 = 1 << 6;
    let mode = if immediate & 4 == 0 { immediate & 3 } else { *mxcsr >> 13 & 3 };
    let (fraction, bias) = if bits == 32 { (23, 127) } else { (52, 1023) };
    let (sign_bit, one) = (1u64 << (bits - 1), bias << fraction);
    let (infinity, quiet) = ((2 * bias + 1) << fraction, 1 << (fraction - 1));
    let (mut invalid, mut inexact) = (false, false);
    for lane in 0..count {
        let value = unsigned(source, bits, lane) as u64;
        let (sign, mut size) = (value & sign_bit, value & !sign_bit);
        if size >> fraction == 0 && *mxcsr & DENORMALS_ARE_ZERO != 0 {
            size = 0;
        }
        // Encodings are in the order of their values, so a carry into the exponent is right.
        let (unit, half) = match (size >> fraction).checked_sub(bias) {
            Some(exponent) => {
                let unit = 1 << u64::saturating_sub(fraction, exponent);
                (unit, unit / 2)
            }
            None => (one, one - (1 << fraction)),
        };
        let (rest, is_odd) = (size % unit, size / unit % 2 == 1);
        let away = match mode {
            0 => rest > half || (rest == half && is_odd),
            1 => sign != 0,
            2 => sign == 0,
            _ => false,
        };
        let mut rounded = size - rest + if away && rest != 0 { unit } else { 0 };
        inexact |= rest != 0;
        if size > infinity {
            invalid |= size & quiet == 0;
            rounded |= quiet;
        }
        result = replace(result, bits, lane, (sign | rounded).into());
    }
    // Sums that raise just that exception: with a signalling NaN, and of 1 and 2^-30.
    for (happened, operand) in
        [(invalid, 0x7f80_0001), (inexact && immediate & 8 == 0, 0x3080_0000)]
    {
        if happened {
            Add.apply(32, 1f32.to_bits().into(), operand, mxcsr)?;
        }
    }
    Ok(result)
}
