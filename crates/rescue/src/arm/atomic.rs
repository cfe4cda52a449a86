//! The LSE atomics, and the loads and stores of RCpc.

use super::word::{Word, is};
use super::{State, access};
use crate::counts::Feature;
use crate::guard::Fault;
use crate::lanes::{low, signed, unsigned};

/// `None` if it is none of them.
pub fn execute(state: &mut State, word: Word) -> Result<Option<Feature>, Fault> {
    let (address, size, s, t) = (state.general[word.n()], word.field(31, 30), word.m(), word.d());
    let bits = 8 << size;
    let feature = if is!(word, "ss 001000 1 a 1 sssss r 11111 nnnnn ttttt") {
        // CAS
        let old = access::compare_and_swap(address, size, state.x(s).into(), state.x(t).into())?;
        state.set_x(s, old as u64);
        Feature::Lse
    } else if is!(word, "0s 001000 0 a 1 ssss0 r 11111 nnnnn tttt0") {
        // CASP
        let bits = 32 << size;
        let pair =
            |first| low(state.x(first).into(), bits) | low(state.x(first + 1).into(), bits) << bits;
        let old = access::compare_and_swap(address, size + 3, pair(s), pair(t))?;
        state.set_x(s, unsigned(old, bits, 0) as u64);
        state.set_x(s + 1, unsigned(old, bits, 1) as u64);
        Feature::Lse
    } else if is!(word, "ss 111000 ar 1 sssss 0ooo 00 nnnnn ttttt")
        || is!(word, "ss 111000 ar 1 sssss 1000 00 nnnnn ttttt")
    {
        let operand = low(state.x(s).into(), bits);
        let mut expected = access::load(address, size)?;
        loop {
            let new = combine(word.field(15, 12), bits, expected, operand);
            match access::compare_and_swap(address, size, expected, new)? {
                old if old == expected => break state.set_x(t, old as u64),
                old => expected = old,
            }
        }
        Feature::Lse
    } else if is!(word, "ss 111000 10 1 11111 1100 00 nnnnn ttttt") {
        // LDAPR
        state.set_x(t, access::load(address, size)? as u64);
        Feature::Rcpc
    } else if is!(word, "ss 011001 oo 0 iiiiiiiii 00 nnnnn ttttt") {
        // STLUR, LDAPUR, and LDAPURS to 64 and to 32 bits
        let address = address.wrapping_add(signed(word.field(20, 12).into(), 9, 0) as u64);
        let extended = || access::load(address, size).map(|value| signed(value, bits, 0));
        match (word.field(23, 22), size) {
            (0, _) => access::store(address, size, state.x(t))?,
            (1, _) => state.set_x(t, access::load(address, size)? as u64),
            (2, ..3) => state.set_x(t, extended()? as u64),
            (3, ..2) => state.set_x(t, (extended()? as u32).into()),
            _ => return Ok(None),
        }
        Feature::Rcpc2
    } else {
        return Ok(None);
    };
    Ok(Some(feature))
}

/// LDADD, LDCLR, LDEOR, LDSET, LDSMAX, LDSMIN, LDUMAX, LDUMIN and SWP.
fn combine(operation: u32, bits: u32, old: u128, operand: u128) -> u128 {
    match operation {
        0 => old + operand,
        1 => old & !operand,
        2 => old ^ operand,
        3 => old | operand,
        4 => signed(old, bits, 0).max(signed(operand, bits, 0)) as u128,
        5 => signed(old, bits, 0).min(signed(operand, bits, 0)) as u128,
        6 => old.max(operand),
        7 => old.min(operand),
        _ => operand,
    }
}
