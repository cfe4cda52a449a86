//! What the translations of all instructions share: finding operands, borrowing, and the last
//! moves.

use core::mem::offset_of;

use keelblas_protocol::features::Feature;

use super::assembler::*;
use super::{BORROWED, Layout, Move, Scratch, Step};
use crate::x86::decode::{Base, Operation, Place};
use crate::x86::machine::DESTINATION;

/// What is known where an instruction is translated.
pub struct Context {
    pub layout: Layout,
    pub has: fn(Feature) -> bool,
    /// The original instruction's end.
    pub next: u64,
    /// Whether the status flags are written again before anything reads them.
    pub are_flags_dead: bool,
    /// A bit for each register whose upper half is known to be zero. It is brought up to date.
    pub zero_uppers: u16,
    /// Where the [`CONSTANTS`](super::CONSTANTS) are.
    pub constants: u64,
    /// Code that has the emulator do the instruction, for the cases that a translation leaves out.
    pub fallback: u64,
}

pub(super) struct Expander<'a, 'b> {
    pub code: &'a mut Assembler<'b>,
    pub context: &'a mut Context,
    pub operation: &'a Operation,
    /// The borrowed registers: two for the halves of the result, and three for any use.
    pub result: [u8; 2],
    pub spare: [u8; BORROWED - 2],
    pub step: Step,
}

/// Writes the operation's translation, or nothing if it has none.
pub fn expand(operation: &Operation, context: &mut Context, code: &mut Assembler) -> Option<Step> {
    let is_wrapping = |place| matches!(place, Place::Memory(address) if address.has_32_bits);
    if operation.operands.iter().any(|operand| is_wrapping(operand.place)) {
        return None;
    }
    let ([low, high, spare @ ..], start) = (context.layout.borrowed.unwrap_or_default(), code.len);
    let mut on =
        Expander { code, context, operation, result: [low, high], spare, step: Step::default() };
    let done = if operation.uses_vectors() {
        on.context.layout.borrowed.and_then(|_| on.vector())
    } else {
        on.general()
    };
    if done.is_none() {
        on.code.len = start;
    }
    done.map(|()| on.step)
}

impl Expander<'_, '_> {
    pub fn needs(&self, feature: Feature) -> Option<()> {
        (self.context.has)(feature).then_some(())
    }

    pub fn place(&self, index: usize) -> Place {
        self.operation.operands[index].place
    }

    pub fn bits(&self, index: usize) -> u32 {
        self.operation.operands[index].bits
    }

    pub fn is_memory(&self, index: usize) -> bool {
        matches!(self.place(index), Place::Memory(_))
    }

    /// Room for vectors, from this byte on.
    pub fn lanes(&self, byte: u32) -> Rm {
        Rm::in_thread(self.context.layout.at(offset_of!(Scratch, lanes), byte as usize, 1))
    }

    fn word(&self, field: usize, index: usize) -> Rm {
        Rm::in_thread(self.context.layout.at(field, index, 8))
    }

    pub fn home(&self, register: u8, half: u32) -> Rm {
        self.context.layout.home(register, half)
    }

    /// Where a half of an operand is.
    pub fn rm(&self, index: usize, half: u32) -> Rm {
        match self.place(index) {
            Place::Vector(register) => self.home(register, half),
            Place::General(register) | Place::HighByte(register) | Place::Mmx(register) => {
                Rm::Register(register)
            }
            Place::Memory(address) => {
                let is_relative = matches!(address.base, Some(Base::NextInstruction));
                Rm::Memory(address, if is_relative { self.context.next as i64 } else { 0 })
                    .beyond(16 * half)
            }
        }
    }

    /// Loads a half of a vector, or the 32 or 64 bits that are all of one in memory.
    pub fn load(&mut self, to: u8, index: usize, half: u32) {
        let op = match self.bits(index) {
            32 if self.is_memory(index) => MOVD,
            64 => MOVQ,
            _ => MOVUPS,
        };
        self.code.emit(op, to, self.rm(index, half));
    }

    /// A half as a source for an older instruction, which would need memory to be aligned.
    pub fn aligned(&mut self, spare: u8, index: usize, half: u32) -> Rm {
        if self.is_memory(index) && self.bits(index) >= 128 {
            self.load(spare, index, half);
            return Rm::Register(spare);
        }
        self.rm(index, half)
    }

    /// A half of a vector in a register, which must not be changed.
    pub fn in_register(&mut self, spare: u8, index: usize, half: u32) -> u8 {
        if let Rm::Register(register) = self.rm(index, half) {
            return register;
        }
        self.load(spare, index, half);
        spare
    }

    pub fn between(&mut self, op: Op, to: u8, from: u8) {
        self.code.emit(op, to, Rm::Register(from));
    }

    /// A general register that the instruction does not name, and that no instruction implies.
    pub fn unnamed(&self) -> u8 {
        let names = |register: &u8| {
            self.operation.operands.iter().any(|operand| match operand.place {
                Place::General(named) => named == *register,
                Place::Memory(address) => {
                    matches!(address.base, Some(Base::General(base)) if base == *register)
                        || address.index.is_some_and(|(index, _)| index == *register)
                }
                _ => false,
            })
        };
        (6..16).find(|register| !names(register)).unwrap_or(0)
    }

    /// Lets the code change these general registers until it gives them back.
    pub fn borrow(&mut self, registers: &[u8]) {
        for (index, &register) in registers.iter().enumerate() {
            self.code.emit(
                MOV_TO.wide_if(true),
                register,
                self.word(offset_of!(Scratch, saved), index),
            );
            self.step.saved[index] = Some(register);
        }
        self.step.saved_from = self.code.len;
    }

    /// The registers that are borrowed, and where their values are.
    fn owed(&self) -> impl Iterator<Item = (u8, Rm)> + use<> {
        let places = [0, 1, 2].map(|index| self.word(offset_of!(Scratch, saved), index));
        self.step.saved.into_iter().flatten().zip(places)
    }

    pub fn give_back(&mut self) {
        self.owed()
            .for_each(|(register, place)| self.code.emit(MOV.wide_if(true), register, place));
    }

    /// Lets the code change the status flags until it finishes. rax is borrowed.
    pub fn save_flags(&mut self) {
        const LAHF_SETO_AL: [u8; 4] = [0x9f, 0x0f, 0x90, 0xc0];
        self.code.put(&LAHF_SETO_AL);
        self.code.emit(MOV_TO, RAX, self.word(offset_of!(Scratch, flags), 0));
        self.step.flags_from = Some(self.code.len);
        let rax = self.owed().find(|&(register, _)| register == RAX);
        rax.inspect(|&(_, place)| self.code.emit(MOV.wide_if(true), RAX, place));
    }

    /// For the fallback. rcx is borrowed, and nothing of the program's has changed.
    pub fn leave_unless_rcx_is_zero(&mut self) {
        let (owed, fallback) = (self.owed(), self.context.fallback);
        self.code.skip(JRCXZ, |code| {
            owed.for_each(|(register, place)| code.emit(MOV.wide_if(true), register, place));
            code.jump(fallback);
        });
        self.step.has_fallback = true;
    }

    /// The same if any of the signs is set that `signs` takes from a register.
    pub fn leave_if_any(&mut self, signs: Op, register: u8) {
        self.between(signs, RCX, register);
        self.leave_unless_rcx_is_zero();
    }

    pub fn finish(&mut self, moves: impl Iterator<Item = Move>) {
        self.step.done_from = Some(self.code.len);
        for (index, next) in moves.enumerate() {
            self.step.moves[index] = Some(next);
            match next {
                Move::Half { to, half, from } => {
                    self.code.emit(MOVUPS_TO, from, self.home(to, half))
                }
                Move::NoUppers => {
                    let known = core::mem::replace(&mut self.context.zero_uppers, u16::MAX);
                    for register in (0..16).filter(|register| known >> register & 1 == 0) {
                        self.code.emit(MOVUPS_TO, self.spare[0], self.home(register, 1));
                    }
                }
                Move::General { to, from } => {
                    self.code.emit(
                        MOV.wide_if(true),
                        to,
                        self.word(offset_of!(Scratch, results), from),
                    );
                }
            }
        }
    }

    /// Ends with these operands, in turn, taking what these borrowed general registers hold.
    pub fn finish_general(&mut self, results: &[(usize, u8)]) -> Option<()> {
        let mut moves = [None; 2];
        for (from, &(index, register)) in results.iter().enumerate() {
            let Place::General(to) = self.place(index) else { return None };
            self.code.emit(
                MOV_TO.wide_if(true),
                register,
                self.word(offset_of!(Scratch, results), from),
            );
            moves[from] = Some(Move::General { to, from });
        }
        if self.step.flags_from.is_some() {
            /// The sum overflows if al is one.
            const ADD_AL_127_SAHF: [u8; 3] = [0x04, 0x7f, 0x9e];
            self.code.emit(MOV, RAX, self.word(offset_of!(Scratch, flags), 0));
            self.code.put(&ADD_AL_127_SAHF);
        }
        self.give_back();
        self.finish(moves.into_iter().flatten());
        Some(())
    }

    /// Ends with these vector operands taking the halves in these borrowed registers.
    pub fn finish_vectors(&mut self, results: &[(usize, [Option<u8>; 2])]) -> Option<()> {
        let mut moves = [None; 4];
        for (moves, &(index, halves)) in moves.chunks_mut(2).zip(results) {
            let Place::Vector(to) = self.place(index) else { return None };
            self.context.zero_uppers &= !(u16::from(halves[1].is_some()) << to);
            (0..2).for_each(|half| {
                moves[half] = halves[half].map(|from| Move::Half { to, half: half as u32, from })
            });
        }
        self.finish(moves.into_iter().flatten());
        Some(())
    }

    /// Computes the destination's upper half, or zeros, and then its lower one. `compute` is given
    /// a register and a half. If `is_last` of the destination's own register, it may have that for
    /// the lower half, and must then change it only by its last instruction.
    pub fn by_halves(
        &mut self,
        is_last: bool,
        mut compute: impl FnMut(&mut Self, u8, u32),
    ) -> Option<()> {
        let (Place::Vector(to), [low, high]) = (self.place(DESTINATION), self.result) else {
            return None;
        };
        let is_short = self.bits(DESTINATION) == 128;
        let upper = (!is_short || self.context.zero_uppers >> to & 1 == 0).then_some(high);
        match upper {
            Some(high) if is_short => self.between(XORPS, high, high),
            Some(high) => compute(self, high, 1),
            None => {}
        }
        let is_direct = is_last && matches!(self.rm(DESTINATION, 0), Rm::Register(_));
        compute(self, if is_direct { to } else { low }, 0);
        self.give_back();
        self.finish_vectors(&[(DESTINATION, [(!is_direct).then_some(low), upper])])?;
        self.context.zero_uppers |= u16::from(is_short) << to;
        Some(())
    }
}
