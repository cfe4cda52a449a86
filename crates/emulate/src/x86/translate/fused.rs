//! Fused multiply-add and half precision, from the arithmetic of SSE2.
//!
//! The exact result is brought down to a sum of two doubles, which is rounded once too often. That
//! does harm only if a boundary of the last rounding lies between the exact sum and the rounded
//! one. A boundary is a double whose low bits are zeros, so it can only be the rounded sum itself.
//! Such a case is left to the emulator, as are operands out of range.

use super::assembler::*;
use super::expander::Expander;
use crate::x86::float::Fused;
use crate::x86::machine::{DESTINATION, SECOND};
use crate::x86::soft::{INEXACT, MASKS, ROUNDING};

const fn qwords(x: u64) -> u128 {
    (x as u128) << 64 | x as u128
}

const fn dwords(x: u32) -> u128 {
    qwords((x as u64) << 32 | x as u64)
}

/// With factors and a term within 2 to the ±this, no step for doubles overflows or is subnormal.
const RANGE: u64 = 450;

macro_rules! constants {
    ($($(#[$note:meta])* $name:ident $value:expr;)*) => {
        #[derive(Clone, Copy)]
        enum Constant { $($(#[$note])* $name,)* }

        /// What translations read, which must lie within their reach.
        pub const CONSTANTS: &[u128] = &[$($value,)*];
    };
}

constants! {
    Zeros 0;
    FirstSingle u32::MAX as u128;
    FirstDouble u64::MAX as u128;
    EvenSingleSigns qwords(1 << 31);
    SingleSigns dwords(1 << 31);
    FirstDoubleSign 1 << 63;
    SecondDoubleSign 1 << 127;
    /// And those of the odd singles.
    DoubleSigns qwords(1 << 63);
    SingleSizes dwords(u32::MAX >> 1);
    DoubleSizes qwords(u64::MAX >> 1);
    /// Added to a size, these carry into its sign if it is too large.
    SingleHeadroom dwords(1 << 23);
    DoubleHeadroom qwords((1025 - RANGE) << 52);
    /// With its sign inverted.
    LeastDouble qwords((2048 + 1023 - RANGE) << 52);
    /// The fields of MXCSR that matter for doubles, and what they must hold.
    Settings (3 << ROUNDING | INEXACT << MASKS | INEXACT) as u128;
    UsualSettings (INEXACT << MASKS | INEXACT) as u128;
    /// These round a double to 26 bits.
    HalfUnit qwords(1 << 26);
    HighBits qwords(u64::MAX << 27);
    /// Of a double, these are zeros if it is a single or lies halfway between two.
    LowBits qwords((1 << 28) - 1);
    /// Zeros for the low half of each double, and something else for the high one.
    LowZeros qwords(1 << 32);
    HalfSizes dwords(0x7fff);
    HalfHeadroom dwords((1 << 31) - 0x7c00);
    LargestSubnormalHalf dwords(0x3ff);
    /// 2 to the -24, and the difference of the two formats' biases.
    HalfQuantum dwords(103 << 23);
    HalfBias dwords(112 << 23);
}
use Constant::*;

// The middle fields of ModRM that choose among the operations of one opcode.
const LEFT: u8 = 6;
const STMXCSR: u8 = 3;

impl Expander<'_, '_> {
    fn constant(&self, which: Constant) -> Rm {
        Rm::at(self.context.constants + 16 * which as u64)
    }

    /// Loads a register, and applies each operation to it in turn.
    fn compute(&mut self, to: u8, first: Rm, steps: &[(Op, Rm)]) {
        if !matches!(first, Rm::Register(from) if from == to) {
            self.code.emit(MOVAPS, to, first);
        }
        steps.iter().for_each(|&(op, source)| self.code.emit(op, to, source));
    }

    /// The place of a factor or of the term, in a half of the vectors.
    fn input(&self, index: usize, half: u32) -> Rm {
        self.lanes(16 * (3 * half + index as u32))
    }

    /// The place of two results, as doubles.
    fn output(&self, pair: u32) -> Rm {
        self.lanes(16 * (6 + pair))
    }

    pub fn fused(&mut self) -> Option<()> {
        let form = Fused::of(self.operation.immediate);
        let (halves, is_single) = (self.bits(DESTINATION) / 128, form.bits == 32);
        let ([doubts, _], [first, second, _]) = (self.result, self.spare);
        self.take_inputs(form, halves);
        self.between(XORPS, doubts, doubts);
        match is_single {
            true if form.is_scalar => self.singles(0),
            true => (0..2 * halves).for_each(|pair| self.singles(pair)),
            false => (0..halves).for_each(|half| self.doubles(half)),
        }
        self.leave_if_any(MOVMSKPS, doubts);
        self.by_halves(false, |on, to, half| {
            let result = if form.is_scalar { first } else { to };
            match is_single {
                true => on.code.emit(CVTPD2PS, result, on.output(2 * half)),
                false => on.code.emit(MOVAPS, result, on.output(half)),
            }
            if form.is_scalar {
                on.load(to, DESTINATION, 0);
                on.between(if is_single { MOVSS } else { MOVSD }, to, result);
            } else if is_single {
                on.code.emit(CVTPD2PS, second, on.output(2 * half + 1));
                on.between(MOVLHPS, to, second);
            }
        })
    }

    /// Stores the operands with their signs, and leaves unless they are in range. It does no
    /// arithmetic, which would raise exceptions.
    fn take_inputs(&mut self, form: Fused, halves: u32) {
        let ([largest, least], [value, ..]) = (self.result, self.spare);
        let (is_single, own) = (form.bits == 32, Rm::Register(value));
        let [first, sizes, headroom] = match is_single {
            true => [FirstSingle, SingleSizes, SingleHeadroom],
            false => [FirstDouble, DoubleSizes, DoubleHeadroom],
        }
        .map(|it| self.constant(it));
        let signs = |which: usize| match ([0, 1].map(|lane| form.negated(lane)[which]), is_single) {
            ([false, false], _) => None,
            ([true, false], true) => Some(EvenSingleSigns),
            ([true, true], true) => Some(SingleSigns),
            ([true, false], false) => Some(FirstDoubleSign),
            ([false, true], false) => Some(SecondDoubleSign),
            ([false, true], true) | ([true, true], false) => Some(DoubleSigns),
        };
        self.between(XORPS, largest, largest);
        self.code.emit(MOVAPS, least, sizes);
        for half in 0..halves {
            for (index, signs) in [signs(0), None, signs(1)].into_iter().enumerate() {
                self.load(value, form.sources[index], half);
                if form.is_scalar {
                    self.code.emit(ANDPS, value, first);
                }
                signs.inspect(|&signs| self.code.emit(XORPS, value, self.constant(signs)));
                self.code.emit(MOVUPS_TO, value, self.input(index, half));
                self.code.emit(ANDPS, value, sizes);
                self.code.emit(PMAXSW, largest, own);
                if !is_single {
                    // Less one and with its sign inverted, a zero is the largest of all.
                    self.code.emit(PADDQ, value, sizes);
                    self.code.emit(PMINSW, least, own);
                }
            }
        }
        self.code.emit(PADDD, largest, headroom);
        if !is_single {
            // The steps for doubles need rounding to nearest, and some are inexact in any case.
            self.code.emit(STATE, STMXCSR, self.output(0));
            self.code.emit(MOVD, value, self.output(0));
            let [fields, usual] = [Settings, UsualSettings].map(|it| self.constant(it));
            self.compute(value, own, &[(ANDPS, fields), (XORPS, usual), (PADDQ, sizes)]);
            self.code.emit(PSUBSW, least, self.constant(LeastDouble));
            self.compute(
                largest,
                Rm::Register(largest),
                &[(ORPS, Rm::Register(least)), (ORPS, own)],
            );
        }
        self.borrow(&[RCX]);
        self.leave_if_any(if is_single { MOVMSKPS } else { MOVMSKPD }, largest);
    }

    /// Two singles, whose product is exact as a double.
    fn singles(&mut self, pair: u32) {
        let [product, term, sum] = self.spare;
        let [x, y, z] = [0, 1, 2].map(|index| self.input(index, pair / 2).beyond(pair % 2 * 8));
        self.code.emit(CVTPS2PD, product, x);
        self.code.emit(CVTPS2PD, term, y);
        self.between(MULPD, product, term);
        self.code.emit(CVTPS2PD, term, z);
        self.doubtful_sum(sum, product, term);
        self.code.emit(MOVUPS_TO, sum, self.output(pair));
    }

    /// Two doubles, by Dekker's exact product and Knuth's exact sum. The sum of their errors is the
    /// one that is rounded twice. If it is inexact, it is within two units in the last place of the
    /// result, so a boundary has few bits.
    fn doubles(&mut self, half: u32) {
        let ([_, own], [p, q, r]) = (self.result, self.spare);
        let [x, y, z] = [0, 1, 2].map(|index| self.input(index, half));
        let [result, product, y_low] = [half, 2, 3].map(|pair| self.output(pair));
        let [in_own, in_p, in_q, in_r] = [own, p, q, r].map(Rm::Register);
        let to_26_bits = [(PADDQ, self.constant(HalfUnit)), (ANDPS, self.constant(HighBits))];
        self.compute(p, x, &to_26_bits);
        self.compute(q, y, &to_26_bits);
        self.compute(own, x, &[(SUBPD, in_p)]);
        self.compute(r, y, &[(SUBPD, in_q)]);
        self.code.emit(MOVUPS_TO, r, y_low);
        self.compute(r, x, &[(MULPD, y)]);
        self.code.emit(MOVUPS_TO, r, product);
        self.compute(r, in_p, &[(MULPD, in_q), (SUBPD, product)]);
        for (part, other) in [(p, y_low), (q, in_own), (own, y_low)] {
            self.code.emit(MULPD, part, other);
            self.between(ADDPD, r, part);
        }
        // Now r has the product's error, and q is to get the sum's.
        self.compute(p, product, &[(ADDPD, z)]);
        self.code.emit(MOVUPS_TO, p, result);
        self.compute(own, in_p, &[(SUBPD, z)]);
        self.between(SUBPD, p, own);
        self.compute(q, product, &[(SUBPD, in_own)]);
        self.compute(own, z, &[(SUBPD, in_p)]);
        self.between(ADDPD, q, own);
        self.doubtful_sum(p, q, r);
        // Adding a zero would lose the sign of a result that is zero.
        self.compute(r, self.constant(Zeros), &[(SUBPD, in_p)]);
        self.compute(p, result, &[(SUBPD, in_r)]);
        self.code.emit(MOVUPS_TO, p, result);
    }

    /// Adds two registers, and spoils the second. If a sum is inexact and may be a boundary, that
    /// is noted in the first of the result's registers. It holds in any way of rounding.
    fn doubtful_sum(&mut self, sum: u8, x: u8, y: u8) {
        let [doubts, error] = self.result;
        let [in_sum, in_x, in_y] = [sum, x, y].map(Rm::Register);
        self.compute(sum, in_x, &[(ADDPD, in_y)]);
        // The way that starts from the larger term gives the error. Both give zero if there is
        // none.
        self.compute(error, in_x, &[(SUBPD, in_sum), (ADDPD, in_y)]);
        self.compute(y, in_y, &[(SUBPD, in_sum), (ADDPD, in_x)]);
        self.between(ORPS, error, y);
        // The two may not make a number together, so the test is of their leading bits.
        self.compute(error, Rm::Register(error), &[(ANDPS, self.constant(DoubleSizes))]);
        self.code.emit_with(PSHUFD, error, Rm::Register(error), &[0xf5]);
        self.code.emit(PCMPGTD, error, self.constant(Zeros));
        let is_boundary = [(ANDPS, self.constant(LowBits)), (PCMPEQD, self.constant(LowZeros))];
        self.compute(y, in_sum, &is_boundary);
        self.between(ANDPS, error, y);
        self.between(ORPS, doubts, error);
    }

    /// `vcvtph2ps`, of finite numbers. A subnormal one is a whole number of quanta.
    pub fn widen_halves(&mut self) -> Option<()> {
        let ([any, _], [size, is_normal, small]) = (self.result, self.spare);
        let [zeros, sizes] = [Zeros, HalfSizes].map(|it| self.constant(it));
        let [in_size, in_small] = [size, small].map(Rm::Register);
        self.load(small, SECOND, 0);
        self.between(XORPS, any, any);
        for half in 0..self.bits(DESTINATION) / 128 {
            self.compute(size, in_small, &[([PUNPCKLWD, PUNPCKHWD][half as usize], zeros)]);
            self.code.emit(MOVUPS_TO, size, self.output(half));
            self.compute(size, in_size, &[(ANDPS, sizes), (PADDD, self.constant(HalfHeadroom))]);
            self.between(ORPS, any, size);
        }
        self.borrow(&[RCX]);
        self.leave_if_any(MOVMSKPS, any);
        self.by_halves(false, |on, to, half| {
            on.compute(size, on.output(half), &[(ANDPS, sizes)]);
            on.compute(to, on.output(half), &[(XORPS, in_size)]);
            on.code.emit_with(SHIFT_DWORDS, LEFT, Rm::Register(to), &[16]);
            on.compute(is_normal, in_size, &[(PCMPGTD, on.constant(LargestSubnormalHalf))]);
            on.compute(small, in_small, &[(CVTDQ2PS, in_size), (MULPS, on.constant(HalfQuantum))]);
            on.code.emit_with(SHIFT_DWORDS, LEFT, in_size, &[13]);
            on.compute(
                size,
                in_size,
                &[(PADDD, on.constant(HalfBias)), (ANDPS, Rm::Register(is_normal))],
            );
            on.between(ANDNPS, is_normal, small);
            on.compute(to, Rm::Register(to), &[(ORPS, in_size), (ORPS, Rm::Register(is_normal))]);
        })
    }
}
