//! What a search through a library's functions must know of any instruction.

use keelblas_protocol::features::Feature;
use yaxpeax_arch::LengthedInstruction;
use yaxpeax_x86::long_mode::{Opcode::*, Operand, RegSpec, register_class as class};

use super::decode::instruction_at;
use super::survey::{operands, relative_displacement};

#[derive(Clone, Copy)]
pub struct Outline {
    pub length: usize,
    /// Its target, its operand's address, or a constant that may be an address.
    pub address: Option<u64>,
    /// A feature that has its own way to do this work, and whether that way was chosen.
    pub choice: Option<(Feature, bool)>,
}

/// Of the instruction at `pc`.
pub fn outline(code: &[u8], pc: u64) -> Option<Outline> {
    let instruction = instruction_at(code).ok()?;
    let (length, opcode) = (instruction.len().to_const(), instruction.opcode());
    let beyond = |offset: i32| (pc + length).wrapping_add_signed(offset.into());
    let is_branch = opcode.is_jcc() || matches!(opcode, CALL | JMP);
    let constant = operands(&instruction).find_map(|operand| match operand {
        Operand::ImmediateI8 { imm } if is_branch => Some(beyond(imm.into())),
        Operand::ImmediateI32 { imm } if is_branch => Some(beyond(imm)),
        Operand::ImmediateI32 { imm } if opcode == MOV => Some(imm as u64),
        _ => None,
    });
    let names = |is: fn(RegSpec) -> bool| {
        operands(&instruction).any(|it| matches!(it, Operand::Register { reg } if is(reg)))
    };
    let choice = match opcode {
        SHLX | SHRX | SARX => Some((Feature::Bmi2, true)),
        SHL | SHR | SAR => names(|it| it == RegSpec::cl()).then_some((Feature::Bmi2, false)),
        _ if instruction.prefixes.evex().is_some() => None,
        _ => names(|it| matches!(it.class(), class::X | class::Y))
            .then(|| (Feature::Avx, instruction.prefixes.vex().is_some())),
    };
    let address = relative_displacement(&instruction).map(beyond).or(constant);
    Some(Outline { length: length as usize, address, choice })
}
