//! Decodes an instruction and carries it out.

use yaxpeax_x86::long_mode::Opcode::{self, *};
use yaxpeax_x86::long_mode::{DecodeError, InstDecoder};

use super::operands::Operands;
use super::{CARRY, LONGEST, OVERFLOW, STATUS, State, ZERO, access, float, integer, strings};
use crate::counts::Feature;
use crate::lanes::{build, replace, unsigned};
use crate::trap::{Code, Stop};

/// Reads into the next page, which may be unmapped, only if the instruction continues there.
pub fn fetch(pc: u64) -> Option<Code> {
    let mut code = Code { bytes: [0; LONGEST], len: 0 };
    while code.len < LONGEST {
        let address = pc + code.len as u64;
        let is_cut = || {
            InstDecoder::default().decode_slice(code.as_slice()).err()
                == Some(DecodeError::ExhaustedInput)
        };
        if code.len > 0 && address.is_multiple_of(4096) && !is_cut() {
            break;
        }
        code.bytes[code.len] = access::load(address, 1, false).ok()? as u8;
        code.len += 1;
    }
    Some(code)
}

fn feature(opcode: Opcode) -> Option<Feature> {
    Some(match opcode {
        ADDSUBPS | ADDSUBPD | HADDPS | HADDPD | HSUBPS | HSUBPD | MOVDDUP | MOVSHDUP | MOVSLDUP
        | LDDQU | FISTTP => Feature::Sse3,
        PABSB | PABSW | PABSD | PALIGNR | PHADDW | PHADDD | PHADDSW | PHSUBW | PHSUBD | PHSUBSW
        | PMADDUBSW | PMULHRSW | PSHUFB | PSIGNB | PSIGNW | PSIGND => Feature::Ssse3,
        BLENDPS | BLENDPD | BLENDVPS | BLENDVPD | PBLENDVB | PBLENDW | DPPS | DPPD | EXTRACTPS
        | INSERTPS | MOVNTDQA | MPSADBW | PACKUSDW | PCMPEQQ | PEXTRB | PEXTRW | PEXTRD
        | PEXTRQ | PHMINPOSUW | PINSRB | PINSRD | PINSRQ | PMAXSB | PMAXSD | PMAXUW | PMAXUD
        | PMINSB | PMINSD | PMINUW | PMINUD | PMOVSXBW | PMOVSXBD | PMOVSXBQ | PMOVSXWD
        | PMOVSXWQ | PMOVSXDQ | PMOVZXBW | PMOVZXBD | PMOVZXBQ | PMOVZXWD | PMOVZXWQ | PMOVZXDQ
        | PMULDQ | PMULLD | PTEST | ROUNDPS | ROUNDPD | ROUNDSS | ROUNDSD => Feature::Sse41,
        CRC32 | PCMPGTQ | PCMPESTRI | PCMPESTRM | PCMPISTRI | PCMPISTRM => Feature::Sse42,
        POPCNT => Feature::Popcnt,
        LAHF | SAHF => Feature::Lahf,
        MOVBE => Feature::Movbe,
        AESENC | AESENCLAST | AESDEC | AESDECLAST | AESIMC | AESKEYGENASSIST => Feature::Aes,
        PCLMULQDQ => Feature::Pclmul,
        _ => return None,
    })
}

pub fn emulate(state: &mut State, code: &[u8]) -> Result<Feature, Stop> {
    let instruction = InstDecoder::default().decode_slice(code).map_err(|_| Stop::Unknown)?;
    let prefixes = instruction.prefixes;
    let is_legacy = !prefixes.lock() && prefixes.vex().is_none() && prefixes.evex().is_none();
    let feature = feature(instruction.opcode()).filter(|_| is_legacy).ok_or(Stop::Unknown)?;
    let mut operands = Operands { state, instruction: &instruction };
    execute(&mut operands)?;
    state.pc = operands.next_pc();
    Ok(feature)
}

/// Whatever may fault comes before any change to a register.
fn execute(on: &mut Operands) -> Result<(), Stop> {
    let (opcode, immediate) = (on.instruction.opcode(), on.immediate());
    let lane_bits = match opcode {
        PEXTRB | PINSRB => 8,
        PEXTRW => 16,
        PEXTRQ | PINSRQ => 64,
        _ => 32,
    };
    let lane = immediate % (128 / lane_bits);
    const IN_AH: u64 = STATUS & !OVERFLOW;
    match opcode {
        LAHF => {
            let (rax, flags) = (on.state.general[0], on.state.flags & IN_AH | 2);
            on.state.general[0] = replace(rax.into(), 8, 1, flags.into()) as u64;
        }
        SAHF => on.state.flags = on.state.flags & !IN_AH | on.state.general[0] >> 8 & IN_AH,
        POPCNT => {
            let source = on.read(1)?;
            on.write(0, source.count_ones().into())?;
            on.state.set_status(&[(ZERO, source == 0)]);
        }
        CRC32 => on.write(0, crc32c(on.read(0)? as u32, on.read(1)?, on.bits(1)).into())?,
        MOVBE => on.write(0, on.read(1)?.swap_bytes() >> (128 - on.bits(1)))?,
        FISTTP => {
            let (after, integer) = access::pop_truncated(&on.state.fx, on.bits(0) / 8)?;
            integer.map(|integer| on.write(0, integer)).transpose()?;
            on.state.fx = after;
        }
        // With an MMX register this is an SSE instruction, which needs no help.
        PEXTRW if on.bits(1) != 128 => return Err(Stop::Unknown),
        PEXTRB | PEXTRW | PEXTRD | PEXTRQ | EXTRACTPS => {
            on.write(0, unsigned(on.read(1)?, lane_bits, lane) as u128)?;
        }
        PINSRB | PINSRD | PINSRQ => {
            on.write(0, replace(on.read(0)?, lane_bits, lane, on.read(1)?))?
        }
        INSERTPS => {
            let value = unsigned(on.read(1)?, 32, if on.is_memory(1) { 0 } else { immediate >> 6 });
            let merged = replace(on.read(0)?, 32, immediate >> 4 & 3, value as u128);
            on.write(0, merged & !integer::lanes_of(immediate, 32))?;
        }
        PTEST => {
            let (a, b) = (on.read(0)?, on.read(1)?);
            on.state.set_status(&[(ZERO, a & b == 0), (CARRY, !a & b == 0)]);
        }
        PCMPESTRI | PCMPESTRM | PCMPISTRI | PCMPISTRM => strings::compare(on)?,
        MOVDDUP => {
            let source = on.read(1)?;
            on.write(0, build(128, 64, |_| unsigned(source, 64, 0)))?;
        }
        _ => {
            let (a, b, mut mxcsr) = (on.read(0)?, on.read(1)?, on.state.fx.mxcsr);
            let result =
                match integer::apply(opcode, on.bits(0), a, b, immediate, on.state.fx.xmm[0]) {
                    Some(result) => result,
                    None => float::apply(opcode, a, b, immediate, &mut mxcsr)?,
                };
            on.write(0, result)?;
            on.state.fx.mxcsr = mxcsr;
        }
    }
    Ok(())
}

fn crc32c(crc: u32, data: u128, bits: u32) -> u32 {
    const POLYNOMIAL: u32 = 0x82f6_3b78;
    (0..bits).fold(crc, |crc, i| (crc >> 1) ^ (POLYNOMIAL * ((crc ^ (data >> i) as u32) & 1)))
}
