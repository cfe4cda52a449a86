//! Encodings and operands for x86-64, described by iced-x86.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Once};

use fastrand::Rng;
use iced_x86::{Code, CpuidFeature, Decoder, DecoderOptions, EncodingKind, FastFormatter};
use iced_x86::{Instruction, Mnemonic, OpKind, Register, RflagsBits};

use keelblas_emulate::lanes::{build, unsigned};
use keelblas_emulate::{ADJUST, CARRY, OVERFLOW, PARITY, SIGN, STATUS, State, ZERO};
use keelblas_protocol::feature_of_iced;
use keelblas_protocol::features::Feature;

use super::processor::{CODE, EDGE, Outcome, PAGE, Processor, WINDOW};
use super::{Case, vector};
use crate::arch;
pub use crate::arch::store;

pub const USUAL: u64 = 700_000;
pub const TRAP: &[u8] = &[0x0f, 0x0b];
const GS_BASE: u64 = 0x1230;

pub fn processor_has_all() -> bool {
    static ASKED: Once = Once::new();
    ASKED.call_once(|| {
        arch::features::ask_processor();
        arch::upper::note_processor();
    });
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("adx")
        && is_x86_feature_detected!("aes")
        && is_x86_feature_detected!("movbe")
}

pub fn load(context: &libc::ucontext_t) -> State {
    arch::load(context).unwrap()
}

/// A VEX form of AES needs AVX as well, and then that is what it is counted under.
fn feature(code: Code) -> Option<Feature> {
    let features = code.cpuid_features().iter().map(|it| feature_of_iced!(CpuidFeature, it));
    let features = features.map(|it| it.filter(|it| it.is_emulated()));
    match (code.encoding(), code.mnemonic()) {
        (_, Mnemonic::Lahf | Mnemonic::Sahf) => Some(Feature::Lahf),
        (EncodingKind::Legacy, _) => features.flatten().next(),
        (EncodingKind::VEX, _) => features.collect::<Option<Vec<_>>>()?.into_iter().max(),
        _ => None,
    }
}

/// One for each form, so that those for MMX and for each operand size count apart.
pub fn mnemonics() -> impl Iterator<Item = String> {
    Code::values().filter(|&code| feature(code).is_some()).map(|code| format!("{code:?}"))
}

fn decode(code: &[u8]) -> Instruction {
    Decoder::with_ip(64, code, CODE, DecoderOptions::NONE).decode()
}

/// `None` where it does not matter: SSE2 has another encoding of `pextrw`, which never traps,
/// and no assembler writes two REX prefixes.
pub fn is_ours(code: &[u8]) -> Option<bool> {
    let decoded = decode(code);
    let is_ours = feature(decoded.code()).is_some();
    if is_ours && code.windows(2).any(|pair| pair.iter().all(|byte| byte >> 4 == 4)) {
        return None;
    }
    (is_ours || decoded.mnemonic() != Mnemonic::Pextrw).then_some(is_ours)
}

/// Prefixes, an opcode from the maps that hold ours, and random bytes.
fn encoding(random: &mut Rng) -> Vec<u8> {
    let mut code: Vec<u8> =
        [0x67, 0x64, 0x65, 0x2e, 0x66].into_iter().filter(|_| random.u8(..12) == 0).collect();
    if random.bool() {
        code.retain(|&prefix| prefix != 0x66 || random.u8(..4) == 0);
        code.extend(vex_encoding(random));
        return code;
    }
    code.extend(
        random.choice([None, Some(0x66), Some(0x66), Some(0x66), Some(0xf2), Some(0xf3)]).unwrap(),
    );
    random.shuffle(&mut code);
    code.extend(random.bool().then(|| 0x40 + random.u8(..16)));
    match random.u8(..16) {
        0 => code.extend(random.choice([0x9e, 0x9f, 0xdb, 0xdd, 0xdf])),
        1 | 2 => code.extend([
            0x0f,
            random.choice([0x12, 0x16, 0x7c, 0x7d, 0xb8, 0xbc, 0xbd, 0xd0, 0xf0]).unwrap(),
        ]),
        3 => code.extend([0x0f, 0x38, random.choice([0xf0, 0xf1, 0xf6]).unwrap()]),
        4 => code.extend([0x0f, random.choice([0x38, 0x3a]).unwrap(), random.u8(0xdb..=0xdf)]),
        5 | 6 => code.extend([0x0f, 0x3a, random.u8(0x60..0x64)]),
        7..11 => code.extend([0x0f, 0x3a, random.u8(..0x48)]),
        _ => code.extend([0x0f, 0x38, random.u8(..0x42)]),
    }
    code.extend(random.u64(..).to_le_bytes());
    code
}

/// Every way that a VEX form might start: the last two bytes of the prefix, the opcode and ModRM.
fn vex_starts() -> impl Iterator<Item = [u8; 4]> {
    (1 << 16..4u32 << 16).map(u32::to_le_bytes).map(|[fields, opcode, map, _]| {
        // W, L, the implied prefix, and ModRM's middle field and whether it names a register.
        [
            map,
            fields & 0x87 | 0x78,
            opcode,
            fields & 0x38 | if fields & 0x40 == 0 { 4 } else { 0xc4 },
        ]
    })
}

fn completed([map, second, opcode, modrm]: [u8; 4]) -> [u8; 8] {
    [0xc4, 0xe0 | map, second, opcode, modrm, 8, 0, 0]
}

/// For each form that we emulate, its ways of starting.
static VEX_FORMS: LazyLock<Vec<Vec<[u8; 4]>>> = LazyLock::new(|| {
    let mut forms = BTreeMap::<_, Vec<_>>::new();
    for start in vex_starts() {
        let form = decode(&completed(start)).code();
        feature(form).inspect(|_| forms.entry(form).or_default().push(start));
    }
    forms.into_values().collect()
});

/// An operand that is too long would fault only at the end of a page, which few cases try.
#[test]
fn every_vex_form_is_decoded_with_its_size_and_nothing_else_is() {
    let mut wrong = BTreeMap::new();
    for code in vex_starts().map(completed) {
        let theirs = decode(&code);
        let has_size = theirs.op_kinds().any(is_memory) && !theirs.is_vsib();
        let size = has_size.then(|| theirs.memory_size().size());
        let ours = keelblas_emulate::decode(&code).map(|it| it.memory_bytes());
        // A gather that names a register twice is refused when it runs.
        let is_bad_gather = theirs.is_invalid() && matches!(code[3], 0x90..=0x93);
        if ours != feature(theirs.code()).map(|_| size) && !is_bad_gather {
            wrong.insert((theirs.code(), code[3]), (code, ours));
        }
    }
    assert!(wrong.is_empty(), "{wrong:02x?}");
    let is_ours = |&it: &Code| it.encoding() == EncodingKind::VEX && feature(it).is_some();
    assert_eq!(VEX_FORMS.len(), Code::values().filter(is_ours).count());
}

/// Any VEX form as often as another, or now and then one with a wrong bit.
fn vex_encoding(random: &mut Rng) -> Vec<u8> {
    let starts = random.choice(&*VEX_FORMS).unwrap();
    let [map, mut second, mut opcode, modrm] = *random.choice(starts).unwrap();
    // An instruction with one source needs ones in place of the other.
    second ^= if random.bool() { 0 } else { random.u8(..) & 0x78 };
    let mode = if modrm >= 0xc0 { 3 } else { random.u8(..3) };
    let mut modrm = mode << 6 | modrm & 0x38 | if random.u8(..4) == 0 { 4 } else { random.u8(..8) };
    match random.u8(..32) {
        0..3 => second ^= random.u8(..) & 0x87,
        3 => opcode = random.u8(..),
        4 | 5 => modrm = random.u8(..),
        _ => {}
    }
    let prefix = match map == 1 && second < 0x80 && random.bool() {
        true => vec![0xc5, second | random.u8(..) & 0x80],
        false => vec![0xc4, random.u8(..8) << 5 | map, second],
    };
    [&prefix[..], &[opcode, modrm], &random.u64(..).to_le_bytes()].concat()
}

pub fn noise(random: &mut Rng) -> (Vec<u8>, State) {
    let mut code = if random.bool() { encoding(random) } else { vec![0; 15] };
    let wild = if code[0] == 0 { 0..code.len() } else { 0..random.usize(..2) };
    random.fill(&mut code[wild]);
    code.truncate(random.usize(..40));
    // Without the prefixes that could bring an address back into range.
    code.retain(|byte| ![0x64, 0x67].contains(byte));
    let mut state = State::default();
    (state.general, state.pc) = ([0x0101 << 48; 16], 0x0101 << 48);
    (state.fx.mxcsr, state.fx.control) = (0x1f80, 0x37f);
    (code, state)
}

fn registers(random: &mut Rng, bits: u32) -> State {
    let general = [(); 16].map(|()| match random.u8(..3) {
        0 => random.i64(-20..20) as u64,
        _ => vector(random, bits) as u64,
    });
    let flags = 0x202 | random.u64(..) & STATUS;
    let mut state = State { general, pc: CODE, flags, ..State::default() };
    state.upper = [(); 16].map(|()| vector(random, bits));
    let fx = &mut state.fx;
    fx.xmm = [(); 16].map(|()| vector(random, bits));
    // Extended numbers from far below 1 to beyond 2^64.
    let exponent = |random: &mut Rng| random.u128(0x3ffc..0x4042) | random.u128(..2) << 15;
    fx.st = [(); 8].map(|()| vector(random, bits) >> 64 | 1 << 63 | exponent(random) << 64);
    (fx.control, fx.status) = (0x37f | random.u16(..4) << 10, random.u16(..8) << 11);
    fx.tags = random.u16(..256) | random.u16(..256);
    // Any rounding, flags and treatment of denormals, and sometimes an unmasked exception.
    let unmasked = if random.u8(..8) == 0 { 0x80 << random.u8(..6) } else { 0 };
    fx.mxcsr = (0x1f80 | random.u32(..) & 0xe040 | random.u32(..64) & random.u32(..64)) & !unmasked;
    state
}

pub fn draw(random: &mut Rng, processor: &mut Processor) -> Option<Case> {
    let mut code = encoding(random);
    let mut decoder = Decoder::with_ip(64, &code, CODE, DecoderOptions::NONE);
    let decoded = decoder.decode();
    let (feature, offsets) = (feature(decoded.code())?, decoder.get_constant_offsets(&decoded));
    code.truncate(decoded.len());
    let bits = 8 << random.u8(..4);
    let mut state = registers(random, bits);
    processor.memory.as_chunks_mut().0.fill_with(|| vector(random, bits).to_le_bytes());
    if feature == Feature::Sse42 && random.bool() {
        // Strings from a small alphabet, so that they match.
        state.fx.xmm = [(); 16]
            .map(|()| build(128, bits.min(16), |_| random.i128(0..24).min(random.i128(1..3))));
    }

    if feature == Feature::Fma && random.bool() {
        cancel(random, &decoded, &mut state);
    }
    if decoded.op_kinds().any(is_memory) {
        let target = match random.u8(..8) {
            // Makers differ on whether the bytes that it leaves out may fault.
            _ if decoded.mnemonic() == Mnemonic::Vmaskmovdqu => {
                EDGE - random.u64(16..WINDOW as u64)
            }
            _ if decoded.is_vsib() => EDGE - 32,
            0 => EDGE + PAGE * random.u64(..2) - random.u64(..36),
            1 | 2 => EDGE - random.u64(16..WINDOW as u64),
            _ => EDGE - 16 * random.u64(1..=4),
        };
        let error = target.wrapping_sub(address(&code, &state)?);
        if decoded.mnemonic() == Mnemonic::Vmaskmovdqu {
            state.general[7] = state.general[7].wrapping_add(error);
        } else if decoded.memory_base().is_gpr() {
            let base = &mut state.general[decoded.memory_base().number()];
            *base = base.wrapping_add(error);
        } else {
            let field = code[offsets.displacement_offset()..].first_chunk_mut()?;
            *field = u32::from_le_bytes(*field).wrapping_add(error as u32).to_le_bytes();
        }
        (address(&code, &state)? == target).then_some(())?;
    }
    if decoded.is_vsib() {
        let (bits, scale) =
            (if decoded.is_vsib64() { 64 } else { 32 }, i128::from(decoded.memory_index_scale()));
        for halves in [&mut state.fx.xmm, &mut state.upper] {
            let nowhere = 2 * i128::from(PAGE);
            let offset =
                |_| if random.u8(..16) == 0 { nowhere } else { random.i128(-32..32) } / scale;
            halves[decoded.memory_index().number()] = build(128, bits, offset);
        }
    }
    let mut text = String::new();
    FastFormatter::new().format(&decode(&code), &mut text);
    Some(Case { code, state, mnemonic: format!("{:?}", decoded.code()), text, feature })
}

/// Makes one register nearly the product of the other two, so that most digits of a sum may cancel.
fn cancel(random: &mut Rng, decoded: &Instruction, state: &mut State) {
    let mut registers = [0, 1, 2].map(|i| decoded.op_register(i).number() % 16);
    random.shuffle(&mut registers);
    let bits = if format!("{:?}", decoded.mnemonic()).ends_with('d') { 64 } else { 32 };
    let [x, y] = [0, 1].map(|i| state.fx.xmm[registers[i]]);
    state.fx.xmm[registers[2]] = build(128, bits, |i| {
        let [x, y] = [x, y].map(|vector| unsigned(vector, bits, i) as u64);
        let product = match bits {
            32 => (f32::from_bits(x as u32) * f32::from_bits(y as u32)).to_bits().into(),
            _ => (f64::from_bits(x) * f64::from_bits(y)).to_bits(),
        };
        (i128::from(product) + random.i128(-1..=1)) ^ random.i128(0..2) << (bits - 1)
    });
}

fn is_memory(kind: OpKind) -> bool {
    matches!(kind, OpKind::Memory | OpKind::MemorySegRDI | OpKind::MemorySegEDI)
}

/// With zero for an index that is a vector.
fn address(code: &[u8], state: &State) -> Option<u64> {
    let decoded = decode(code);
    let operand = decoded.op_kinds().position(is_memory)?;
    decoded.virtual_address(operand as u32, 0, |register, _, _| match register {
        // SAFETY: glibc's descriptor of a thread is at the base of fs.
        Register::FS => Some(unsafe { libc::pthread_self() }),
        // SAFETY: ARCH_SET_GS, which nothing else in this process uses.
        Register::GS => (unsafe { libc::syscall(libc::SYS_arch_prctl, 0x1001, GS_BASE) } == 0)
            .then_some(GS_BASE),
        _ if !register.is_gpr() => Some(0),
        _ => Some(state.general[register.number()]),
    })
}

/// Copies what an instruction's result does not include.
pub fn keep_system_fields(state: &mut State, from: &State) {
    const RESUME: u64 = 1 << 16;
    state.flags &= !RESUME;
    (state.fx.last_instruction, state.fx.mxcsr_mask) =
        (from.fx.last_instruction, from.fx.mxcsr_mask);
}

fn undefined_flags(code: &[u8]) -> u64 {
    status_flags(decode(code).rflags_undefined())
}

pub fn flags_written(code: &[u8]) -> u64 {
    status_flags(decode(code).rflags_modified())
}

fn status_flags(of_iced: u32) -> u64 {
    use RflagsBits as Bits;
    let flags = [
        (Bits::CF, CARRY),
        (Bits::PF, PARITY),
        (Bits::AF, ADJUST),
        (Bits::ZF, ZERO),
        (Bits::SF, SIGN),
        (Bits::OF, OVERFLOW),
    ];
    flags.into_iter().filter(|(theirs, _)| of_iced & theirs != 0).map(|(_, ours)| ours).sum()
}

pub fn comparable(case: &Case, outcome: Outcome) -> Outcome {
    let may_trap = !case.state.fx.mxcsr & 0x1f80 != 0;
    match outcome {
        // Makers differ on whether its exception or the fault of its store comes first.
        Outcome::Fault(..) if may_trap && case.text.contains("cvtps2ph") => Outcome::Fault(0, 0, 0),
        // The address is that of the instruction, which the signal's handler fills in.
        Outcome::Fault(libc::SIGFPE, ..) => Outcome::Fault(libc::SIGFPE, 0, 0),
        // Makers differ on which of the lanes that fault is reported.
        Outcome::Fault(signal, code, address) if case.text.contains("maskmov") => {
            Outcome::Fault(signal, code, address / PAGE as usize)
        }
        Outcome::Done(mut state, memory) if undefined_flags(&case.code) != 0 => {
            state.flags &= !undefined_flags(&case.code);
            Outcome::Done(state, memory)
        }
        // Which of several NaNs a dot product gives differs between makers.
        Outcome::Done(mut state, memory) if case.text.contains("dpp") => {
            let (bits, infinity) =
                if case.text.contains("dpps") { (32, 0xff << 23) } else { (64, 0x7ff << 52) };
            for register in state.fx.xmm.iter_mut().chain(&mut state.upper) {
                let lane = |i| unsigned(*register, bits, i);
                *register = build(128, bits, |i| {
                    if lane(i) % (1 << (bits - 1)) > infinity { -1 } else { lane(i) }
                });
            }
            Outcome::Done(state, memory)
        }
        outcome => outcome,
    }
}
