//! SSE4.2's four string comparisons.

use super::integer::lanes_of;
use super::machine::{FIRST, Machine, SECOND};
use super::{CARRY, OVERFLOW, SIGN, ZERO};
use crate::Stop;
use crate::lanes::{signed, unsigned};

#[derive(PartialEq)]
pub enum Lengths {
    /// In rax and rdx.
    Given,
    ToNul,
}

#[derive(PartialEq)]
pub enum Answer {
    /// In rcx.
    Index,
    /// In xmm0.
    Mask,
}

pub fn compare(on: &mut Machine, lengths: Lengths, answer: Answer) -> Result<(), Stop> {
    let (pattern, text) = (on.read(FIRST)?, on.read(SECOND)?);
    let control = on.operation.immediate;
    let bits = 8 << (control & 1);
    let count = 128 / bits;
    let at = |string, i| {
        if control & 2 == 0 { unsigned(string, bits, i) } else { signed(string, bits, i) }
    };
    let length = |string, register: usize| {
        if lengths == Lengths::Given {
            let given = signed(
                on.state.general[register].into(),
                if on.operation.is_wide { 64 } else { 32 },
                0,
            );
            given.abs().min(count.into()) as u32
        } else {
            (0..count).find(|&i| at(string, i) == 0).unwrap_or(count)
        }
    };
    let (pattern_length, text_length) = (length(pattern, 0), length(text, 2));

    let same = |p, t| p < pattern_length && t < text_length && at(pattern, p) == at(text, t);
    let in_range =
        |pair, t| (at(pattern, 2 * pair)..=at(pattern, 2 * pair + 1)).contains(&at(text, t));
    let matches = |t| match control >> 2 & 3 {
        0 => (0..pattern_length).any(|p| same(p, t)),
        1 => t < text_length && (0..pattern_length / 2).any(|pair| in_range(pair, t)),
        2 => same(t, t) || t >= pattern_length.max(text_length),
        _ => (0..pattern_length.min(count - t)).all(|p| same(p, t + p)),
    };
    let negated = match control >> 4 & 3 {
        1 => count,
        3 => text_length,
        _ => 0,
    };
    let found = (0..count).fold(0u32, |all, t| all | u32::from(matches(t) != (t < negated)) << t);

    let alternative = control & 0x40 != 0;
    if answer == Answer::Index {
        let index = if alternative {
            found.checked_ilog2()
        } else {
            (found != 0).then(|| found.trailing_zeros())
        };
        on.state.general[1] = index.unwrap_or(count).into();
    } else {
        on.state.fx.xmm[0] = if alternative { lanes_of(found, bits) } else { found.into() };
        if on.operation.is_vex {
            on.state.upper[0] = 0;
        }
    }
    on.state.set_status(&[
        (CARRY, found != 0),
        (ZERO, text_length < count),
        (SIGN, pattern_length < count),
        (OVERFLOW, found & 1 != 0),
    ]);
    Ok(())
}
