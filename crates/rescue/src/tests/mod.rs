//! Holds the emulator against a processor that has every instruction, on seeded encodings and
//! operands, and against an independent decoder. `CASES=N` sets how many encodings are tried.

#[cfg_attr(target_arch = "x86_64", path = "x86.rs")]
#[cfg_attr(target_arch = "aarch64", path = "arm.rs")]
mod cases;
mod processor;
#[cfg(target_arch = "x86_64")]
mod translated;

use std::collections::BTreeMap;

use fastrand::Rng;
use keelblas_emulate::lanes::build;
use keelblas_emulate::{State, Stop, decode};
use keelblas_protocol::features::Feature;

use crate::guard::{Fault, Guarded};
use processor::{Outcome, Processor};

pub struct Case {
    code: Vec<u8>,
    state: State,
    mnemonic: String,
    text: String,
    feature: Feature,
}

/// `Err(None)` for an instruction that is refused.
fn emulate(state: &mut State, code: &[u8]) -> Result<Feature, Option<Fault>> {
    let operation = decode(code).ok_or(None)?;
    // SAFETY: every address leads to the tests' own pages, or nowhere.
    let mut host = unsafe { Guarded::new() };
    let outcome = operation.execute(state, &mut host).map(|()| operation.feature);
    outcome.map_err(|stop| (stop == Stop::Fault).then_some(host.fault))
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("CASES")
        .map_or(cases::USUAL, |count| count.parse().expect("CASES is a number"))
}

/// Lanes of one width, with many that are equal, extreme, or special as floating-point numbers.
fn vector(random: &mut Rng, bits: u32) -> u128 {
    let (top, fraction) = (1i128 << (bits - 1), [3, 10, 23, 52][bits.ilog2() as usize - 3]);
    let infinity = top - (1 << fraction);
    let one = infinity >> 1 & infinity;
    build(128, bits, |_| {
        let noise = random.u64(..).into();
        let few_bits = noise & ((1 << fraction) - 1) & -1 << random.u32(0..=fraction);
        let size = match random.u8(..12) {
            0 => 0,
            1 => random.i128(0..4),
            2 => top - 1 - random.i128(0..2),
            3 => infinity,
            4 => infinity | few_bits,
            5 => few_bits,
            6 => infinity - 1 - few_bits,
            7..10 => one + (random.i128(-3..i128::from(fraction) + 2) << fraction) + few_bits,
            _ => noise,
        };
        if random.bool() { size ^ top } else { size }
    })
}

fn processor_is_reference() -> bool {
    if !cases::processor_has_all() {
        assert!(std::env::var_os("CI").is_none(), "this processor cannot be the reference");
        // The harness would swallow what `eprintln!` prints in a test that passes.
        let notice =
            b"NOT TESTED: this processor lacks instructions, so it cannot be the reference\n";
        std::io::Write::write_all(&mut std::io::stderr(), notice).unwrap();
    }
    cases::processor_has_all()
}

#[test]
fn each_instruction_does_what_the_processor_does() {
    if !processor_is_reference() {
        return;
    }
    let mut processor = Processor::take();
    let (mut agreed, mut faults, mut wrong) = (BTreeMap::<_, u32>::new(), 0, BTreeMap::new());
    for seed in seeds() {
        let random = &mut Rng::with_seed(seed);
        let Some(case) = cases::draw(random, &mut processor) else { continue };
        let real = processor.execute(&case.code, &case.state);
        let (emulated, feature) = processor.emulate(&case.code, &case.state);
        let outcomes = [real, emulated].map(|outcome| cases::comparable(&case, outcome));
        if outcomes[0] != outcomes[1] || feature.is_some_and(|feature| feature != case.feature) {
            let [real, emulated] = outcomes.map(|outcome| outcome.changes(&case.state));
            let (text, code) = (&case.text, &case.code);
            let report = format!(
                "seed {seed}: {text} {code:02x?} {feature:?}\n real {real}\n ours {emulated}"
            );
            wrong.entry(case.mnemonic).or_insert(report);
        } else if matches!(outcomes[0], Outcome::Done(..)) {
            *agreed.entry(case.mnemonic).or_default() += 1;
        } else {
            faults += 1;
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.into_values().collect::<Vec<_>>().join("\n"));
    let (kinds, total) = (agreed.len(), agreed.values().sum::<u32>());
    println!("{total} results of {kinds} mnemonics agree, and {faults} faults");
    let missed: Vec<_> = cases::mnemonics().filter(|name| !agreed.contains_key(name)).collect();
    assert!(missed.is_empty() && faults > 0, "never tried: {missed:?}");
}

/// With wild addresses in every register, so that whatever is accepted faults or stays in
/// registers.
#[test]
fn random_bytes_are_refused_unless_they_are_ours() {
    let _faults_are_caught = Processor::take();
    let (mut accepted, mut wrong) = (0, Vec::new());
    for seed in seeds().start..4 * seeds().end {
        let (code, mut state) = cases::noise(&mut Rng::with_seed(seed));
        let before = state.clone();
        let outcome = emulate(&mut state, &code);
        assert!(outcome.is_ok() || state == before, "{code:02x?} failed but changed a register");
        let is_known = !matches!(outcome, Err(None));
        accepted += u32::from(is_known);
        if cases::is_ours(&code).is_some_and(|is_ours| is_ours != is_known) {
            wrong.push((code, is_known));
        }
    }
    assert!(wrong.is_empty(), "{} such as {:02x?}", wrong.len(), &wrong[..wrong.len().min(20)]);
    assert!(accepted > 100);
}
