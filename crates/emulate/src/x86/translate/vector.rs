//! Vector instructions. Most have a twin without VEX, of the same opcode, which does one half.

use keelblas_protocol::features::Feature;
use yaxpeax_x86::long_mode::Opcode;

use super::assembler::*;
use super::expander::Expander;
use crate::x86::decode::Place;
use crate::x86::machine::{DESTINATION, FIRST, SECOND, THIRD};
use crate::x86::table::{self, Meaning};

// The middle fields of ModRM that choose among the shifts of one opcode.
const RIGHT_BY_BYTES: u8 = 3;
const RIGHT_WITH_SIGN: u8 = 4;

impl Expander<'_, '_> {
    pub fn vector(&mut self) -> Option<()> {
        let (operation, (twin, extension)) = (self.operation, self.operation.twin?);
        let (Op { prefix, map, byte, .. }, immediate) = (twin, operation.immediate as u8);
        table::feature_of_twin(operation.opcode).map_or(Some(()), |feature| self.needs(feature))?;
        let (is_scalar, is_store) = (prefix >= 0xf2, self.is_memory(DESTINATION));
        let same = Some([immediate; 2]);
        let shifted = |by: u32| Some([immediate, immediate >> by]);
        match (map, byte) {
            (1, 0x10 | 0x11) if is_scalar => self.short_move(Op { byte: 0x10, ..twin }),
            (1, 0x10 | 0x11 | 0x28 | 0x29 | 0x2b | 0x6f | 0x7f | 0xe7 | 0xf0) | (2, 0x2a) => {
                self.whole_move()
            }
            (1, 0x6e) => self.unary(twin.wide_if(operation.is_wide), None),
            (1, 0x7e | 0xd6) if prefix == 0xf3 || byte == 0xd6 && !is_store => {
                self.unary(MOVQ, None)
            }
            (1, 0x13 | 0x17 | 0xd6) => self.extract(twin, None),
            (1, 0x7e) => self.extract(twin.wide_if(operation.is_wide), None),
            (3, 0x14..=0x17) => {
                self.extract(twin.wide_if(operation.is_wide && byte == 0x16), Some(immediate))
            }
            (1, 0x50 | 0xd7) if operation.is_256 => self.signs(),
            (1, 0x2c | 0x2d) => self.reduce(twin.wide_if(operation.is_wide), None),
            (1, 0x2e | 0x2f | 0x50 | 0xd7) => self.reduce(twin, None),
            (1, 0xc5) => self.reduce(twin, Some(immediate)),
            (2, 0x17) => self.test(),
            (2, 0x13) => self.widen_halves(),
            _ if operation.feature == Feature::Fma => self.fused(),

            (1, 0x12 | 0x16) if is_scalar => self.unary(twin, None),
            (1, 0x12 | 0x16) => self.merge(twin, None),
            (1, 0x2a) => self.merge(twin.wide_if(operation.is_wide), None),
            (1, 0x5b) | (2, 0x1c..=0x1e | 0x41 | 0xdb) => self.unary(twin, None),
            (1, 0x51..=0x5f) if is_scalar => self.merge(twin, None),
            (1, 0xc4) | (3, 0x0a | 0x0b | 0x20..=0x22) => {
                self.merge(twin.wide_if(operation.is_wide && byte == 0x22), Some(immediate))
            }
            (1, 0x5a) if prefix == 0 => self.widen(twin, 2),
            (1, 0xe6) if prefix == 0xf3 => self.widen(twin, 2),
            (2, 0x20..=0x25 | 0x30..=0x35) => {
                self.widen(twin, [2, 4, 8, 2, 4, 2][usize::from(byte & 7)])
            }
            (1, 0x5a | 0xe6) => self.narrow(twin),
            (1, 0x51..=0x53) => self.unary(twin, None),
            (1, 0x70) | (3, 0x08 | 0x09 | 0xdf) => self.unary(twin, same),
            (3, 0x04) => self.unary(PSHUFD, same),
            (3, 0x05) => self.unary(
                PSHUFD,
                Some([0, 2].map(|i| [0x44, 0x4e, 0xe4, 0xee][usize::from(immediate >> i & 3)])),
            ),
            (1, 0x71..=0x73) => self.shift_by_constant(twin, extension),
            (1, 0xd1..=0xd3 | 0xe1 | 0xe2 | 0xf1..=0xf3) => self.binary(twin, None, false),
            (1, 0xc2) => self.compare(twin),
            (1, 0xc6) => self.binary(twin, if prefix == 0 { same } else { shifted(2) }, true),
            (3, 0x02 | 0x0c) => {
                self.needs(Feature::Sse41).and_then(|()| self.binary(BLENDPS, shifted(4), true))
            }
            (3, 0x0d) => self.binary(twin, shifted(2), true),
            (3, 0x42) => self.binary(twin, shifted(3), true),
            (3, 0x0e | 0x0f | 0x40 | 0x41 | 0x44) => self.binary(twin, same, true),
            (
                1,
                0x14 | 0x15 | 0x54..=0x6d | 0x74..=0x76 | 0x7c | 0x7d | 0xd0..=0xf6 | 0xf8..=0xfe,
            )
            | (2, 0x00..=0x0b | 0x28 | 0x29 | 0x2b | 0x37..=0x40 | 0xdc..=0xdf) => {
                self.binary(twin, None, true)
            }

            (2, 0x18 | 0x58) => self.broadcast(32),
            (2, 0x19 | 0x59) => self.broadcast(64),
            (2, 0x78) => self.broadcast(8),
            (2, 0x79) => self.broadcast(16),
            (2, 0x1a | 0x5a) => self.choose_halves([Some((SECOND, 0)); 2]),
            (3, 0x18 | 0x38) => self.choose_halves([0, 1].map(|half| {
                Some(if half == immediate & 1 { (SECOND, 0) } else { (FIRST, half.into()) })
            })),
            (3, 0x19 | 0x39) if is_store => self.store_half(MOVUPS_TO, (immediate & 1).into(), 0),
            (3, 0x19 | 0x39) => self.choose_halves([Some((SECOND, (immediate & 1).into())); 2]),
            (3, 0x06 | 0x46) => self.choose_halves([immediate, immediate >> 4].map(|control| {
                (control & 8 == 0)
                    .then_some((FIRST + usize::from(control >> 1 & 1), (control & 1).into()))
            })),
            (3, 0x00 | 0x01) => self.permute_qwords(),
            (2, 0x16 | 0x36) => self.permute_dwords(),
            (3, 0x4a..=0x4c) => self.blend_by_sign([32, 64, 8][usize::from(byte - 0x4a)]),
            (2, 0x45..=0x47) => {
                let of_dwords = [0xd2, 0xe2, 0xf2][usize::from(byte - 0x45)];
                self.shift_each(
                    Op::new(0x66, 1, of_dwords + u8::from(operation.is_wide)),
                    32 << u8::from(operation.is_wide),
                )
            }
            _ if operation.opcode == Opcode::VZEROUPPER => self.clear_uppers(),
            _ => {
                if let Meaning::Gather(bits) = operation.meaning {
                    self.gather(bits)
                } else {
                    None
                }
            }
        }
    }

    fn with(&mut self, op: Op, register: u8, rm: Rm, immediate: Option<u8>) {
        self.code.emit_with(op, register, rm, immediate.as_slice());
    }

    /// Whether the destination is the first source too.
    fn is_in_place(&self) -> bool {
        let places = [DESTINATION, FIRST].map(|index| self.place(index));
        matches!(places, [Place::Vector(to), Place::Vector(from)] if to == from)
    }

    fn start_from_first(&mut self, to: u8, half: u32) {
        if !matches!(self.rm(FIRST, half), Rm::Register(from) if from == to) {
            self.load(to, FIRST, half);
        }
    }

    /// Unless the second source is `by_halves`, its lower half serves for both.
    fn binary(&mut self, op: Op, immediates: Option<[u8; 2]>, by_halves: bool) -> Option<()> {
        self.by_halves(self.is_in_place(), |on, to, half| {
            let second = on.aligned(on.spare[0], SECOND, if by_halves { half } else { 0 });
            on.start_from_first(to, half);
            on.with(op, to, second, immediates.map(|both| both[half as usize]));
        })
    }

    /// The same for one half, where a second source in memory would mean something else.
    fn merge(&mut self, op: Op, immediate: Option<u8>) -> Option<()> {
        self.by_halves(self.is_in_place(), |on, to, _| {
            let second = on.as_encoded(on.spare[0], SECOND);
            on.start_from_first(to, 0);
            on.with(op, to, second, immediate);
        })
    }

    /// An operand's lower half, in a register if that is how the instruction has it.
    fn as_encoded(&mut self, spare: u8, index: usize) -> Rm {
        if self.is_memory(index) {
            self.rm(index, 0)
        } else {
            Rm::Register(self.in_register(spare, index, 0))
        }
    }

    fn unary(&mut self, op: Op, immediates: Option<[u8; 2]>) -> Option<()> {
        self.by_halves(true, |on, to, half| {
            let source = on.aligned(on.spare[0], SECOND, half);
            on.with(op, to, source, immediates.map(|both| both[half as usize]));
        })
    }

    /// One whose destination, a general register or memory, is in ModRM's last field.
    fn extract(&mut self, op: Op, immediate: Option<u8>) -> Option<()> {
        let source = self.in_register(self.spare[0], SECOND, 0);
        self.with(op, source, self.rm(DESTINATION, 0), immediate);
        Some(())
    }

    /// One whose result is a general register or the flags.
    fn reduce(&mut self, op: Op, immediate: Option<u8>) -> Option<()> {
        let (first, second) = (
            self.in_register(self.spare[0], DESTINATION, 0),
            self.as_encoded(self.spare[1], SECOND),
        );
        self.with(op, first, second, immediate);
        Some(())
    }

    fn short_move(&mut self, load: Op) -> Option<()> {
        match self.operation.count {
            3 => self.merge(load, None),
            _ if self.is_memory(DESTINATION) => self.extract(Op { byte: 0x11, ..load }, None),
            _ => self.unary(load, None),
        }
    }

    fn store_half(&mut self, op: Op, from: u32, to: u32) -> Option<()> {
        let source = self.in_register(self.spare[0], SECOND, from);
        self.code.emit(op, source, self.rm(DESTINATION, to));
        Some(())
    }

    /// One that needs alignment checks only that of a half.
    fn whole_move(&mut self) -> Option<()> {
        let load = if matches!(self.operation.meaning, Meaning::Aligned) { MOVAPS } else { MOVUPS };
        if !self.is_memory(DESTINATION) {
            return self
                .by_halves(true, |on, to, half| on.code.emit(load, to, on.rm(SECOND, half)));
        }
        let ([_, low, old], store) = (self.spare, Op { byte: load.byte + 1, ..load });
        let low = self.in_register(low, SECOND, 0);
        if self.operation.is_256 {
            self.code.emit(load, old, self.rm(DESTINATION, 1));
            self.store_half(store, 1, 1);
            self.step.half_stored = Some((self.code.len, old));
        }
        self.code.emit(store, low, self.rm(DESTINATION, 0));
        Some(())
    }

    /// Each half of the result is a half of an operand, or zeros. An operand in memory is read in
    /// any case.
    fn choose_halves(&mut self, choices: [Option<(usize, u32)>; 2]) -> Option<()> {
        if self.is_memory(SECOND) && self.bits(SECOND) > 128 {
            (0..2).for_each(|half| self.load(self.spare[0], SECOND, half));
        }
        self.by_halves(true, |on, to, half| match choices[half as usize] {
            Some((index, half)) => on.load(to, index, half),
            None => on.between(XORPS, to, to),
        })
    }

    fn shift_by_constant(&mut self, op: Op, way: u8) -> Option<()> {
        let count = self.operation.immediate as u8;
        self.by_halves(false, |on, to, half| {
            on.load(to, SECOND, half);
            on.with(op, way, Rm::Register(to), Some(count));
        })
    }

    /// A conversion to lanes that are `factor` times as long.
    fn widen(&mut self, op: Op, factor: u32) -> Option<()> {
        self.by_halves(true, |on, to, half| {
            let (mut source, skipped) = (on.rm(SECOND, 0), 16 / factor * half);
            if skipped > 0 && !on.is_memory(SECOND) {
                on.load(to, SECOND, 0);
                source = Rm::Register(to);
                on.with(SHIFT_QWORDS, RIGHT_BY_BYTES, source, Some(skipped as u8));
            }
            on.code.emit(op, to, source.beyond(skipped));
        })
    }

    fn narrow(&mut self, op: Op) -> Option<()> {
        if !self.operation.is_256 {
            return self.unary(op, None);
        }
        self.by_halves(false, |on, to, _| {
            let [high, low, _] = on.spare;
            let sources = [on.aligned(low, SECOND, 0), on.aligned(high, SECOND, 1)];
            on.code.emit(op, to, sources[0]);
            on.code.emit(op, high, sources[1]);
            on.between(MOVLHPS, to, high);
        })
    }

    /// SSE2 has eight of the predicates. The other common ones exchange the sources, or keep NaNs
    /// quiet.
    fn compare(&mut self, op: Op) -> Option<()> {
        const ORDERED: u8 = 7;
        let (predicate, is_scalar) = (self.operation.immediate as u8 & 31, op.prefix >= 0xf2);
        let (older, sources, is_quiet) = match predicate {
            0..=7 if is_scalar => return self.merge(op, Some(predicate)),
            0..=7 => return self.binary(op, Some([predicate; 2]), true),
            _ if is_scalar => return None,
            9 | 10 | 13 | 14 => (15 - predicate, [SECOND, FIRST], false),
            17 | 18 => (predicate - 16, [FIRST, SECOND], true),
            29 | 30 => (31 - predicate, [SECOND, FIRST], true),
            _ => return None,
        };
        self.by_halves(false, |on, to, half| {
            let [second, ordered, _] = on.spare;
            on.load(to, sources[0], half);
            on.load(second, sources[1], half);
            if is_quiet {
                on.between(MOVAPS, ordered, to);
                on.with(op, ordered, Rm::Register(second), Some(ORDERED));
                [to, second].into_iter().for_each(|source| on.between(ANDPS, source, ordered));
            }
            on.with(op, to, Rm::Register(second), Some(older));
            if is_quiet {
                on.between(ANDPS, to, ordered);
            }
        })
    }

    fn broadcast(&mut self, bits: u32) -> Option<()> {
        let [value, own] = [self.spare[0], self.unnamed()];
        if bits < 32 && self.is_memory(SECOND) {
            self.borrow(&[own]);
            self.code.emit(
                if bits == 8 { MOVZX_BYTE } else { MOVZX_WORD },
                own,
                self.rm(SECOND, 0),
            );
            self.between(MOVD, value, own);
        } else {
            self.load(value, SECOND, 0);
        }
        if bits == 8 {
            self.between(PUNPCKLBW, value, value);
        }
        if bits < 32 {
            self.with(PSHUFLW, value, Rm::Register(value), Some(0));
        }
        self.by_halves(false, |on, to, _| {
            on.with(PSHUFD, to, Rm::Register(value), Some(if bits == 64 { 0x44 } else { 0 }))
        })
    }

    fn permute_qwords(&mut self) -> Option<()> {
        let halves = [0, 1].map(|half| self.in_register(self.spare[half as usize], SECOND, half));
        self.by_halves(false, |on, to, half| {
            let [first, second] =
                [0, 2].map(|i| (on.operation.immediate >> (4 * half + i) & 3) as u8);
            on.between(MOVAPS, to, halves[usize::from(first / 2)]);
            on.with(
                SHUFPD,
                to,
                Rm::Register(halves[usize::from(second / 2)]),
                Some(first & 1 | (second & 1) << 1),
            );
        })
    }

    fn blend_by_sign(&mut self, bits: u32) -> Option<()> {
        self.by_halves(false, |on, to, half| {
            let chosen = on.spare[0];
            if bits == 8 {
                on.between(XORPS, to, to);
                on.code.emit(PCMPGTB, to, on.rm(THIRD, half));
            } else {
                on.with(PSHUFD, to, on.rm(THIRD, half), Some(if bits == 64 { 0xf5 } else { 0xe4 }));
                on.with(SHIFT_DWORDS, RIGHT_WITH_SIGN, Rm::Register(to), Some(31));
            }
            on.load(chosen, SECOND, half);
            on.between(ANDPS, chosen, to);
            on.code.emit(ANDNPS, to, on.rm(FIRST, half));
            on.between(ORPS, to, chosen);
        })
    }

    /// The top bits of 256.
    fn signs(&mut self) -> Option<()> {
        let (Place::General(to), [both, high, _]) = (self.place(DESTINATION), self.spare) else {
            return None;
        };
        self.load(both, SECOND, 0);
        self.load(high, SECOND, 1);
        match self.operation.opcode {
            Opcode::VMOVMSKPD => {
                self.with(SHUFPS, both, Rm::Register(high), Some(0xdd));
                self.between(MOVMSKPS, to, both);
            }
            Opcode::VMOVMSKPS => {
                self.between(PACKSSDW, both, high);
                self.between(XORPS, high, high);
                self.between(PACKSSWB, both, high);
                self.between(PMOVMSKB, to, both);
            }
            _ => {
                let own = self.unnamed();
                self.borrow(&[own]);
                self.between(PMOVMSKB, own, both);
                self.between(MOVD, both, own);
                self.between(PMOVMSKB, own, high);
                self.with(PINSRW, both, Rm::Register(own), Some(1));
                self.give_back();
                self.between(MOVD_TO, both, to);
            }
        }
        Some(())
    }

    /// The bits for each of the two flags are gathered in one half of a register, and those are
    /// tested.
    fn test(&mut self) -> Option<()> {
        let ([zero, carry], [part, second, mask]) = (self.result, self.spare);
        if !self.operation.is_256 {
            let (first, second) =
                (self.in_register(part, FIRST, 0), self.in_register(second, SECOND, 0));
            self.between(PTEST, first, second);
            return Some(());
        }
        let halves =
            [(0, second), (1, mask)].map(|(half, spare)| self.in_register(spare, SECOND, half));
        for (to, op) in [(zero, ANDPS), (carry, ANDNPS)] {
            for (half, register) in [(0, to), (1, part)] {
                self.load(register, FIRST, half);
                self.between(op, register, halves[half as usize]);
            }
            self.between(ORPS, to, part);
        }
        self.between(MOVAPS, part, zero);
        self.between(PUNPCKLQDQ, zero, carry);
        self.between(PUNPCKHQDQ, part, carry);
        self.between(ORPS, zero, part);
        self.between(PCMPEQD, mask, mask);
        self.between(MOVQ, mask, mask);
        self.between(PTEST, mask, zero);
        Some(())
    }

    fn clear_uppers(&mut self) -> Option<()> {
        self.between(XORPS, self.spare[0], self.spare[0]);
        self.finish([super::Move::NoUppers].into_iter());
        Some(())
    }
}
