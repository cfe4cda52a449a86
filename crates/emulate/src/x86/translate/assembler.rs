//! Encodes the few forms that translation needs. The crates that encode everything allocate, which
//! a signal's handler may not.

use crate::x86::Segment;
use crate::x86::decode::{Address, Base};

/// An opcode with its mandatory prefix, or zero. Map 0 is that of one byte, and then come `0F`, `0F
/// 38` and `0F 3A`.
#[derive(Clone, Copy, PartialEq)]
pub struct Op {
    pub prefix: u8,
    pub map: u8,
    pub byte: u8,
    pub is_wide: bool,
}

impl Op {
    pub const fn new(prefix: u8, map: u8, byte: u8) -> Self {
        Self { prefix, map, byte, is_wide: false }
    }

    pub fn wide_if(self, is_wide: bool) -> Self {
        Self { is_wide, ..self }
    }
}

macro_rules! ops {
    ($($name:ident $prefix:literal $map:literal $byte:literal,)*) => {
        $(pub const $name: Op = Op::new($prefix, $map, $byte);)*
    };
}

ops! {
    MOV 0 0 0x8b, MOV_TO 0 0 0x89, MOV_CONSTANT 0 0 0xc7, MOVSXD 0 0 0x63, LEA 0 0 0x8d,
    AND 0 0 0x23, TEST 0 0 0x85, BY_CONSTANT 0 0 0x83, SHIFT_BY_CONSTANT 0 0 0xc1,
    SHIFT_BY_CL 0 0 0xd3, UNARY 0 0 0xf7, BSF 0 1 0xbc, BSR 0 1 0xbd, MOVUPS 0 1 0x10,
    MOVUPS_TO 0 1 0x11, MOVAPS 0 1 0x28, MOVD 0x66 1 0x6e, MOVD_TO 0x66 1 0x7e, MOVQ 0xf3 1 0x7e,
    MOVZX_BYTE 0 1 0xb6, MOVZX_WORD 0 1 0xb7, MOVLHPS 0 1 0x16, MOVMSKPS 0 1 0x50,
    MOVMSKPD 0x66 1 0x50, ANDPS 0 1 0x54, ANDNPS 0 1 0x55, ORPS 0 1 0x56, XORPS 0 1 0x57,
    SHUFPS 0 1 0xc6, SHUFPD 0x66 1 0xc6, PUNPCKLBW 0x66 1 0x60, PUNPCKLDQ 0x66 1 0x62,
    PUNPCKLQDQ 0x66 1 0x6c, PUNPCKHQDQ 0x66 1 0x6d, PACKSSWB 0x66 1 0x63, PACKSSDW 0x66 1 0x6b,
    PSHUFD 0x66 1 0x70, PSHUFLW 0xf2 1 0x70, PINSRW 0x66 1 0xc4, PCMPGTB 0x66 1 0x64,
    PCMPEQD 0x66 1 0x76, PMOVMSKB 0x66 1 0xd7, PTEST 0x66 2 0x17, BLENDPS 0x66 3 0x0c,
    SHIFT_DWORDS 0x66 1 0x72, SHIFT_QWORDS 0x66 1 0x73, MOVSS 0xf3 1 0x10, MOVSD 0xf2 1 0x10,
    ADDPD 0x66 1 0x58, MULPS 0 1 0x59, MULPD 0x66 1 0x59, CVTPS2PD 0 1 0x5a, CVTPD2PS 0x66 1 0x5a,
    CVTDQ2PS 0 1 0x5b, SUBPD 0x66 1 0x5c, PUNPCKLWD 0x66 1 0x61, PCMPGTD 0x66 1 0x66,
    PUNPCKHWD 0x66 1 0x69, STATE 0 1 0xae, PADDQ 0x66 1 0xd4, PSUBSW 0x66 1 0xe9,
    PMINSW 0x66 1 0xea, PMAXSW 0x66 1 0xee, PADDD 0x66 1 0xfe, XOR 0 0 0x33,
}

/// The one branch that neither reads nor needs the flags.
pub const JRCXZ: u8 = 0xe3;
pub const RAX: u8 = 0;
pub const RCX: u8 = 1;

/// What ModRM names besides a register.
#[derive(Clone, Copy)]
pub enum Rm {
    Register(u8),
    /// An address with something added. If it is relative, that includes the original instruction's
    /// end.
    Memory(Address, i64),
}

impl Rm {
    /// At this offset from the thread's descriptor.
    pub fn in_thread(offset: i32) -> Self {
        Self::Memory(
            Address { segment: Some(Segment::Fs), displacement: offset, ..Address::NONE },
            0,
        )
    }

    /// At an address within reach of the code.
    pub fn at(address: u64) -> Self {
        Self::Memory(Address { base: Some(Base::NextInstruction), ..Address::NONE }, address as i64)
    }

    /// A general register plus a constant.
    pub fn sum(register: u8, constant: i32) -> Self {
        Self::Memory(
            Address { base: Some(Base::General(register)), ..Address::NONE },
            constant.into(),
        )
    }

    pub fn beyond(self, bytes: u32) -> Self {
        match self {
            Self::Memory(address, more) => Self::Memory(address, more + i64::from(bytes)),
            register => register,
        }
    }

    pub fn indexed(self, register: u8, scale: u8) -> Self {
        match self {
            Self::Memory(address, more) => {
                Self::Memory(Address { index: Some((register, scale)), ..address }, more)
            }
            register => register,
        }
    }
}

/// Writes code that is to lie at `origin`. Past the end of its bytes it only counts.
pub struct Assembler<'a> {
    pub bytes: &'a mut [u8],
    pub origin: u64,
    pub len: usize,
    /// Whether every displacement has fitted.
    pub is_sound: bool,
}

impl<'a> Assembler<'a> {
    pub fn new(bytes: &'a mut [u8], origin: u64) -> Self {
        Self { bytes, origin, len: 0, is_sound: true }
    }

    pub fn here(&self) -> u64 {
        self.origin + self.len as u64
    }

    pub fn put(&mut self, bytes: &[u8]) {
        if let Some(place) = self.bytes.get_mut(self.len..self.len + bytes.len()) {
            place.copy_from_slice(bytes);
        }
        self.len += bytes.len();
    }

    fn displacement(&mut self, value: i64) {
        self.is_sound &= i32::try_from(value).is_ok();
        self.put(&(value as i32).to_le_bytes());
    }

    /// One that counts from the end of an instruction, which has so many bytes after it.
    pub fn relative(&mut self, target: u64, after: usize) {
        self.displacement(target.wrapping_sub(self.here() + 4 + after as u64) as i64);
    }

    pub fn jump(&mut self, target: u64) {
        self.put(&[0xe9]);
        self.relative(target, 0);
    }

    /// A jump of eight bits over what `skipped` writes.
    pub(super) fn skip(&mut self, jump: u8, skipped: impl FnOnce(&mut Self)) {
        self.put(&[jump, 0]);
        let start = self.len;
        skipped(self);
        if let Some(distance) = self.bytes.get_mut(start - 1) {
            *distance = (self.len - start) as u8;
        }
    }

    pub(super) fn emit(&mut self, op: Op, register: u8, rm: Rm) {
        self.emit_with(op, register, rm, &[]);
    }

    pub(super) fn emit_with(&mut self, op: Op, register: u8, rm: Rm, immediate: &[u8]) {
        if let Rm::Memory(Address { segment: Some(segment), .. }, _) = rm {
            self.put(&[if matches!(segment, Segment::Fs) { 0x64 } else { 0x65 }]);
        }
        let (index, base) = match rm {
            Rm::Register(number) => (0, number),
            Rm::Memory(Address { base, index, .. }, _) => (
                index.map_or(0, |index| index.0),
                if let Some(Base::General(base)) = base { base } else { 0 },
            ),
        };
        let rex = u8::from(op.is_wide) << 3 | register >> 3 << 2 | index >> 3 << 1 | base >> 3;
        for byte in [op.prefix, if rex == 0 { 0 } else { 0x40 | rex }] {
            self.put(&[byte][..usize::from(byte != 0)]);
        }
        self.put([&[][..], &[0x0f], &[0x0f, 0x38], &[0x0f, 0x3a]][usize::from(op.map)]);
        self.put(&[op.byte]);
        self.operands(register & 7, rm, immediate.len());
        self.put(immediate);
    }

    /// With VEX and 256 bits, for an opcode of map 3 that moves a half from or to the thread's
    /// memory.
    pub(super) fn move_half(
        &mut self,
        byte: u8,
        [register, source]: [u8; 2],
        offset: i32,
        half: u8,
    ) {
        self.put(&[0x64, 0xc4, !register >> 3 << 7 | 0x63, !source << 3 & 0x78 | 5, byte]);
        self.operands(register & 7, Rm::in_thread(offset), 1);
        self.put(&[half]);
    }

    fn operands(&mut self, register: u8, rm: Rm, after: usize) {
        let (address, more) = match rm {
            Rm::Register(number) => return self.put(&[0xc0 | register << 3 | number & 7]),
            Rm::Memory(address, more) => (address, more),
        };
        let displacement = i64::from(address.displacement).wrapping_add(more);
        let (index, scale) = address.index.unwrap_or((4, 1));
        let scaled = (scale.ilog2() as u8) << 6 | (index & 7) << 3;
        match (address.base, i8::try_from(displacement)) {
            (Some(Base::NextInstruction), _) => {
                self.put(&[register << 3 | 5]);
                self.relative(displacement as u64, after);
            }
            (Some(Base::General(base)), Ok(short)) => {
                self.put(&[0x44 | register << 3, scaled | base & 7, short as u8])
            }
            (Some(Base::General(base)), Err(_)) => {
                self.put(&[0x84 | register << 3, scaled | base & 7]);
                self.displacement(displacement);
            }
            (None, _) => {
                self.put(&[register << 3 | 4, scaled | 5]);
                self.displacement(displacement);
            }
        }
    }
}
