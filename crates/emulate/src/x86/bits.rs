//! BMI1, BMI2 and ADX. Flags that an instruction leaves undefined are cleared.

use super::general::Done;
use super::machine::{DESTINATION, FIRST, Machine, SECOND};
use super::{CARRY, SIGN, ZERO};
use crate::Stop;
use crate::lanes::{low, signed};

/// `compute` is given the two sources and their bits.
fn result<R>(on: &mut Machine, compute: impl Fn(u128, u128, u32) -> R) -> Result<R, Stop> {
    Ok(compute(on.read(FIRST)?, on.read(SECOND)?, on.bits(DESTINATION)))
}

pub fn without_flags(on: &mut Machine, compute: fn(u128, u128, u32) -> u128) -> Done {
    let value = result(on, compute)?;
    on.write(value)
}

/// `compute` gives the carry too.
pub fn with_flags(on: &mut Machine, compute: fn(u128, u128, u32) -> (u128, bool)) -> Done {
    let ((value, carry), bits) = (result(on, compute)?, on.bits(DESTINATION));
    on.write(value)?;
    let value = signed(value, bits, 0);
    on.state.set_status(&[(CARRY, carry), (ZERO, value == 0), (SIGN, value < 0)]);
    Ok(())
}

/// The bits below the count that is in the low byte of `count`.
pub fn below(value: u128, count: u128) -> u128 {
    value & ((1 << (count & 0xff).min(64)) - 1)
}

pub fn field(value: u128, control: u128, _: u32) -> (u128, bool) {
    (below(value >> (control & 0xff).min(64), control >> 8), false)
}

/// Each set bit's place in `mask`, and its number among them.
fn places(mask: u128) -> impl Iterator<Item = (u32, u32)> {
    (0..64).filter(move |place| mask >> place & 1 == 1).zip(0..)
}

pub fn deposit(value: u128, mask: u128, _: u32) -> u128 {
    places(mask).fold(0, |all, (place, i)| all | (value >> i & 1) << place)
}

pub fn extract(value: u128, mask: u128, _: u32) -> u128 {
    places(mask).fold(0, |all, (place, i)| all | (value >> place & 1) << i)
}

pub fn rotate(on: &mut Machine) -> Done {
    let (value, bits) = (on.read(SECOND)?, on.bits(DESTINATION));
    on.write((value << bits | value) >> (on.operation.immediate % bits))
}

/// If both halves of the product go to one register, the upper stays.
pub fn multiply(on: &mut Machine) -> Done {
    let bits = on.bits(DESTINATION);
    let product = on.read(SECOND)? * low(on.state.general[2].into(), bits);
    on.write_value(FIRST, [product, 0])?;
    on.write(product >> bits)
}

/// With the carry in this flag, and no change to any other.
pub fn add_with(on: &mut Machine, flag: u64) -> Done {
    let carry = u128::from(on.state.flags & flag != 0);
    let sum = on.read(FIRST)? + on.read(SECOND)? + carry;
    on.write(sum)?;
    on.state.flags =
        on.state.flags & !flag | if sum >> on.bits(DESTINATION) == 0 { 0 } else { flag };
    Ok(())
}
