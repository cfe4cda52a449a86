//! Holds the translation of each VEX instruction against the instruction, wherever a signal or a
//! fault stops it.

use std::collections::BTreeSet;

use fastrand::Rng;
use iced_x86::{CpuidFeature, Decoder, DecoderOptions, EncodingKind};
use keelblas_emulate::translate::{BORROWED, Layout};
use keelblas_emulate::{STATUS, State};
use keelblas_os::memory::PAGE;
use keelblas_protocol::features::Feature::*;
use rustix::mm::{MprotectFlags, mprotect};

use super::processor::{CODE, Outcome, Processor};
use super::{Case, cases, seeds};
use crate::arch::features;
use crate::arch::translation::Translation;
use crate::arch::translation::trace::{MOST, Node, Trace};
use crate::arch::translation::writer::Role;

const SINGLE_STEP: u64 = 1 << 8;
const RAISED_EXCEPTIONS: u32 = 0x3f;
/// It replaces the flags, which lets the instruction before it spoil them.
const TEST: [u8; 2] = [0x84, 0xc0];

/// Where it calls the emulator, for the cases that it leaves out.
fn fallback(translation: &Translation) -> Option<usize> {
    let stub = translation.pieces.iter().find(|piece| matches!(piece.role, Role::Stub(_)))?;
    Some(translation.start() + stub.start)
}

/// Makes it trap there instead.
fn cut_short(translation: &Translation) {
    let Some(stub) = fallback(translation) else { return };
    let access = MprotectFlags::READ | MprotectFlags::WRITE | MprotectFlags::EXEC;
    // SAFETY: the page is the translation's, which is not running.
    unsafe {
        mprotect((stub - stub % PAGE) as _, PAGE, access).unwrap();
        (stub as *mut [u8; 2]).write([0x0f, 0x0b]);
    }
}

fn uses_only_sse2(translation: &Translation) -> bool {
    use CpuidFeature::*;
    let len = fallback(translation).map_or(translation.len, |stub| stub - translation.start());
    // SAFETY: that is its code.
    let code = unsafe { std::slice::from_raw_parts(translation.start() as _, len) };
    // Those with VEX move the upper halves of this processor.
    let older = Decoder::new(64, code, DecoderOptions::NONE).into_iter();
    older.filter(|it| it.encoding() == EncodingKind::Legacy).all(|it| {
        matches!(
            it.cpuid_features(),
            [INTEL8086 | INTEL186 | INTEL286 | INTEL386 | X64 | SSE | SSE2]
        )
    })
}

/// In a longer trace, any register may be borrowed or hold another's half, even one that is named.
fn any_like(random: &mut Rng, mut layout: Layout) -> Layout {
    if let Some(borrowed) = &mut layout.borrowed {
        let mut registers: [u8; 16] = std::array::from_fn(|n| n as u8);
        random.shuffle(&mut registers);
        borrowed.copy_from_slice(&registers[..BORROWED]);
        let holders = &registers[BORROWED..random.usize(BORROWED..=16)];
        layout.holders = std::array::from_fn(|i| holders.get(i).copied());
        random.shuffle(&mut layout.holders);
    }
    layout
}

/// Runs it for some steps, or to its end. Gives `None` if it was taken back to before the
/// instruction.
fn run(
    processor: &Processor,
    translation: &Translation,
    case: &Case,
    steps: Option<u32>,
    spoilt: u64,
) -> Result<Option<Outcome>, &'static str> {
    let (pc, flags) = (translation.start() as u64, steps.map_or(0, |_| SINGLE_STEP));
    let start = State { pc, flags: case.state.flags | flags, ..case.state.clone() };
    let (mut state, memory) = processor.step(&case.code, &start, steps, |state| {
        if fallback(translation) == Some(state.pc as usize) {
            state.pc = CODE;
        } else if (pc..pc + translation.len as u64).contains(&state.pc) {
            translation.recover(state);
        }
    });
    state.flags = state.flags & !(SINGLE_STEP | spoilt) | case.state.flags & spoilt;
    if state.pc != CODE {
        return Ok(Some(Outcome::Done(Box::new(state), memory)));
    }
    // Running it again raises the same exceptions, and sets the same flags.
    state.fx.mxcsr &= case.state.fx.mxcsr | !RAISED_EXCEPTIONS;
    let set = cases::flags_written(&case.code);
    state.flags = state.flags & !set | case.state.flags & set;
    if state == case.state && memory == processor.memory { Ok(None) } else { Err("left a trace") }
}

#[test]
fn a_translation_does_all_that_the_instruction_does_or_nothing() {
    if !super::processor_is_reference() {
        return;
    }
    let (mut processor, mut trace) = (Processor::take(), Box::new(Trace::EMPTY));
    let (mut translated, mut wrong, mut taken_back) = (BTreeSet::new(), Vec::new(), 0);
    for has_only_sse2 in [false, true] {
        features::ask_processor();
        features::hide(&features::WITH_VEX);
        features::hide(&[Lzcnt]);
        if has_only_sse2 {
            features::hide(&[Sse3, Ssse3, Sse41, Sse42, Aes, Pclmulqdq, Lahf]);
        }
        for seed in seeds().skip(has_only_sse2.into()).step_by(4) {
            let random = &mut Rng::with_seed(seed);
            let Some(case) = cases::draw(random, &mut processor) else { continue };
            let real = cases::comparable(&case, processor.execute(&case.code, &case.state));
            let are_flags_dead =
                cases::flags_written(&case.code) == 0 && case.feature == Bmi2 && random.bool();
            processor.load(&[&case.code[..], if are_flags_dead { &TEST } else { &[] }].concat());
            let Some(node) = Node::at(CODE as _).filter(Node::is_lacking) else { continue };
            trace.clear();
            trace.insert(node);
            let layout = any_like(random, trace.layout().unwrap());
            let Some(pages) =
                Translation::write(&trace, layout, &mut [[0; 2]; MOST], [node.pc, 0], None)
            else {
                continue;
            };
            // SAFETY: they start with it.
            let translation = unsafe { &*pages.start().cast::<Translation>() };
            if !translation.pieces.iter().any(|piece| matches!(piece.role, Role::Expansion(..))) {
                continue;
            }
            cut_short(translation);
            assert!(!has_only_sse2 || uses_only_sse2(translation), "{}", case.text);
            translated.insert(case.mnemonic.clone());
            let most = if case.feature == Fma { 160 } else { 48 };
            for steps in [None, Some(random.u32(..most) + random.u32(..48))] {
                let spoilt = if are_flags_dead { STATUS } else { 0 };
                let outcome = run(&processor, translation, &case, steps, spoilt);
                let outcome = outcome.map(|it| it.map(|it| cases::comparable(&case, it)));
                taken_back += u32::from(outcome == Ok(None));
                let is_right = match (&outcome, &real) {
                    (Err(_), _) => false,
                    (Ok(None), Outcome::Done(..)) => {
                        steps.is_some() || fallback(translation).is_some()
                    }
                    (Ok(None), _) => true,
                    // A move of 32 bytes is held only to the alignment of its halves.
                    (_, Outcome::Fault(libc::SIGSEGV, libc::SI_KERNEL, _)) => {
                        case.mnemonic.contains("mov") && case.mnemonic.contains("256")
                    }
                    (Ok(Some(ours)), _) => *ours == real,
                };
                if !is_right {
                    let ours = outcome.map(|it| it.map(|it| it.changes(&case.state)));
                    let (text, real) = (&case.text, real.changes(&case.state));
                    wrong.push(format!(
                        "seed {seed}: {text} {steps:?}\n real {real}\n ours {ours:?}"
                    ));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    println!("{} forms are translated, and {taken_back} runs were taken back", translated.len());
    assert!(translated.len() > 600 && taken_back > 1000);
}
