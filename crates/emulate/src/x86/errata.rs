//! Where yaxpeax-x86 2.2 is mistaken. The tests find each mistake by comparing with another
//! decoder.

use yaxpeax_x86::long_mode::{Instruction, Opcode, Opcode::*};

use super::LONGEST;
use super::decode::{Operand, Place};

/// The bytes after `C4`, which starts the long form of VEX and is no prefix.
pub fn after_long_vex(code: &[u8]) -> &[u8] {
    code.iter().position(|&byte| byte == 0xc4).map_or(&[], |at| &code[at + 1..])
}

/// It refuses `vpextrb` and `vpextrw` with VEX.W, which they ignore. This is such code without it.
pub fn without_w(code: &[u8]) -> Option<[u8; LONGEST]> {
    let (rest, mut bytes) = (after_long_vex(code), [0; LONGEST]);
    let &[map, 0xf9, 0x14 | 0x15, ..] = rest else { return None };
    bytes.iter_mut().zip(code).for_each(|(byte, &given)| *byte = given);
    *bytes.get_mut(code.len() - rest.len() + 1)? = 0x79;
    (map & 0x1f == 3).then_some(bytes)
}

/// It accepts VEX after a repeat prefix, three opcodes with a source that they do not have, and
/// shifts by a constant whose ModRM selects none.
pub fn is_illegal(instruction: &Instruction, code: &[u8]) -> bool {
    if instruction.prefixes.vex().is_none() {
        return false;
    }
    let start = code.iter().position(|byte| matches!(byte, 0xc4 | 0xc5)).unwrap_or(0);
    let (fields, rest) = match &code[start..] {
        [0xc4, _, fields, rest @ ..] | [0xc5, fields, rest @ ..] => (fields, rest),
        _ => return true,
    };
    instruction.prefixes.rep_any()
        || match (instruction.opcode(), rest) {
            (RORX | VLDMXCSR | VSTMXCSR, _) => fields & 0x78 != 0x78,
            (_, &[0x71 | 0x72, modrm, ..]) => !matches!(modrm >> 3 & 7, 2 | 4 | 6),
            (_, &[0x73, modrm, ..]) => !matches!(modrm >> 3 & 7, 2 | 3 | 6 | 7),
            _ => false,
        }
}

/// It takes a gather's index of xmm4 for none. This is the register and the scale.
pub fn vector_index(code: &[u8]) -> Option<(u8, u8)> {
    let &[extensions, _, _, modrm, sib, ..] = after_long_vex(code) else { return None };
    (modrm & 7 == 4).then_some((sib >> 3 & 7 | !extensions >> 3 & 8, 1 << (sib >> 6)))
}

/// Whether the operand is a whole general register. It gives these the right number but the wrong
/// kind.
pub fn is_general(opcode: Opcode, index: u8) -> bool {
    match opcode {
        PINSRB | PINSRD | PINSRQ => index == 1,
        PEXTRB | PEXTRW | PEXTRD | PEXTRQ | EXTRACTPS | CRC32 => index == 0,
        _ => false,
    }
}

/// Corrects the operands' sizes.
pub fn resize(instruction: &Instruction, is_wide: bool, operands: &mut [Operand]) {
    let (opcode, sizes) =
        (instruction.opcode(), [0, 1].map(|i| operands.get(i).map_or(0, |it| it.bits)));
    let word = if is_wide { 64 } else { 32 };
    for (index, Operand { place, bits }) in operands.iter_mut().enumerate() {
        *bits = match (opcode, index) {
            (CRC32, 1) if *bits > 8 && !is_wide && instruction.prefixes.operand_size() => 16,
            (CRC32, 1) if *bits > 8 => word,
            (ADCX | ADOX, _) => word,
            _ if !matches!(place, Place::Memory(_)) => *bits,
            (VROUNDPS | VROUNDPD | VPSHUFD | VPSHUFHW | VPSHUFLW | VPERMILPS | VPERMILPD, _) => {
                sizes[0]
            }
            (VPMOVSXBW | VPMOVSXWD | VPMOVSXDQ | VPMOVZXBW | VPMOVZXWD | VPMOVZXDQ, _) => {
                sizes[0] / 2
            }
            (VPMOVSXBD | VPMOVSXWQ | VPMOVZXBD | VPMOVZXWQ, _) => sizes[0] / 4,
            (VPMOVSXBQ | VPMOVZXBQ, _) => sizes[0] / 8,
            (VCVTDQ2PD | VCVTPH2PS, _) => sizes[0] / 2,
            (VCVTPS2PH, _) => sizes[1] / 2,
            (VINSERTPS | VRSQRTSS | VRCPSS | VCMPSS | VROUNDSS, _) => 32,
            (VMOVLPS | VCMPSD | VROUNDSD, _) => 64,
            _ => *bits,
        };
    }
}
