//! Instructions in which each lane has an index or a count of its own, and so go a lane at a time.

use super::assembler::*;
use super::expander::Expander;
use crate::x86::decode::Place;
use crate::x86::machine::{DESTINATION, FIRST, SECOND};

impl Expander<'_, '_> {
    /// Fills a register with the lanes of this half. `lane` puts one at the start of a register,
    /// and may use the last spare one.
    fn join_lanes(
        &mut self,
        bits: u32,
        to: u8,
        half: u32,
        mut lane: impl FnMut(&mut Self, u8, u32),
    ) {
        let ([pair, single, _], first) = (self.spare, half * 128 / bits);
        for (register, i) in [(to, first), (pair, first + 64 / bits)] {
            lane(self, register, i);
            if bits == 32 {
                lane(self, single, i + 1);
                self.between(PUNPCKLDQ, register, single);
            }
        }
        self.between(PUNPCKLQDQ, to, pair);
    }

    /// Copies an operand to one of the two vectors of `lanes`.
    fn spread(&mut self, index: usize, which: u32) {
        for half in 0..self.bits(index) / 128 {
            let register = self.in_register(self.spare[0], index, half);
            self.code.emit(MOVUPS_TO, register, self.lanes(32 * which + 16 * half));
        }
    }

    /// `shift` is the older instruction that takes one count for all lanes.
    pub fn shift_each(&mut self, shift: Op, bits: u32) -> Option<()> {
        let (load, count) = (if bits == 32 { MOVD } else { MOVQ }, self.spare[2]);
        self.spread(FIRST, 0);
        self.spread(SECOND, 1);
        self.by_halves(false, |on, to, half| {
            on.join_lanes(bits, to, half, |on, to, i| {
                on.code.emit(load, to, on.lanes(i * bits / 8));
                on.code.emit(load, count, on.lanes(32 + i * bits / 8));
                on.between(shift, to, count);
            });
        })
    }

    /// `vpermd` and `vpermps`.
    pub fn permute_dwords(&mut self) -> Option<()> {
        const RIGHT: u8 = 2;
        const LEFT: u8 = 6;
        let (own, indices) = (self.unnamed(), self.spare[0]);
        self.spread(SECOND, 0);
        for half in 0..2 {
            self.load(indices, FIRST, half);
            [LEFT, RIGHT].into_iter().for_each(|way| {
                self.code.emit_with(SHIFT_DWORDS, way, Rm::Register(indices), &[29])
            });
            self.code.emit(MOVUPS_TO, indices, self.lanes(32 + 16 * half));
        }
        self.borrow(&[own]);
        self.by_halves(false, |on, to, half| {
            on.join_lanes(32, to, half, |on, to, i| {
                on.code.emit(MOV, own, on.lanes(32 + 4 * i));
                on.code.emit(MOVD, to, on.lanes(0).indexed(own, 4));
            });
        })
    }

    /// It leaves unless the mask selects every lane, as it nearly always does.
    pub fn gather(&mut self, [index_bits, bits]: [u32; 2]) -> Option<()> {
        let places = [DESTINATION, FIRST, SECOND].map(|index| self.place(index));
        let [Place::Vector(to), Place::Memory(address), Place::Vector(mask)] = places else {
            return None;
        };
        let ((indices, scale), own, zero) = (address.index?, self.unnamed(), self.spare[0]);
        let halves =
            if self.operation.is_256 { 256 } else { 128 } / index_bits.max(bits) * bits / 128;
        (halves > 0 && to != indices && to != mask && mask != indices).then_some(())?;
        self.borrow(&[own, RCX]);
        self.load(zero, SECOND, 0);
        self.code.emit(ANDPS, zero, self.rm(SECOND, halves - 1));
        self.between(if bits == 32 { MOVMSKPS } else { MOVMSKPD }, RCX, zero);
        self.code.emit(LEA, RCX, Rm::sum(RCX, 1 - (1 << (128 / bits))));
        self.leave_unless_rcx_is_zero();
        self.give_back();
        for half in 0..2 {
            self.code.emit(MOVUPS, zero, self.home(indices, half));
            self.code.emit(MOVUPS_TO, zero, self.lanes(16 * half));
        }
        let [low, high] = self.result;
        self.between(XORPS, high, high);
        for half in 0..halves {
            self.join_lanes(bits, self.result[half as usize], half, |on, to, i| {
                let load = if index_bits == 32 { MOVSXD } else { MOV };
                on.code.emit(load.wide_if(true), own, on.lanes(i * index_bits / 8));
                on.code.emit(
                    if bits == 32 { MOVD } else { MOVQ },
                    to,
                    on.rm(FIRST, 0).indexed(own, scale),
                );
            });
        }
        self.between(XORPS, zero, zero);
        self.give_back();
        self.finish_vectors(&[(DESTINATION, [Some(low), Some(high)]), (SECOND, [Some(zero); 2])])
    }
}
