//! Instructions that use general registers, flags or MXCSR.

use super::float::Unit;
use super::integer::lanes_of;
use super::machine::{DESTINATION, FIRST, Machine, SECOND};
use super::{CARRY, Fxsave, OVERFLOW, PARITY, STATUS, Sse2, ZERO};
use crate::lanes::{low, replace, unsigned};
use crate::{CASTAGNOLI, Stop};

pub type Done = Result<(), Stop>;

/// The flags that `lahf` and `sahf` move.
const IN_AH: u64 = STATUS & !OVERFLOW;

pub fn load_flags(Machine { state, .. }: &mut Machine) -> Done {
    let flags = state.flags & IN_AH | 2;
    state.general[0] = replace(state.general[0].into(), 8, 1, flags.into()) as u64;
    Ok(())
}

pub fn store_flags(Machine { state, .. }: &mut Machine) -> Done {
    state.flags = state.flags & !IN_AH | state.general[0] >> 8 & IN_AH;
    Ok(())
}

pub fn count_ones(on: &mut Machine) -> Done {
    let source = on.read(SECOND)?;
    on.write(source.count_ones().into())?;
    on.state.set_status(&[(ZERO, source == 0)]);
    Ok(())
}

/// `count` is given the source and its bits.
pub fn count_zeros(on: &mut Machine, count: fn(u128, u32) -> u32) -> Done {
    let source = on.read(SECOND)?;
    let zeros = count(source, on.bits(SECOND));
    on.write(zeros.into())?;
    on.state.set_status(&[(CARRY, source == 0), (ZERO, zeros == 0)]);
    Ok(())
}

pub fn crc32(on: &mut Machine) -> Done {
    let crc = crate::crc32(CASTAGNOLI, on.read(FIRST)? as u32, on.read(SECOND)?, on.bits(SECOND));
    on.write(crc.into())
}

pub fn move_swapped(on: &mut Machine) -> Done {
    let swapped = on.read(SECOND)?.swap_bytes() >> (128 - on.bits(SECOND));
    on.write(swapped)
}

pub fn pop_truncated(on: &mut Machine) -> Done {
    const TRUNCATE: u16 = 3 << 10;
    const INVALID: u16 = 1;
    let (fx, bytes) = (on.state.fx, on.bits(DESTINATION) / 8);
    let truncating = Fxsave { control: fx.control | TRUNCATE, ..fx };
    let (after, integer) = on.host.pop_integer(&truncating, bytes)?;
    // An unmasked exception keeps it from being stored.
    if after.status & !fx.control & INVALID == 0 {
        on.write(integer)?;
    }
    on.state.fx = Fxsave { status: after.status, tags: after.tags, st: after.st, ..fx };
    Ok(())
}

pub fn extract(on: &mut Machine, bits: u32) -> Done {
    let lane = unsigned(on.read(SECOND)?, bits, on.operation.immediate % (128 / bits));
    on.write(lane as u128)
}

pub fn insert(on: &mut Machine, bits: u32) -> Done {
    let lane = on.operation.immediate % (128 / bits);
    let merged = replace(on.read(FIRST)?, bits, lane, on.read(SECOND)?);
    on.write(merged)
}

pub fn insert_and_clear(on: &mut Machine) -> Done {
    let immediate = on.operation.immediate;
    let from = if on.is_memory(SECOND) { 0 } else { immediate >> 6 };
    let value = unsigned(on.read(SECOND)?, 32, from);
    let merged = replace(on.read(FIRST)?, 32, immediate >> 4 & 3, value as u128);
    on.write(merged & !lanes_of(immediate, 32))
}

/// Of the bits that are set in `which`.
pub fn test(on: &mut Machine, which: u128) -> Done {
    let [a, b] = on.read_both()?;
    let is_none = |of: fn(u128, u128) -> u128| (of(a[0], b[0]) | of(a[1], b[1])) & which == 0;
    on.state.set_status(&[(ZERO, is_none(|a, b| a & b)), (CARRY, is_none(|a, b| !a & b))]);
    Ok(())
}

/// Of the first lanes. If `signals`, even a quiet NaN is invalid.
pub fn compare(on: &mut Machine, bits: u32, signals: bool) -> Done {
    let operands = [on.read(FIRST)?, on.read(SECOND)?].map(|x| low(x, bits));
    let mut unit = Unit { host: on.host, mxcsr: on.state.fx.mxcsr };
    let [less, equal, unordered] = unit.relations(bits, operands, signals)?.map(|x| x & 1 == 1);
    on.state.fx.mxcsr = unit.mxcsr;
    on.state.set_status(&[
        (CARRY, less || unordered),
        (ZERO, equal || unordered),
        (PARITY, unordered),
    ]);
    Ok(())
}

/// The processor tries the value, since it alone knows which bits are reserved.
pub fn load_mxcsr(on: &mut Machine) -> Done {
    let mut mxcsr = on.read(DESTINATION)? as u32;
    on.host.compute(Sse2::movaps, [0; 2], &mut mxcsr)?;
    on.state.fx.mxcsr = mxcsr;
    Ok(())
}

pub fn clear_vectors(Machine { state, .. }: &mut Machine, lower_too: bool) -> Done {
    state.upper = [0; _];
    if lower_too {
        state.fx.xmm = [0; _];
    }
    Ok(())
}
