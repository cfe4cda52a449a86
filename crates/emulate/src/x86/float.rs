//! Floating-point instructions. SSE2 does their arithmetic, so it rounds and traps as theirs would.
//! A lane that takes no part holds zeros, which raise nothing.

use super::integer::{Sources, lanes_of};
use super::machine::{FIRST, SECOND, THIRD};
use super::soft::*;
use super::{Host, Sse2, Sse2::*};
use crate::Stop;
use crate::lanes::{build, low, replace, unsigned};

pub struct Unit<'a> {
    pub host: &'a mut dyn Host,
    pub mxcsr: u32,
}

impl Unit<'_> {
    pub fn apply(&mut self, what: Sse2, operands: [u128; 2]) -> Result<u128, Stop> {
        self.host.compute(what, operands, &mut self.mxcsr)
    }

    /// Sets the flags of these exceptions, or traps at the first that is not masked.
    fn raise(&mut self, exceptions: u32) -> Result<(), Stop> {
        const SIGNALLING: f32 = f32::from_bits(0x7f80_0001);
        const CAUSES: [(u32, [f32; 2]); 5] = [
            (INVALID, [SIGNALLING, 1.0]),
            (DENORMAL, [f32::MIN_POSITIVE / 2.0, 2.0]),
            (OVERFLOW, [f32::MAX, 2.0]),
            (UNDERFLOW, [f32::MIN_POSITIVE, 0.5]),
            (INEXACT, [1.0 + f32::EPSILON; 2]),
        ];
        let unmasked = exceptions & !(self.mxcsr >> MASKS);
        if let Some((_, factors)) = CAUSES.iter().find(|(exception, _)| unmasked & exception != 0) {
            self.apply(mulss, factors.map(|factor| factor.to_bits().into()))?;
        }
        self.mxcsr |= exceptions;
        Ok(())
    }

    pub fn add_and_subtract(
        &mut self,
        bits: u32,
        Sources { a, b, .. }: Sources,
    ) -> Result<u128, Stop> {
        let (odd, [add, subtract]) =
            (lanes_of(0b1010, bits), if bits == 32 { [addps, subps] } else { [addpd, subpd] });
        let sums = self.apply(add, [a & odd, b & odd])?;
        Ok(sums & odd | self.apply(subtract, [a & !odd, b & !odd])? & !odd)
    }

    pub fn pairs(&mut self, what: Sse2, bits: u32, sources: Sources) -> Result<u128, Stop> {
        let operands = [0, 1].map(|which| {
            build(128, bits, |i| {
                let (source, pair) = sources.side(bits, i);
                unsigned(source, bits, 2 * pair + which)
            })
        });
        self.apply(what, operands)
    }

    pub fn dot(&mut self, bits: u32, sources: Sources) -> Result<u128, Stop> {
        let (used, [multiply, add]) = (
            lanes_of(sources.immediate >> 4, bits),
            if bits == 32 { [mulps, addps] } else { [mulpd, addpd] },
        );
        let mut sums = self.apply(multiply, [sources.a & used, sources.b & used])?;
        for _ in 0..64 / bits {
            sums = self.pairs(add, bits, Sources { a: sums, b: sums, ..sources })?;
        }
        Ok(sums & lanes_of(sources.immediate, bits))
    }

    /// The lanes in which the first is less, equal, or unordered. If `signals`, even a quiet NaN is
    /// invalid.
    pub fn relations(
        &mut self,
        bits: u32,
        operands: [u128; 2],
        signals: bool,
    ) -> Result<[u128; 3], Stop> {
        let [less, equal, unordered] = if bits == 32 {
            [cmpltps, cmpeqps, cmpunordps]
        } else {
            [cmpltpd, cmpeqpd, cmpunordpd]
        };
        let (equal, unordered) = (self.apply(equal, operands)?, self.apply(unordered, operands)?);
        let less = self.apply(less, operands.map(|x| if signals { x } else { x & !unordered }))?;
        Ok([less, equal, unordered])
    }

    /// Compares the first `used` bits of the sources by one of the 32 predicates.
    pub fn compare(&mut self, bits: u32, used: u32, sources: Sources) -> Result<u128, Stop> {
        let Sources { a, b, immediate, .. } = sources;
        // The three higher bits negate the answer, or only that for a NaN, or whether one signals.
        let [negated, for_nan, signalling] = [4, 8, 16].map(|bit| immediate & bit != 0);
        let signals = matches!(immediate & 3, 1 | 2) != signalling;
        let [less, equal, unordered] =
            self.relations(bits, [a, b].map(|x| low(x, used)), signals)?;
        let plain = [equal, less, less | equal, unordered][immediate as usize & 3];
        let answer = if negated { !plain } else { plain } ^ if for_nan { unordered } else { 0 };
        Ok(replace(a, used, 0, answer))
    }

    /// A conversion that doubles the lanes' size.
    pub fn widen(&mut self, what: Sse2, sources: Sources) -> Result<u128, Stop> {
        self.apply(what, [0, sources.whole[1][0] >> (64 * sources.half)])
    }

    /// One that halves it.
    pub fn narrow(&mut self, what: Sse2, sources: Sources) -> Result<u128, Stop> {
        let [lower, upper] = sources.whole[1];
        Ok(self.apply(what, [0, lower])? | self.apply(what, [0, upper])? << 64)
    }

    /// A conversion from or to an integer of `bits`, which is 32 or 64.
    pub fn convert(&mut self, what: [Sse2; 2], bits: u32, sources: Sources) -> Result<u128, Stop> {
        self.apply(what[bits as usize / 64], [sources.a, sources.b])
    }

    /// Halves are never flushed to zero, nor reported as denormal.
    pub fn widen_halves(&mut self, sources: Sources) -> Result<u128, Stop> {
        let mut soft = Soft { mxcsr: self.mxcsr & !DENORMALS_ARE_ZERO, raised: 0 };
        let half = |i| unsigned(sources.whole[1][0], 16, 4 * sources.half + i) as u64;
        let result = build(128, 32, |i| soft.convert([16, 32].map(Format::of), half(i)).into());
        self.raise(soft.raised & !DENORMAL).map(|()| result)
    }

    pub fn round_to_halves(&mut self, sources: Sources) -> Result<u128, Stop> {
        let others = self.mxcsr & !FLUSH_TO_ZERO & !(3 << ROUNDING);
        let mut soft =
            Soft { mxcsr: others | self.rounding(sources.immediate) << ROUNDING, raised: 0 };
        let single = |i: u32| unsigned(sources.whole[1][i as usize / 4], 32, i % 4) as u64;
        let result = build(128, 16, |i| soft.convert([32, 16].map(Format::of), single(i)).into());
        self.raise(soft.raised).map(|()| result)
    }

    /// Any form of FMA. `c` is the destination, and the immediate is the opcode's byte with VEX.W
    /// above it.
    pub fn multiply_add(&mut self, sources: Sources) -> Result<u128, Stop> {
        let Sources { a, b, c, immediate, .. } = sources;
        let form @ Fused { bits, .. } = Fused::of(immediate);
        let operands = form.sources.map(|index| [a, b, c][index - FIRST]);
        let used = if form.is_scalar { bits } else { 128 };
        let mut soft = Soft { mxcsr: self.mxcsr, raised: 0 };
        let result = build(used, bits, |i| {
            let lanes = operands.map(|x| unsigned(x, bits, i) as u64);
            soft.multiply_add(Format::of(bits), lanes, form.negated(i)).into()
        });
        self.raise(soft.raised).map(|()| replace(c, used, 0, result))
    }

    /// The way of rounding that an immediate asks for.
    fn rounding(&self, immediate: u32) -> u32 {
        if immediate & 4 == 0 { immediate & 3 } else { self.mxcsr >> ROUNDING & 3 }
    }

    /// Rounds the first `count` lanes of the second source to whole numbers, in place of the
    /// first's.
    pub fn round(&mut self, bits: u32, count: u32, sources: Sources) -> Result<u128, Stop> {
        let Sources { a: mut result, b: source, immediate, .. } = sources;
        let mode = self.rounding(immediate);
        let (fraction, bias) = if bits == 32 { (23, 127) } else { (52, 1023) };
        let (sign_bit, one) = (1u64 << (bits - 1), bias << fraction);
        let (infinity, quiet) = ((2 * bias + 1) << fraction, 1 << (fraction - 1));
        let (mut invalid, mut inexact) = (false, false);
        for lane in 0..count {
            let value = unsigned(source, bits, lane) as u64;
            let (sign, mut size) = (value & sign_bit, value & !sign_bit);
            if size >> fraction == 0 && self.mxcsr & DENORMALS_ARE_ZERO != 0 {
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
        let inexact = inexact && immediate & 8 == 0;
        self.raise((u32::from(invalid) * INVALID) | (u32::from(inexact) * INEXACT)).map(|()| result)
    }
}

/// One of the sixty forms of fused multiply-add.
#[derive(Clone, Copy)]
pub struct Fused {
    pub bits: u32,
    /// The operands that are the two factors and the term.
    pub sources: [usize; 3],
    pub is_scalar: bool,
    kind: u32,
}

impl Fused {
    /// The decoder gives the opcode's byte, with VEX.W above it, as the immediate.
    pub fn of(immediate: u32) -> Self {
        let orders = [[THIRD, SECOND, FIRST], [FIRST, THIRD, SECOND], [FIRST, SECOND, THIRD]];
        let (sources, kind) = (orders[(immediate >> 4 & 15) as usize - 9], immediate & 15);
        Self { bits: 32 << (immediate >> 8), sources, is_scalar: kind & 9 == 9, kind }
    }

    /// Whether the product is, and whether the term is. Kinds 6 and 7 subtract in every other lane.
    pub fn negated(self, lane: u32) -> [bool; 2] {
        match self.kind {
            kind @ ..8 => [false, lane % 2 == kind % 2],
            kind => [kind & 4 != 0, kind & 2 != 0],
        }
    }
}
