//! From bytes to an operation.

use keelblas_protocol::features::Feature;
use yaxpeax_arch::{Decoder, LengthedInstruction, U8Reader};
use yaxpeax_x86::long_mode::{self as decoded, DecodeError, InstDecoder, Instruction, Opcode};
use yaxpeax_x86::long_mode::{RegSpec, register_class as class};

use super::table::{self, Meaning};
use super::translate::Op;
use super::{LONGEST, Segment, errata};
use crate::{Flow, Target};

#[derive(Clone, Copy)]
pub struct Operation {
    pub feature: Feature,
    pub length: usize,
    pub(super) opcode: Opcode,
    pub(super) meaning: Meaning,
    /// The destination and three sources, as a VEX form has them. A shorter form's first source is
    /// its destination, and its third is xmm0.
    pub(super) operands: [Operand; 4],
    /// How many of them the instruction names.
    pub(super) count: usize,
    pub(super) immediate: u32,
    pub is_vex: bool,
    /// VEX.L.
    pub is_256: bool,
    /// REX.W or VEX.W.
    pub(super) is_wide: bool,
    /// A VEX form's opcode as an older instruction would have it, and the middle field of its
    /// ModRM.
    pub(super) twin: Option<(Op, u8)>,
}

impl Operation {
    /// The size of its operand in memory, if it has one that is contiguous.
    pub fn memory_bytes(&self) -> Option<usize> {
        let is_contiguous =
            |it: &&Operand| matches!(it.place, Place::Memory(at) if !at.has_vector_index);
        self.operands.iter().find(is_contiguous).map(|operand| operand.bits as usize / 8)
    }

    pub fn names_vector(&self, number: u8) -> bool {
        let names = |operand: &Operand| match operand.place {
            Place::Vector(named) => named == number,
            Place::Memory(address) => {
                address.has_vector_index && address.index.is_some_and(|(index, _)| index == number)
            }
            _ => false,
        };
        let named = if self.count == 2 { 3 } else { self.count };
        self.operands[..named].iter().any(names)
    }

    pub fn clears_uppers(&self) -> bool {
        matches!(self.opcode, Opcode::VZEROUPPER | Opcode::VZEROALL)
    }

    pub fn uses_vectors(&self) -> bool {
        use Feature::*;
        let is_general = matches!(self.feature, Bmi1 | Bmi2 | Adx | Lzcnt | Popcnt | Movbe | Lahf);
        !is_general && self.opcode != Opcode::CRC32
    }
}

#[derive(Clone, Copy)]
pub struct Operand {
    pub place: Place,
    pub bits: u32,
}

#[derive(Clone, Copy)]
pub enum Place {
    General(u8),
    /// ah, ch, dh or bh.
    HighByte(u8),
    Mmx(u8),
    Vector(u8),
    Memory(Address),
}

#[derive(Clone, Copy)]
pub struct Address {
    pub segment: Option<Segment>,
    pub base: Option<Base>,
    /// A register and its scale.
    pub index: Option<(u8, u8)>,
    pub has_vector_index: bool,
    pub displacement: i32,
    pub has_32_bits: bool,
}

impl Address {
    pub const NONE: Self = Self {
        segment: None,
        base: None,
        index: None,
        has_vector_index: false,
        displacement: 0,
        has_32_bits: false,
    };
}

#[derive(Clone, Copy)]
pub enum Base {
    General(u8),
    NextInstruction,
}

/// Its crate must be optimised, or its frame for VEX takes 92 KiB of a signal's stack.
#[inline(never)]
pub(super) fn instruction_at(code: &[u8]) -> Result<Instruction, DecodeError> {
    InstDecoder::default().decode(&mut U8Reader::new(code))
}

/// The instruction at the start of `code`, if the table has it.
pub fn decode(code: &[u8]) -> Option<Operation> {
    let second_try =
        || instruction_at(errata::without_w(code)?.get(..code.len().min(LONGEST))?).ok();
    let instruction = instruction_at(code).ok().or_else(second_try)?;
    let prefixes = instruction.prefixes;
    if prefixes.lock() || prefixes.evex().is_some() || errata::is_illegal(&instruction, code) {
        return None;
    }
    let (opcode, vex) = (instruction.opcode(), prefixes.vex());
    let (mut feature, meaning) = table::find(opcode, vex.map(|vex| vex.l()))?;
    let is_wide = vex.map_or(prefixes.rex().is_some_and(|rex| rex.w()), |vex| vex.w());
    let xmm0 = Operand { place: Place::Vector(0), bits: 128 };
    let (mut given, mut count, mut immediate) = ([xmm0; 4], 0, 0);
    for index in 0..instruction.operand_count() {
        match instruction.operand(index) {
            decoded::Operand::ImmediateU8 { imm } => immediate = imm.into(),
            decoded::Operand::ImmediateI8 { imm } => immediate = (imm as u8).into(),
            _ => (given[count], count) = (operand(&instruction, index)?, count + 1),
        }
    }
    errata::resize(&instruction, is_wide, &mut given[..count]);
    let is_memory = given.map(|operand| matches!(operand.place, Place::Memory(_)));
    let mut operands = match count {
        3.. => given,
        _ => [given[0], if is_memory[0] { xmm0 } else { given[0] }, given[1], xmm0],
    };
    match opcode {
        // With an MMX register this is an SSE instruction, which needs no help.
        Opcode::PEXTRW if given[1].bits != 128 => return None,
        Opcode::VBROADCASTSS | Opcode::VBROADCASTSD if !is_memory[1] => feature = Feature::Avx2,
        Opcode::VMASKMOVDQU => {
            let place =
                Place::Memory(Address { base: Some(Base::General(7)), ..no_address(&instruction) });
            operands = [Operand { place, bits: 128 }, given[1], given[0], xmm0];
        }
        // The sixty forms are regular, so one meaning serves them all.
        _ if feature == Feature::Fma => {
            let byte = *errata::after_long_vex(code).get(2)?;
            (operands[3], immediate) = (given[0], u32::from(byte) | u32::from(is_wide) << 8);
            if byte & 9 == 9 {
                operands[2].bits = if is_wide { 64 } else { 32 };
            }
        }
        _ if matches!(meaning, Meaning::Gather(..)) => {
            let Place::Memory(address) = &mut operands[1].place else { return None };
            (address.index, address.has_vector_index) = (Some(errata::vector_index(code)?), true);
        }
        _ => {}
    }
    Some(Operation {
        feature,
        length: instruction.len().to_const() as usize,
        opcode,
        meaning,
        operands,
        count,
        immediate,
        is_vex: vex.is_some(),
        is_256: vex.is_some_and(|vex| vex.l()),
        is_wide,
        twin: vex.and_then(|_| twin(code)),
    })
}

/// Of an instruction with VEX.
fn twin(code: &[u8]) -> Option<(Op, u8)> {
    let (map, fields, byte, rest) = match code[code.iter().position(|byte| byte & !1 == 0xc4)?..] {
        [0xc4, map, fields, byte, ref rest @ ..] => (map & 0x1f, fields, byte, rest),
        [_, fields, byte, ref rest @ ..] => (1, fields, byte, rest),
        _ => return None,
    };
    let prefix = [0, 0x66, 0xf3, 0xf2][usize::from(fields & 3)];
    Some((Op::new(prefix, map, byte), rest.first().map_or(0, |modrm| modrm >> 3 & 7)))
}

fn operand(instruction: &Instruction, index: u8) -> Option<Operand> {
    let (place, bytes) = match instruction.operand(index) {
        decoded::Operand::Register { reg } if errata::is_general(instruction.opcode(), index) => {
            (Place::General(reg.num() & 15), 8)
        }
        decoded::Operand::Register { reg } => (register(reg), reg.width()),
        _ => {
            let bytes = instruction.mem_size().and_then(|size| size.bytes_size());
            (Place::Memory(address(instruction, index)?), bytes.unwrap_or(16))
        }
    };
    Some(Operand { place, bits: 8 * u32::from(bytes) })
}

fn register(register: RegSpec) -> Place {
    let number = register.num() & 15;
    match register.class() {
        class::X | class::Y => Place::Vector(number),
        class::MM => Place::Mmx(number % 8),
        class::B if number >= 4 => Place::HighByte(number - 4),
        _ => Place::General(number),
    }
}

fn address(instruction: &Instruction, index: u8) -> Option<Address> {
    use decoded::Operand::*;
    let (base, index, displacement) = match instruction.operand(index) {
        AbsoluteU32 { addr } => (None, None, addr as i32),
        MemDeref { base } => (Some(base), None, 0),
        Disp { base, disp } => (Some(base), None, disp),
        MemIndexScale { index, scale } => (None, Some((index, scale)), 0),
        MemIndexScaleDisp { index, scale, disp } => (None, Some((index, scale)), disp),
        MemBaseIndexScale { base, index, scale } => (Some(base), Some((index, scale)), 0),
        MemBaseIndexScaleDisp { base, index, scale, disp } => {
            (Some(base), Some((index, scale)), disp)
        }
        _ => return None,
    };
    Some(Address {
        base: base.map(|base| match base.class() {
            class::RIP | class::EIP => Base::NextInstruction,
            _ => Base::General(base.num() & 15),
        }),
        index: index.map(|(index, scale)| (index.num() & 15, scale)),
        displacement,
        ..no_address(instruction)
    })
}

/// What the prefixes alone say of an address.
fn no_address(Instruction { prefixes, .. }: &Instruction) -> Address {
    Address {
        segment: prefixes.fs().then_some(Segment::Fs).or(prefixes.gs().then_some(Segment::Gs)),
        has_32_bits: prefixes.address_size(),
        ..Address::NONE
    }
}

/// Whether the instruction goes on past the end of `code`.
pub fn is_cut_short(code: &[u8]) -> bool {
    instruction_at(code).err() == Some(DecodeError::ExhaustedInput)
}

/// The length and the flow of any instruction, which is at `pc`.
pub fn flow(code: &[u8], pc: u64) -> Option<(usize, Flow)> {
    let instruction = instruction_at(code).ok()?;
    let (length, opcode) = (instruction.len().to_const(), instruction.opcode());
    let beyond = |offset: i32| (pc + length).wrapping_add_signed(offset.into());
    let target = || match instruction.operand(0) {
        decoded::Operand::ImmediateI8 { imm } => Target::Address(beyond(imm.into())),
        decoded::Operand::ImmediateI32 { imm } => Target::Address(beyond(imm)),
        decoded::Operand::Disp { base, disp } if base.class() == class::RIP => {
            Target::Slot(beyond(disp))
        }
        _ => Target::Unknown,
    };
    let flow = match opcode {
        Opcode::RETURN => Flow::Return,
        Opcode::CALL => Flow::Call(target()),
        Opcode::JMP => Flow::Jump(target()),
        Opcode::SYSCALL => Flow::Call(Target::Unknown),
        _ => match opcode.is_jcc().then(target) {
            Some(Target::Address(address)) => Flow::Branch(address),
            _ => Flow::Next,
        },
    };
    Some((length as usize, flow))
}
