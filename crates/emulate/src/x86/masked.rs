//! Accesses to the lanes that a mask selects. The others' addresses are not touched, so they cannot
//! fault.

use super::decode::Place;
use super::general::Done;
use super::machine::{DESTINATION, FIRST, Machine, SECOND, Value};
use crate::Stop;
use crate::lanes::{replace, signed};

fn lane(value: Value, bits: u32, lane: u32) -> i128 {
    signed(value[(lane * bits / 128) as usize], bits, lane % (128 / bits))
}

fn set_lane(value: &mut Value, bits: u32, lane: u32, to: u128) {
    let half = &mut value[(lane * bits / 128) as usize];
    *half = replace(*half, bits, lane % (128 / bits), to);
}

fn selected(mask: Value, bits: u32, count: u32) -> impl Iterator<Item = u32> + Clone {
    (0..count).filter(move |&i| lane(mask, bits, i) < 0)
}

/// A load or a store, whose mask is the first source.
pub fn transfer(on: &mut Machine, bits: u32) -> Done {
    let lanes = selected(on.read_value(FIRST)?, bits, on.bits(FIRST) / bits);
    let is_store = on.is_memory(DESTINATION);
    let start = on.address(if is_store { DESTINATION } else { SECOND }, 0)?;
    let (at, bytes) = (|i: u32| start.wrapping_add((i * bits / 8).into()), bits / 8);
    if is_store {
        let source = on.read_value(SECOND)?;
        lanes.clone().try_for_each(|i| on.check_writable(at(i), bytes))?;
        return lanes
            .into_iter()
            .try_for_each(|i| on.host.store(at(i), bytes, lane(source, bits, i) as u128));
    }
    let mut value = [0; 2];
    for i in lanes {
        set_lane(&mut value, bits, i, on.host.load(at(i), bytes, false)?);
    }
    on.write_value(DESTINATION, value)
}

/// A processor may keep the lanes before one that faults. Here all are loaded again afterwards.
pub fn gather(on: &mut Machine, [index_bits, bits]: [u32; 2]) -> Done {
    let [to, from, mask] = [DESTINATION, FIRST, SECOND].map(|i| on.operation.operands[i].place);
    let (Place::Vector(to), Place::Memory(from), Place::Vector(mask)) = (to, from, mask) else {
        return Err(Stop::Illegal);
    };
    let (index, _) = from.index.ok_or(Stop::Illegal)?;
    if to == index || to == mask || index == mask {
        return Err(Stop::Illegal);
    }
    let count = if on.operation.is_256 { 256 } else { 128 } / index_bits.max(bits);
    let ([old, indices, mask], mut value) = ([to, index, mask].map(|n| on.state.vector(n)), [0; 2]);
    (0..count).for_each(|i| set_lane(&mut value, bits, i, lane(old, bits, i) as u128));
    for i in selected(mask, bits, count) {
        let address = on.address(FIRST, lane(indices, index_bits, i) as u64)?;
        set_lane(&mut value, bits, i, on.host.load(address, bits / 8, false)?);
    }
    on.write_value(SECOND, [0; 2])?;
    on.write_value(DESTINATION, value)
}
