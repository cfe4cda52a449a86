//! Finds the instructions of one opcode in a library.
//!
//! A search for two bytes gives a few candidates. Each is then decoded from the start of its
//! function, since the same bytes occur inside other instructions.

use std::ops::Range;

use keelblas_emulate::{Flow, LONGEST, Outline, decode, flow, outline};

use super::silent::{MARK, REP, original};
use super::translation::{LENT, displaced};
use super::{features, symbols};
use crate::image::Image;

pub enum Found {
    /// The address of its `F3` prefix or of the mark in its place, and whether that is writable.
    Site(usize, bool),
    /// The bytes may be an instruction, but the code before them cannot be decoded.
    Doubt,
}

pub fn is_prefix(byte: u8) -> bool {
    matches!(byte, 0x26 | 0x2e | 0x36 | 0x3e | 0x40..=0x4f | 0x64..=0x67 | REP | MARK)
}

/// The instructions `0F opcode` that have the prefix `F3`, or those that have not.
pub fn find(image: Image, opcode: u8, with_rep: bool) -> impl Iterator<Item = Found> {
    image.code().flat_map(move |(range, is_writable)| {
        let mut walk = Walk { image, code: range.clone(), reached: 0 };
        candidates(range.clone(), opcode).filter_map(move |escape| {
            let prefixes =
                (range.start..escape).rev().take(4).take_while(|&at| is_prefix(byte(at)));
            let rep = prefixes.clone().find(|&at| [REP, MARK].contains(&byte(at)));
            // A byte before it may only look like the prefix, so a bare one is sometimes missed.
            (rep.is_some() == with_rep).then_some(())?;
            let Ok(start) = walk.instruction_around(escape) else { return Some(Found::Doubt) };
            let (start, first) = (start?, rep.unwrap_or(escape));
            let is_site = start <= first && (start..escape).all(|at| is_prefix(byte(at)));
            is_site.then_some(Found::Site(first, is_writable))
        })
    })
}

/// Whether it has an instruction with VEX that the processor lacks.
pub fn has_lacking_vex(image: Image) -> bool {
    image.code().any(|(range, _)| {
        let mut walk = Walk { image, code: range.clone(), reached: 0 };
        range.filter(|&at| matches!(byte(at), 0xc4 | 0xc5)).any(|at| {
            decode(&bytes(at, walk.code.end))
                .is_some_and(|operation| !features::has(operation.feature))
                && walk.instruction_around(at).is_ok_and(|start| start == Some(at))
        })
    })
}

/// The instructions of a function with their addresses, as far as they can be decoded.
pub fn outlines(function: Range<usize>) -> impl Iterator<Item = (usize, Outline)> {
    let at = move |pc: usize| {
        let (code, place) = ((pc < function.end).then(|| bytes(pc, function.end))?, pc as u64);
        Some((pc, outline(&code, place).or_else(|| outline(original(&code)?.as_slice(), place))?))
    };
    std::iter::successors(at(function.start), move |(pc, last)| at(pc + last.length))
}

fn bytes(pc: usize, end: usize) -> [u8; LONGEST] {
    std::array::from_fn(|i| if pc + i < end { byte(pc + i) } else { 0 })
}

/// Of an image's code, which is read by address because we patch it meanwhile.
pub fn byte(address: usize) -> u8 {
    // SAFETY: the image is loaded.
    unsafe { (address as *const u8).read_volatile() }
}

/// The addresses of `0F` before `opcode`, eight at a time.
fn candidates(code: Range<usize>, opcode: u8) -> impl Iterator<Item = usize> {
    const ONES: u64 = u64::MAX / 0xff;
    // SAFETY: the image is loaded, and each word lies within its code.
    let word = |at: usize| unsafe { (at as *const u64).read_unaligned() };
    let may_match = move |at: usize| {
        let differences = (word(at) ^ (0x0f * ONES)) | (word(at + 1) ^ (u64::from(opcode) * ONES));
        differences.wrapping_sub(ONES) & !differences & (0x80 * ONES) != 0
    };
    let mut next = code.start;
    std::iter::from_fn(move || {
        while next + 1 < code.end {
            while next + 33 <= code.end
                && !(0..4).fold(false, |any, i| any | may_match(next + 8 * i))
            {
                next += 32;
            }
            let mut block = next..(next + 32).min(code.end - 1);
            let found = block.find(|&at| byte(at) == 0x0f && byte(at + 1) == opcode);
            next = block.start;
            if found.is_some() {
                return found;
            }
        }
        None
    })
}

struct Undecodable;

struct Walk {
    image: Image,
    code: Range<usize>,
    /// The start of the instruction that was last asked for. Candidates come in order.
    reached: usize,
}

impl Walk {
    fn step(&self, pc: usize) -> Option<(usize, Flow)> {
        if byte(pc) == LENT {
            return Some((1, Flow::Next));
        }
        let code = bytes(pc, self.code.end);
        match flow(&code, pc as u64) {
            // One of ours may be longer than its site.
            Some((length, jump @ Flow::Jump(_))) => {
                Some((displaced(pc).map_or(length, |site| site.len.min(length)), jump))
            }
            other => other.or_else(|| flow(original(&code)?.as_slice(), pc as u64)),
        }
    }

    /// The start of the instruction that holds `address`. `None` for data, and for code that could
    /// not run here anyway.
    fn instruction_around(&mut self, address: usize) -> Result<Option<usize>, Undecodable> {
        let (last, next) = self.image.functions_beside(address);
        let last = last.filter(|last| last.start >= self.code.start).unwrap_or(0..self.code.start);
        let (mut start, mut end) = (last.start, next.unwrap_or(usize::MAX).min(self.code.end));
        let mut is_described = last.contains(&address);
        // Assembly may have no unwind tables. It starts at a symbol, or where the last function
        // ends.
        if !is_described {
            let symbols = symbols::beside(address, self.image.bias);
            if symbols.is_function == Some(false) {
                return Ok(None);
            }
            (start, end) =
                (last.end.max(symbols.last), symbols.next.map_or(end, |next| next.min(end)));
            is_described = symbols.is_function.is_some();
        }
        let known = start.max(self.reached);
        let mut pc = self.boundary_between(known, address).unwrap_or(known);
        loop {
            let length = match (self.step(pc), byte(pc)) {
                (_, 0) if !is_described => 1,
                (Some((length, _)), _) => length,
                // VEX and EVEX, of an extension that is newer than the decoder.
                (None, 0xc4 | 0xc5 | 0x62) if is_described => return Ok(None),
                (None, _) => return Err(Undecodable),
            };
            if pc + length > address {
                self.reached = pc;
                return Ok((is_described || self.leaves_before(pc, end)).then_some(pc));
            }
            pc += length;
        }
    }

    /// The start of an instruction shortly before `address`, if `known` is far away. Some libraries
    /// have tens of megabytes without tables or symbols.
    ///
    /// One of any 15 bytes in a row starts an instruction. Decodings from all of them soon fail or
    /// meet, and the true one is then the only one left.
    fn boundary_between(&self, known: usize, address: usize) -> Option<usize> {
        const RUN_UP: usize = 512;
        let first = address.checked_sub(RUN_UP).filter(|&first| first > known + RUN_UP)?;
        // Bit i says that some decoding has an instruction i bytes ahead.
        let mut starts: u32 = (1 << LONGEST) - 1;
        for pc in first..address - RUN_UP / 2 {
            if starts == 1 {
                return Some(pc);
            }
            let step = (starts & 1 == 1).then(|| self.step(pc)).flatten();
            starts = (starts | step.map_or(0, |(length, _)| 1 << length)) >> 1;
        }
        None
    }

    /// Whether it reads as code up to a return, a jump or a call, as a table of constants seldom
    /// does.
    fn leaves_before(&self, mut pc: usize, end: usize) -> bool {
        while let Some((length, flow)) = self.step(pc).filter(|(length, _)| pc + length <= end) {
            pc += length;
            if matches!(flow, Flow::Return | Flow::Jump(_) | Flow::Call(_)) {
                return true;
            }
        }
        false
    }
}
