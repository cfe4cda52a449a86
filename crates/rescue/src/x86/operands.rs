//! Reads and writes a decoded instruction's operands.

use yaxpeax_arch::LengthedInstruction;
use yaxpeax_x86::long_mode::{Instruction, Opcode, Operand, RegSpec, register_class as class};

use super::{State, access};
use crate::lanes::{low, replace};
use crate::trap::Stop;

pub struct Operands<'a> {
    pub state: &'a mut State,
    pub instruction: &'a Instruction,
}

impl Operands<'_> {
    pub fn next_pc(&self) -> u64 {
        self.state.pc.wrapping_add(self.instruction.len().to_const())
    }

    /// Corrects the general registers of `pextr`, `pinsr` and `crc32`, to which yaxpeax-x86 2.2
    /// gives the right number but the wrong kind.
    fn operand(&self, index: u8) -> Operand {
        use Opcode::*;
        let operand = self.instruction.operand(index);
        let Operand::Register { reg } = operand else { return operand };
        let reg = match (self.instruction.opcode(), index) {
            (PEXTRB | PEXTRW | PEXTRD | PEXTRQ | EXTRACTPS | CRC32, 0)
            | (PINSRB | PINSRD | PINSRQ, 1) => RegSpec::q(reg.num() & 15),
            _ => reg,
        };
        Operand::Register { reg }
    }

    pub fn is_wide(&self) -> bool {
        self.instruction.prefixes.rex().is_some_and(|rex| rex.w())
    }

    pub fn is_memory(&self, index: u8) -> bool {
        self.operand(index).is_memory()
    }

    pub fn bits(&self, index: u8) -> u32 {
        let bytes = match self.operand(index) {
            Operand::Register { reg } => Some(reg.width()),
            _ => self.instruction.mem_size().and_then(|size| size.bytes_size()),
        };
        match (self.instruction.opcode(), bytes) {
            // The decoder mistakes this size too.
            (Opcode::CRC32, Some(2..)) if index == 1 => {
                match self.instruction.prefixes.operand_size() {
                    _ if self.is_wide() => 64,
                    true => 16,
                    false => 32,
                }
            }
            _ => 8 * u32::from(bytes.unwrap_or(16)),
        }
    }

    /// The last operand, if it is a constant.
    pub fn immediate(&self) -> u32 {
        match self.instruction.operand(self.instruction.operand_count().saturating_sub(1)) {
            Operand::ImmediateU8 { imm } => imm.into(),
            Operand::ImmediateI8 { imm } => (imm as u8).into(),
            _ => 0,
        }
    }

    fn address(&self, index: u8) -> Result<u64, Stop> {
        let value = |register: RegSpec| match register.class() {
            class::RIP | class::EIP => self.next_pc(),
            _ => self.state.general[usize::from(register.num() & 15)],
        };
        let (base, scaled, displacement) = match self.operand(index) {
            Operand::AbsoluteU32 { addr } => (None, None, addr as i32),
            Operand::MemDeref { base } => (Some(base), None, 0),
            Operand::Disp { base, disp } => (Some(base), None, disp),
            Operand::MemIndexScale { index, scale } => (None, Some((index, scale)), 0),
            Operand::MemIndexScaleDisp { index, scale, disp } => (None, Some((index, scale)), disp),
            Operand::MemBaseIndexScale { base, index, scale } => {
                (Some(base), Some((index, scale)), 0)
            }
            Operand::MemBaseIndexScaleDisp { base, index, scale, disp } => {
                (Some(base), Some((index, scale)), disp)
            }
            _ => return Err(Stop::Unknown),
        };
        let scaled = scaled.map_or(0, |(index, scale)| value(index).wrapping_mul(scale.into()));
        let sum =
            base.map_or(0, value).wrapping_add(scaled).wrapping_add_signed(displacement.into());
        let prefixes = self.instruction.prefixes;
        let offset = if prefixes.address_size() { sum & 0xffff_ffff } else { sum };
        const ARCH_GET_FS: i32 = 0x1003;
        const ARCH_GET_GS: i32 = 0x1004;
        let mut segment = 0u64;
        if prefixes.fs() || prefixes.gs() {
            let request = if prefixes.fs() { ARCH_GET_FS } else { ARCH_GET_GS };
            // SAFETY: the kernel writes one word there.
            if unsafe { libc::syscall(libc::SYS_arch_prctl, request, &mut segment) } != 0 {
                return Err(Stop::Unknown);
            }
        }
        Ok(segment.wrapping_add(offset))
    }

    /// The position of the x87 stack's top among the physical registers, which MMX's names follow.
    fn top(&self) -> usize {
        usize::from(self.state.fx.status >> 11 & 7)
    }

    pub fn read(&self, index: u8) -> Result<u128, Stop> {
        use Opcode::{LDDQU, PCMPESTRI, PCMPESTRM, PCMPISTRI, PCMPISTRM};
        let Operand::Register { reg } = self.operand(index) else {
            let opcode = self.instruction.opcode();
            let aligned = !matches!(opcode, LDDQU | PCMPESTRI | PCMPESTRM | PCMPISTRI | PCMPISTRM);
            return Ok(access::load(self.address(index)?, self.bits(index) / 8, aligned)?);
        };
        let number = usize::from(reg.num() & 15);
        let whole = match reg.class() {
            class::X => self.state.fx.xmm[number],
            class::MM => self.state.fx.st[(number + 8 - self.top()) % 8],
            // ah, ch, dh and bh.
            class::B if number >= 4 => (self.state.general[number - 4] >> 8).into(),
            _ => self.state.general[number].into(),
        };
        Ok(low(whole, self.bits(index)))
    }

    pub fn write(&mut self, index: u8, value: u128) -> Result<(), Stop> {
        let bits = self.bits(index);
        let Operand::Register { reg } = self.operand(index) else {
            return Ok(access::store(self.address(index)?, bits / 8, value)?);
        };
        let (number, top) = (usize::from(reg.num() & 15), self.top());
        let State { fx, general, .. } = self.state;
        match reg.class() {
            class::X => fx.xmm[number] = value,
            class::MM => {
                // Any MMX instruction resets the top of the x87 stack, and marks it all as in use.
                fx.st.rotate_right(top);
                (fx.status, fx.tags) = (fx.status & !(7 << 11), 0xff);
                fx.st[number % 8] = low(value, 64) | 0xffff << 64;
            }
            class::W => general[number] = replace(general[number].into(), 16, 0, value) as u64,
            _ => general[number] = low(value, bits) as u64,
        }
        Ok(())
    }
}
