//! Carries out an operation: reads its operands, applies its meaning, and writes the result.

use super::decode::{Base, Operand, Operation, Place};
use super::float::Unit;
use super::integer::Sources;
use super::table::Meaning;
use super::{Host, State, masked};
use crate::Stop;
use crate::lanes::{low, replace};

/// Up to 256 bits, as two halves.
pub type Value = [u128; 2];

/// Indices of [`Operation::operands`].
pub const DESTINATION: usize = 0;
pub const FIRST: usize = 1;
pub const SECOND: usize = 2;
pub const THIRD: usize = 3;

pub struct Machine<'a> {
    pub operation: &'a Operation,
    pub state: &'a mut State,
    pub host: &'a mut dyn Host,
}

impl Operation {
    /// Whatever may fault comes before any change to a register.
    pub fn execute(&self, state: &mut State, host: &mut dyn Host) -> Result<(), Stop> {
        let mut machine = Machine { operation: self, state, host };
        match self.meaning {
            Meaning::Move(compute) => machine.by_halves(false, |sources, _| Ok(compute(sources))),
            Meaning::Aligned => machine.by_halves(true, |sources, _| Ok(sources.b)),
            Meaning::Integer(compute) => {
                machine.by_halves(!self.is_vex, |sources, _| Ok(compute(sources)))
            }
            Meaning::Plain(what) => {
                machine.by_halves(!self.is_vex, |v, unit| unit.apply(what, [v.a, v.b]))
            }
            Meaning::Float(compute) => {
                // A store's fault comes before an arithmetic exception.
                if machine.is_memory(DESTINATION) {
                    let start = machine.address(DESTINATION, 0)?;
                    machine.check_writable(start, machine.bits(DESTINATION) / 8)?;
                }
                machine.by_halves(!self.is_vex, compute)
            }
            Meaning::Gather(bits) => masked::gather(&mut machine, bits),
            Meaning::Other(execute) => execute(&mut machine),
        }?;
        state.pc = state.pc.wrapping_add(self.length as u64);
        Ok(())
    }

    /// Writes the upper half alone of a destination in memory.
    pub fn store_upper_half(
        &self,
        state: &mut State,
        host: &mut dyn Host,
        value: u128,
    ) -> Result<(), Stop> {
        let start = Machine { operation: self, state, host }.address(DESTINATION, 0)?;
        host.store(start.wrapping_add(16), 16, value)
    }
}

impl Machine<'_> {
    fn by_halves(
        &mut self,
        needs_alignment: bool,
        compute: impl Fn(Sources, &mut Unit) -> Result<u128, Stop>,
    ) -> Result<(), Stop> {
        if needs_alignment {
            self.check_alignment()?;
        }
        let whole = [self.read_value(FIRST)?, self.read_value(SECOND)?, self.read_value(THIRD)?];
        let (bits, source_bits, operation) =
            (self.bits(DESTINATION), self.bits(SECOND), self.operation);
        let (mut unit, mut result) = (Unit { host: self.host, mxcsr: self.state.fx.mxcsr }, [0; 2]);
        for half in 0..bits.div_ceil(128) {
            let ([a, b, c], width) = (whole.map(|value| value[half as usize]), bits.min(128));
            let (immediate, count) = (operation.immediate, operation.count);
            let sources =
                Sources { a, b, c, whole: &whole, width, source_bits, half, immediate, count };
            result[half as usize] = compute(sources, &mut unit)?;
        }
        let mxcsr = unit.mxcsr;
        self.write_value(DESTINATION, result)?;
        self.state.fx.mxcsr = mxcsr;
        Ok(())
    }

    /// Faults if a whole register's worth of memory is not aligned to its size.
    fn check_alignment(&mut self) -> Result<(), Stop> {
        for index in [DESTINATION, SECOND] {
            let bytes = u64::from(self.bits(index) / 8);
            if self.is_memory(index)
                && bytes >= 16
                && !self.address(index, 0)?.is_multiple_of(bytes)
            {
                // The fault says nothing of the address, so any odd one gives it.
                self.host.load(1, 16, true)?;
            }
        }
        Ok(())
    }

    /// Faults as a store would, but changes nothing.
    pub fn check_writable(&mut self, start: u64, bytes: u32) -> Result<(), Stop> {
        self.host.check_writable(start)?;
        next_page(start, bytes).map_or(Ok(()), |page| self.host.check_writable(page))
    }

    pub fn bits(&self, index: usize) -> u32 {
        self.operation.operands[index].bits
    }

    pub fn is_memory(&self, index: usize) -> bool {
        matches!(self.operation.operands[index].place, Place::Memory(_))
    }

    /// That of an operand in memory. `lane` stands in for an index that is a vector.
    pub fn address(&mut self, index: usize, lane: u64) -> Result<u64, Stop> {
        let Place::Memory(address) = self.operation.operands[index].place else {
            return Err(Stop::Illegal);
        };
        let general = |number: u8| self.state.general[usize::from(number)];
        let base = address.base.map_or(0, |base| match base {
            Base::General(number) => general(number),
            Base::NextInstruction => self.state.pc.wrapping_add(self.operation.length as u64),
        });
        let index = |number| if address.has_vector_index { lane } else { general(number) };
        let scaled = address.index.map_or(0, |(number, by)| index(number).wrapping_mul(by.into()));
        let sum = base.wrapping_add(scaled).wrapping_add_signed(address.displacement.into());
        let offset = if address.has_32_bits { sum & 0xffff_ffff } else { sum };
        Ok(address.segment.map_or(Ok(0), |segment| self.host.base(segment))?.wrapping_add(offset))
    }

    /// The position of the x87 stack's top among the physical registers, which MMX's names follow.
    fn top(&self) -> usize {
        usize::from(self.state.fx.status >> 11 & 7)
    }

    pub fn read_value(&mut self, index: usize) -> Result<Value, Stop> {
        let (Operand { place, bits }, state) = (self.operation.operands[index], &*self.state);
        let [lower, upper] = match place {
            Place::General(number) => [state.general[usize::from(number)].into(), 0],
            Place::HighByte(number) => [(state.general[usize::from(number)] >> 8).into(), 0],
            Place::Mmx(number) => [state.fx.st[(usize::from(number) + 8 - self.top()) % 8], 0],
            Place::Vector(number) => state.vector(number),
            Place::Memory(_) => {
                let start = self.address(index, 0)?;
                let mut load =
                    |at| self.host.load(start.wrapping_add(at), bits.min(128) / 8, false);
                [load(0)?, if bits > 128 { load(16)? } else { 0 }]
            }
        };
        Ok([low(lower, bits.min(128)), if bits > 128 { upper } else { 0 }])
    }

    pub fn write_value(&mut self, index: usize, [value, upper]: Value) -> Result<(), Stop> {
        let (Operand { place, bits }, top) = (self.operation.operands[index], self.top());
        let State { fx, general, .. } = self.state;
        match place {
            Place::General(number) | Place::HighByte(number) => {
                // A 32-bit result clears the rest of its register, and a shorter one keeps it.
                let register = &mut general[usize::from(number)];
                let rest = if bits < 32 { *register } else { 0 };
                let lane = matches!(place, Place::HighByte(_)).into();
                *register = replace(rest.into(), bits, lane, value) as u64;
            }
            Place::Mmx(number) => {
                // Any MMX instruction resets the top of the x87 stack, and marks it all as in use.
                fx.st.rotate_right(top);
                (fx.status, fx.tags) = (fx.status & !(7 << 11), 0xff);
                fx.st[usize::from(number)] = low(value, 64) | 0xffff << 64;
            }
            Place::Vector(number) => {
                fx.xmm[usize::from(number)] = value;
                if self.operation.is_vex {
                    self.state.upper[usize::from(number)] = upper;
                }
            }
            Place::Memory(_) if bits > 128 => {
                let start = self.address(index, 0)?;
                if next_page(start, 32).is_some() {
                    self.check_writable(start, 32)?;
                }
                self.host.store(start, 16, value)?;
                self.host.store(start.wrapping_add(16), 16, upper)?;
            }
            Place::Memory(_) => {
                let start = self.address(index, 0)?;
                self.host.store(start, bits / 8, value)?;
            }
        }
        Ok(())
    }

    /// An operand of up to 128 bits.
    pub fn read(&mut self, index: usize) -> Result<u128, Stop> {
        Ok(self.read_value(index)?[0])
    }

    /// The first two sources, of which a form without VEX needs the second to be aligned.
    pub fn read_both(&mut self) -> Result<[Value; 2], Stop> {
        if !self.operation.is_vex {
            self.check_alignment()?;
        }
        Ok([self.read_value(FIRST)?, self.read_value(SECOND)?])
    }

    pub fn write(&mut self, value: u128) -> Result<(), Stop> {
        self.write_value(DESTINATION, [value, 0])
    }
}

/// The start of the second page that an access reaches, if it reaches two.
fn next_page(start: u64, bytes: u32) -> Option<u64> {
    const PAGE: u64 = 4096;
    (start % PAGE + u64::from(bytes) > PAGE).then(|| (start | (PAGE - 1)).wrapping_add(1))
}
