//! Integer SIMD: RDM, the dot products, and AES with its polynomial product.

use super::State;
use super::word::{Word, is};
use crate::aes;
use crate::counts::Feature;
use crate::lanes::{build, carryless_product, saturate, signed, unsigned};

pub fn execute(state: &mut State, word: Word) -> Option<Feature> {
    let [d, n, m] = [word.d(), word.n(), word.m()].map(|number| state.simd.v[number]);
    let element = |bits| {
        let (register, lane) = word.element(bits);
        build(128, bits, |_| unsigned(state.simd.v[register], bits, lane))
    };
    let lane_bits = || matches!(word.field(23, 22), 1 | 2).then(|| 8 << word.field(23, 22));
    let (result, feature) = if is!(word, "0q1 s1110 zz 0 mmmmm 1000 s 1 nnnnn ddddd") {
        (rounding_doubling(state, word, lane_bits()?, m, word.bit(11))?, Feature::Rdm)
    } else if is!(word, "0q1 s1111 zz lm mmmm 11s1 h 0 nnnnn ddddd") {
        let bits = lane_bits()?;
        let m = element(bits);
        (rounding_doubling(state, word, bits, m, word.bit(13))?, Feature::Rdm)
    } else if is!(word, "0qu 01110 10 0 mmmmm 1001 0 1 nnnnn ddddd") {
        (dot(word, d, n, m)?, Feature::Dot)
    } else if is!(word, "0qu 01111 10 lm mmmm 1110 h 0 nnnnn ddddd") {
        (dot(word, d, n, element(32))?, Feature::Dot)
    } else if is!(word, "01001110 00 10100 0010 i 10 nnnnn ddddd") {
        (aes::shift_and_substitute(d ^ n, word.bit(12)), Feature::Aes)
    } else if is!(word, "01001110 00 10100 0011 i 10 nnnnn ddddd") {
        (aes::mix(n, word.bit(12)), Feature::Aes)
    } else if is!(word, "0q0 01110 11 1 mmmmm 1110 00 nnnnn ddddd") {
        let [a, b] = [n, m].map(|vector| unsigned(vector, 64, word.field(30, 30)) as u64);
        (carryless_product(a, b), Feature::Aes)
    } else {
        return None;
    };
    state.simd.v[word.d()] = result;
    Some(feature)
}

/// SQRDMLAH and SQRDMLSH.
fn rounding_doubling(
    state: &mut State,
    word: Word,
    bits: u32,
    m: u128,
    subtract: bool,
) -> Option<u128> {
    const SATURATED: u32 = 1 << 27;
    let (d, n) = (state.simd.v[word.d()], state.simd.v[word.n()]);
    Some(build(word.width(bits)?, bits, |i| {
        let product = signed(n, bits, i) * signed(m, bits, i) * if subtract { -2 } else { 2 };
        let exact = signed(d, bits, i) + ((product + (1 << (bits - 1))) >> bits);
        if saturate(exact, bits) != exact {
            state.simd.fpsr |= SATURATED;
        }
        saturate(exact, bits)
    }))
}

/// SDOT and UDOT.
fn dot(word: Word, d: u128, n: u128, m: u128) -> Option<u128> {
    let byte = if word.bit(29) { unsigned } else { signed };
    Some(build(word.width(32)?, 32, |i| {
        unsigned(d, 32, i) + (4 * i..4 * i + 4).map(|j| byte(n, 8, j) * byte(m, 8, j)).sum::<i128>()
    }))
}
