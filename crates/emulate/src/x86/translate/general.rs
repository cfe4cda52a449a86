//! The commonest instructions on general registers. An older shift or product changes the flags, so
//! those are saved unless nothing reads them.

use keelblas_protocol::features::Feature;
use yaxpeax_x86::long_mode::Opcode::{
    ANDN, BLSI, BLSMSK, BLSR, BZHI, LZCNT, MULX, RORX, SARX, SHLX, SHRX, TZCNT,
};

use super::assembler::*;
use super::expander::Expander;
use crate::x86::machine::{DESTINATION, FIRST, SECOND};

const RDX: u8 = 2;
const JAE: u8 = 0x73;
const CLC: u8 = 0xf8;
const STC: u8 = 0xf9;

// The middle fields of ModRM that choose among the operations of one opcode.
const ROTATE_RIGHT: u8 = 1;
const LEFT: u8 = 4;
const RIGHT: u8 = 5;
const RIGHT_WITH_SIGN: u8 = 7;
const INVERT: u8 = 2;
const NEGATE: u8 = 3;
const MULTIPLY: u8 = 4;
const EXCLUSIVE_OR: u8 = 6;
const COMPARE: u8 = 7;

impl Expander<'_, '_> {
    pub fn general(&mut self) -> Option<()> {
        let (bits, own, opcode) = (self.bits(DESTINATION), self.unnamed(), self.operation.opcode);
        let (sized, [first, second]) =
            (|op: Op| op.wide_if(bits == 64), [FIRST, SECOND].map(|i| self.rm(i, 0)));
        let (in_own, in_rcx) = (Rm::Register(own), Rm::Register(RCX));
        (bits >= 32).then_some(())?;
        match opcode {
            SHLX | SHRX | SARX => {
                self.borrow_with_flags(&[own, RCX, RAX])?;
                self.code.emit(sized(MOV), own, first);
                self.code.emit(MOV, RCX, second);
                let way = match opcode {
                    SHLX => LEFT,
                    SHRX => RIGHT,
                    _ => RIGHT_WITH_SIGN,
                };
                self.between(sized(SHIFT_BY_CL), way, own);
            }
            RORX => {
                self.borrow_with_flags(&[own, RAX])?;
                self.code.emit(sized(MOV), own, second);
                let count = self.operation.immediate as u8;
                self.code.emit_with(sized(SHIFT_BY_CONSTANT), ROTATE_RIGHT, in_own, &[count]);
            }
            MULX => {
                self.borrow(&[RAX, RDX]);
                self.save_live_flags()?;
                self.code.emit(sized(MOV), RAX, second);
                self.between(sized(UNARY), MULTIPLY, RDX);
                return self.finish_general(&[(FIRST, RAX), (DESTINATION, RDX)]);
            }
            ANDN => {
                self.borrow(&[own]);
                self.code.emit(sized(MOV), own, first);
                self.between(sized(UNARY), INVERT, own);
                self.code.emit(sized(AND), own, second);
            }
            BZHI => {
                self.borrow(&[own, RCX, RAX]);
                self.code.emit(sized(MOV), own, first);
                self.code.emit(MOV, RCX, second);
                self.between(MOVZX_BYTE, RCX, RCX);
                self.code.emit_with(BY_CONSTANT, COMPARE, in_rcx, &[bits as u8]);
                self.code.skip(JAE, |code| {
                    code.emit_with(sized(MOV_CONSTANT), 0, Rm::Register(RAX), &[0xff; 4]);
                    code.emit(sized(SHIFT_BY_CL), LEFT, Rm::Register(RAX));
                    code.emit(sized(UNARY), INVERT, Rm::Register(RAX));
                    code.emit(sized(AND), own, Rm::Register(RAX));
                    code.emit(XOR, RCX, in_rcx);
                });
                self.between(sized(TEST), own, own);
                // The carry says that the count was too large to clear anything.
                self.code.skip(JRCXZ, |code| code.put(&[STC]));
            }
            // The carry of each of the rest says whether its source is zero.
            BLSI => {
                self.borrow(&[own, RCX]);
                self.code.emit(sized(MOV), RCX, second);
                self.between(sized(MOV), own, RCX);
                self.between(sized(UNARY), NEGATE, own);
                self.between(sized(AND), own, RCX);
                self.code.skip(JRCXZ, |code| code.put(&[STC]));
            }
            BLSR | BLSMSK => {
                self.borrow(&[own, RCX]);
                self.code.emit(sized(MOV), RCX, second);
                self.code.emit(sized(LEA), own, Rm::sum(RCX, -1));
                self.between(sized(if opcode == BLSR { AND } else { XOR }), own, RCX);
                self.code.put(&[STC]);
                self.code.skip(JRCXZ, |code| code.put(&[CLC]));
            }
            LZCNT | TZCNT => {
                self.borrow(&[own, RCX]);
                self.code.emit(sized(MOV), RCX, second);
                self.code.emit_with(MOV_CONSTANT, 0, in_own, &bits.to_le_bytes());
                self.between(TEST, own, own);
                self.code.put(&[STC]);
                self.code.skip(JRCXZ, |code| {
                    if opcode == LZCNT {
                        code.emit(sized(BSR), own, in_rcx);
                        code.emit_with(BY_CONSTANT, EXCLUSIVE_OR, in_own, &[bits as u8 - 1]);
                    } else {
                        code.emit(sized(BSF), own, in_rcx);
                        code.emit(TEST, own, in_own);
                    }
                });
            }
            _ => return None,
        }
        self.finish_general(&[(DESTINATION, own)])
    }

    /// The last of them is rax, which only the flags need.
    fn borrow_with_flags(&mut self, registers: &[u8]) -> Option<()> {
        self.borrow(&registers[..registers.len() - usize::from(self.context.are_flags_dead)]);
        self.save_live_flags()
    }

    fn save_live_flags(&mut self) -> Option<()> {
        if !self.context.are_flags_dead {
            self.needs(Feature::Lahf)?;
            self.save_flags();
        }
        Some(())
    }
}
