//! The commonest instructions on general registers. An older shift or product changes the flags, so
//! those are translated only where nothing reads them.

use yaxpeax_x86::long_mode::Opcode::{ANDN, BLSR, LZCNT, MULX, RORX, SARX, SHLX, SHRX, TZCNT};

use super::assembler::*;
use super::expander::Expander;
use crate::x86::machine::{DESTINATION, FIRST, SECOND};

const RAX: u8 = 0;
const RCX: u8 = 1;
const RDX: u8 = 2;
const STC: u8 = 0xf9;

// The middle fields of ModRM that choose among the operations of one opcode.
const ROR: u8 = 1;
const NOT: u8 = 2;
const MUL: u8 = 4;
const XOR: u8 = 6;

impl Expander<'_, '_> {
    pub fn general(&mut self) -> Option<()> {
        let (bits, own, opcode) = (self.bits(DESTINATION), self.unnamed(), self.operation.opcode);
        let (sized, [first, second]) =
            (|op: Op| op.wide_if(bits == 64), [FIRST, SECOND].map(|i| self.rm(i, 0)));
        let keeps_flags = matches!(opcode, SHLX | SHRX | SARX | RORX | MULX);
        (bits >= 32 && (self.context.are_flags_dead || !keeps_flags)).then_some(())?;
        match opcode {
            SHLX | SHRX | SARX => {
                self.borrow(&[own, RCX]);
                self.code.emit(sized(MOV), own, first);
                self.code.emit(MOV, RCX, second);
                self.between(
                    sized(SHIFT_BY_CL),
                    if opcode == SHLX {
                        4
                    } else if opcode == SHRX {
                        5
                    } else {
                        7
                    },
                    own,
                );
            }
            RORX => {
                self.borrow(&[own]);
                self.code.emit(sized(MOV), own, second);
                self.code.emit_with(
                    sized(SHIFT_BY_CONSTANT),
                    ROR,
                    Rm::Register(own),
                    &[self.operation.immediate as u8],
                );
            }
            MULX => {
                self.borrow(&[RAX, RDX]);
                self.code.emit(sized(MOV), RAX, second);
                self.between(sized(UNARY), MUL, RDX);
                return self.finish_general(&[(FIRST, RAX), (DESTINATION, RDX)]);
            }
            ANDN => {
                self.borrow(&[own]);
                self.code.emit(sized(MOV), own, first);
                self.between(sized(UNARY), NOT, own);
                self.code.emit(sized(AND), own, second);
            }
            BLSR | LZCNT | TZCNT => {
                self.borrow(&[own, RCX]);
                self.code.emit(sized(MOV), RCX, second);
                let code = &mut *self.code;
                // Each sets the carry if its source is zero, and only then.
                code.emit_with(
                    MOV_CONSTANT,
                    0,
                    Rm::Register(own),
                    &if opcode == BLSR { 0 } else { bits }.to_le_bytes(),
                );
                code.emit(TEST, own, Rm::Register(own));
                code.put(&[STC]);
                code.skip(JRCXZ, |code| match opcode {
                    BLSR => {
                        code.emit(sized(LEA), own, Rm::sum(RCX, -1));
                        code.emit(sized(AND), own, Rm::Register(RCX));
                    }
                    LZCNT => {
                        code.emit(sized(BSR), own, Rm::Register(RCX));
                        code.emit_with(BY_CONSTANT, XOR, Rm::Register(own), &[bits as u8 - 1]);
                    }
                    _ => {
                        code.emit(sized(BSF), own, Rm::Register(RCX));
                        code.emit(TEST, own, Rm::Register(own));
                    }
                });
            }
            _ => return None,
        }
        self.finish_general(&[(DESTINATION, own)])
    }
}
