//! Decodes machine code of either architecture, for its text and the features that it needs.

use std::collections::{BTreeMap, HashMap};

use disarm64::InsnOpcode;
use iced_x86::{CpuidFeature, Decoder, DecoderOptions, FastFormatter, Mnemonic};

use crate::cpu::{Arch, ID_REGISTERS, LAHF};

pub struct Instruction {
    pub text: String,
    pub length: usize,
    /// The decoder's names for the features that it needs beyond the architecture's baseline.
    pub needs: Vec<String>,
    /// Whether it exists to be illegal: compilers put one where the program must not go.
    pub is_trap: bool,
}

const BASELINE: &str = "INTEL8086 INTEL186 INTEL286 INTEL386 INTEL486 X64 CLFSH CMOV CPUID CX8 FPU \
                        FPU287 FPU387 FXSR MMX MULTIBYTENOP PAUSE SSE SSE2 SYSCALL TSC V8 FP SIMD";

pub fn decode(arch: Arch, bytes: &[u8]) -> Option<Instruction> {
    let mut instruction = match arch {
        Arch::X86_64 => decode_x86(bytes),
        Arch::Aarch64 => decode_arm(u32::from_le_bytes(*bytes.first_chunk()?)),
    }?;
    instruction.needs.retain(|need| !BASELINE.split(' ').any(|base| base == need));
    Some(instruction)
}

fn decode_x86(bytes: &[u8]) -> Option<Instruction> {
    let decoded = Decoder::new(64, bytes, DecoderOptions::NONE).decode();
    let (mut formatter, mut text) = (FastFormatter::new(), String::new());
    let options = formatter.options_mut();
    options.set_space_after_operand_separator(true);
    options.set_use_hex_prefix(true);
    options.set_rip_relative_addresses(true);
    formatter.format(&decoded, &mut text);
    (!decoded.is_invalid()).then(|| Instruction {
        text,
        length: decoded.len(),
        needs: if is_lahf(&decoded) {
            vec![LAHF.into()]
        } else {
            decoded.cpuid_features().iter().map(|feature| format!("{feature:?}")).collect()
        },
        is_trap: matches!(decoded.mnemonic(), Mnemonic::Ud0 | Mnemonic::Ud1 | Mnemonic::Ud2),
    })
}

/// The decoder counts these as the 8086's, but the first x86-64 processors lack them.
fn is_lahf(decoded: &iced_x86::Instruction) -> bool {
    matches!(decoded.mnemonic(), Mnemonic::Lahf | Mnemonic::Sahf)
}

fn decode_arm(word: u32) -> Option<Instruction> {
    let decoded = disarm64::decoder::decode(word)?;
    let (text, definition) = (decoded.to_string(), decoded.definition());
    // The decoder's table does not say which system registers a program may read.
    let reads_id = definition.mnemonic == "mrs"
        && ["midr_el1", "mpidr_el1", "revidr_el1", " id_"].iter().any(|id| text.contains(id));
    let need = if reads_id { ID_REGISTERS.into() } else { format!("{:?}", definition.feature_set) };
    Some(Instruction {
        text: text.split_whitespace().collect::<Vec<_>>().join(" "),
        length: 4,
        needs: vec![need],
        is_trap: definition.mnemonic == "udf",
    })
}

/// Counts the instructions in `code` by the decoder's name for each feature that they need.
pub fn census(arch: Arch, code: &[u8]) -> BTreeMap<String, u64> {
    match arch {
        Arch::X86_64 => {
            let mut counts = vec![0; CpuidFeature::values().len()];
            // Compilers use `tzcnt` everywhere, since a processor without it runs it as `bsf`.
            let all = Decoder::new(64, code, DecoderOptions::NONE).into_iter();
            for decoded in all.filter(|decoded| decoded.mnemonic() != Mnemonic::Tzcnt) {
                decoded.cpuid_features().iter().for_each(|&feature| counts[feature as usize] += 1);
            }
            let used = CpuidFeature::values().zip(counts).filter(|&(_, count)| count > 0);
            used.map(|(feature, count)| (format!("{feature:?}"), count)).collect()
        }
        Arch::Aarch64 => {
            let (mut counts, mut guarded) = (HashMap::new(), false);
            for &word in code.as_chunks().0 {
                let word = u32::from_le_bytes(word);
                if let Some(decoded) = disarm64::decoder::decode(word).filter(|_| !guarded) {
                    *counts.entry(decoded.definition().feature_set).or_insert(0) += 1;
                }
                // `cbz w16`: the test before the LSE instruction in a compiler's outline atomics,
                // which nearly every library has.
                guarded = word & 0xff00_001f == 0x3400_0010;
            }
            counts.into_iter().map(|(feature, count)| (format!("{feature:?}"), count)).collect()
        }
    }
}
