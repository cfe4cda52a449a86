//! The half-precision forms of the scalar floating-point instructions.

use std::cmp::Ordering;

use super::State;
use super::half::{Half, Rounding, SIGN, Unit, expand};
use super::word::{Word, is};
use crate::lanes::{self, low};

pub fn execute(state: &mut State, unit: &mut Unit, word: Word) -> Option<()> {
    let half = |number: usize| state.simd.v[number] as Half;
    let (n, m) = (half(word.n()), half(word.m()));
    let result = if is!(word, "00011110 11 1 00oooo 10000 nnnnn ddddd") {
        match word.field(18, 15) {
            0 => n,
            1 => n & !SIGN,
            2 => n ^ SIGN,
            3 => unit.square_root(n),
            mode @ 8..12 => unit.round_to_whole(n, Rounding::of(mode), false),
            12 => unit.round_to_whole(n, Rounding::Away, false),
            code @ 14.. => unit.round_to_whole(n, unit.rounding, code == 14),
            _ => return None,
        }
    } else if is!(word, "00011110 11 1 mmmmm oooo 10 nnnnn ddddd") {
        match word.field(15, 12) {
            0 => unit.multiply(n, m),
            1 => unit.divide(n, m),
            2 => unit.add(n, m),
            3 => unit.subtract(n, m),
            4..8 => unit.extreme(n, m, word.bit(12), word.bit(13)),
            8 => unit.multiply(n, m) ^ SIGN,
            _ => return None,
        }
    } else if is!(word, "00011111 11 o mmmmm o aaaaa nnnnn ddddd") {
        // FMADD, FMSUB, FNMADD and FNMSUB
        let addend = half(word.field(14, 10) as usize) ^ (SIGN * Half::from(word.bit(21)));
        unit.multiply_add(addend, n ^ (SIGN * Half::from(word.bit(21) != word.bit(15))), m)
    } else if is!(word, "00011110 11 1 iiiiiiii 100 00000 ddddd") {
        expand(word.field(20, 13))
    } else if is!(word, "00011110 11 1 mmmmm cccc 11 nnnnn ddddd") {
        // FCSEL
        if holds(word, state.flags) { n } else { m }
    } else if is!(word, "00011110 11 1 mmmmm 00 1000 nnnnn ez000") {
        // FCMP and FCMPE
        set_flags(state, flags_of(unit.compare(n, if word.bit(3) { 0 } else { m }, word.bit(4))));
        return Some(());
    } else if is!(word, "00011110 11 1 mmmmm cccc 01 nnnnn effff") {
        // FCCMP and FCCMPE
        let order = holds(word, state.flags).then(|| unit.compare(n, m, word.bit(4)));
        set_flags(state, order.map_or(word.field(3, 0), flags_of));
        return Some(());
    } else {
        return convert(state, unit, word);
    };
    state.simd.v[word.d()] = result.into();
    Some(())
}

/// Between a half and a general register.
fn convert(state: &mut State, unit: &mut Unit, word: Word) -> Option<()> {
    let (bits, mode, operation) =
        (32 << word.field(31, 31), word.field(20, 19), word.field(18, 17));
    let fraction = if is!(word, "s0011110 11 1 rr ooo 000000 nnnnn ddddd") {
        0
    } else if is!(word, "s0011110 11 0 00 01u ffffff nnnnn ddddd")
        || is!(word, "s0011110 11 0 11 00u ffffff nnnnn ddddd")
    {
        Some(64 - word.field(15, 10)).filter(|&fraction| fraction <= bits)?
    } else {
        return None;
    };
    let (half, integer) = (state.simd.v[word.n()] as Half, state.x(word.n()));
    let signed = !word.bit(16);
    let mut fix =
        |rounding| low(unit.fix(half, fraction, bits, signed, rounding) as u128, bits) as u64;
    match (operation, mode) {
        (0, _) => state.set_x(word.d(), fix(Rounding::of(mode))),
        (2, 0) => state.set_x(word.d(), fix(Rounding::Away)),
        (1, 0) => {
            let read = if signed { lanes::signed } else { lanes::unsigned };
            state.simd.v[word.d()] = unit.float(read(integer.into(), bits, 0), fraction).into();
        }
        // FMOV, each way
        (3, 0) if signed => state.set_x(word.d(), half.into()),
        (3, 0) => state.simd.v[word.d()] = (integer as Half).into(),
        _ => return None,
    }
    Some(())
}

fn flags_of(order: Option<Ordering>) -> u32 {
    match order {
        Some(Ordering::Less) => 0b1000,
        Some(Ordering::Equal) => 0b0110,
        Some(Ordering::Greater) => 0b0010,
        None => 0b0011,
    }
}

fn set_flags(state: &mut State, nzcv: u32) {
    state.flags = lanes::replace(state.flags.into(), 4, 7, nzcv.into()) as u64;
}

/// Whether the instruction's condition holds.
fn holds(word: Word, flags: u64) -> bool {
    let [n, z, c, v] = [31, 30, 29, 28].map(|bit| flags >> bit & 1 == 1);
    let conditions = [z, c, n, v, c && !z, n == v, n == v && !z];
    conditions.get(word.field(15, 13) as usize).is_none_or(|&holds| holds != word.bit(12))
}
