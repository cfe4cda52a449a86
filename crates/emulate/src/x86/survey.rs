//! What translation must know of any instruction, emulated or not.

use yaxpeax_arch::LengthedInstruction;
use yaxpeax_x86::long_mode::{Instruction, Opcode::*, Operand, register_class as class};

use super::LONGEST;
use super::decode::{flow, instruction_at};
use crate::{Flow, Target};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// It does the same wherever it lies, once any relative address is corrected.
    Movable,
    /// With its condition's four bits.
    Branch(u8, u64),
    Jump(u64),
    Other,
}

/// What an instruction does with the status flags.
#[derive(Clone, Copy, PartialEq)]
pub enum Flags {
    Ignores,
    Replaces,
    /// Assembly may pass them through a call or a return too.
    MayRead,
}

#[derive(Clone, Copy)]
pub struct Survey {
    pub length: usize,
    pub kind: Kind,
    pub flags: Flags,
    pub is_vex: bool,
    /// The place of a displacement that counts from its end.
    pub relative: Option<usize>,
}

/// Of the instruction at `pc`. Only those on general registers, and common ones, are known to be
/// movable.
pub fn survey(code: &[u8], pc: u64) -> Option<Survey> {
    let (instruction, (length, flow)) = (instruction_at(code).ok()?, flow(code, pc)?);
    let (opcode, prefixes) = (instruction.opcode(), instruction.prefixes);
    let flags = match opcode {
        ADD | SUB | CMP | AND | OR | XOR | TEST | NEG => Flags::Replaces,
        MOV | MOVZX | MOVSX | MOVSXD | LEA | NOP | PUSH | POP | NOT | XCHG | BSWAP | CDQ | CQO
        | CDQE | CWDE | INC | DEC | SHL | SAL | SHR | SAR | ROL | ROR | SHLD | SHRD | MUL
        | IMUL | DIV | IDIV | BT | BTS | BTR | BSF | BSR | PREFETCH0 | PREFETCH1 | PREFETCH2
        | PREFETCHNTA | PREFETCHW | ENDBR64 | LEAVE | XADD | CMPXCHG => Flags::Ignores,
        _ if prefixes.vex().is_some() => Flags::Ignores,
        LZCNT | TZCNT | POPCNT | MOVBE | CRC32 => Flags::Ignores,
        _ => Flags::MayRead,
    };
    let is_known = flags != Flags::MayRead
        || opcode.is_cmovcc()
        || opcode.is_setcc()
        || matches!(opcode, ADC | SBB | ADCX | ADOX);
    let relative =
        relative_displacement(&instruction).map(|old| place_of_displacement(&code[..length], old));
    let kind = match (flow, &code[..length]) {
        (Flow::Branch(to), [first @ 0x70..0x80, _] | [0x0f, first @ 0x80..0x90, _, _, _, _]) => {
            Kind::Branch(first & 15, to)
        }
        (Flow::Jump(Target::Address(to)), [0xeb | 0xe9, ..]) => Kind::Jump(to),
        (Flow::Next, _)
            if is_known
                && relative != Some(None)
                && !prefixes.address_size()
                && !names_segment(&instruction) =>
        {
            Kind::Movable
        }
        _ => Kind::Other,
    };
    Some(Survey {
        length,
        kind,
        flags,
        is_vex: prefixes.vex().is_some(),
        relative: relative.flatten(),
    })
}

pub(super) fn operands(instruction: &Instruction) -> impl Iterator<Item = Operand> {
    (0..instruction.operand_count()).map(|index| instruction.operand(index))
}

/// Translated code finds its scratch through fs.
fn names_segment(instruction: &Instruction) -> bool {
    operands(instruction)
        .any(|operand| matches!(operand, Operand::Register { reg } if reg.class() == class::S))
}

pub(super) fn relative_displacement(instruction: &Instruction) -> Option<i32> {
    operands(instruction).find_map(|operand| match operand {
        Operand::Disp { base, disp } if base.class() == class::RIP => Some(disp),
        Operand::MemDeref { base } if base.class() == class::RIP => Some(0),
        _ => None,
    })
}

/// The decoder does not say where it is, so each place that it could have is tried.
fn place_of_displacement(code: &[u8], old: i32) -> Option<usize> {
    [0, 1, 2, 4].into_iter().filter_map(|immediate| code.len().checked_sub(4 + immediate)).find(
        |&place| {
            let mut changed = [0; LONGEST];
            changed[..code.len()].copy_from_slice(code);
            changed[place..place + 4].copy_from_slice(&(!old).to_le_bytes());
            let is_same = |it: Instruction| {
                it.len().to_const() == code.len() as u64 && relative_displacement(&it) == Some(!old)
            };
            code[place..place + 4] == old.to_le_bytes()
                && instruction_at(&changed).is_ok_and(is_same)
        },
    )
}
