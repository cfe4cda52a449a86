//! Follows a library's code from a function to those that it uses, and back.

use std::ops::Range;

use keelblas_os::linkage;

use crate::arch::sites::{self, Found, byte, outlines};
use crate::image::{Image, Import};

type Function = Range<usize>;

/// The addresses that its instructions name outside it.
pub fn mentions(function: Function) -> impl Iterator<Item = usize> {
    let addresses = outlines(function.clone()).filter_map(|(_, outline)| outline.address);
    addresses.map(|address| address as usize).filter(move |address| !function.contains(address))
}

/// The functions that name any of these addresses.
pub fn users(image: Image, targets: Range<usize>) -> impl Iterator<Item = Function> {
    let (first, count) = (targets.start as u32, targets.len() as u32);
    let may_name = move |&at: &usize| {
        // SAFETY: the image is loaded, and the word lies within its code.
        let word = unsafe { (at as *const u32).read_unaligned() }.wrapping_sub(first);
        // It counts from the instruction's end, unless the program has a fixed address.
        word.wrapping_add(at as u32 + 4) < count || word < count
    };
    let places = image.code().flat_map(|(code, _)| code.start..code.end.saturating_sub(3));
    let mut last = 0;
    (places.filter(may_name).filter_map(move |at| image.function_at(at)))
        .filter(move |function| std::mem::replace(&mut last, function.start) != function.start)
        .filter(move |function| mentions(function.clone()).any(|at| targets.contains(&at)))
}

/// What an entry of the linkage table, or a slot of the global offset table, stands for.
pub fn import(image: Image, address: usize) -> Option<Import> {
    let is_code = image.segment_around(address).is_some();
    image.import_at(if is_code { linkage::slot(address)? } else { address })
}

/// The function of this library that a call or a pointer leads to.
fn callee(image: Image, address: usize) -> Option<Function> {
    match import(image, address) {
        Some(import) => image.function_at(import.own?),
        None => image.function_at(address),
    }
}

fn is_question(pc: usize) -> bool {
    byte(pc) == 0x0f
        && (byte(pc + 1) == 0xa2
            || [byte(pc + 1), byte(pc + 2)] == [1, 0xd0]
            || super::is_marked(pc))
}

fn questions(function: Function) -> impl Iterator<Item = usize> {
    outlines(function).map(|(pc, _)| pc).filter(|&pc| is_question(pc))
}

/// Shows `visit` the address of each `cpuid` and `xgetbv` on whose answer a test depends.
pub fn for_each_question(image: Image, test: Function, mut visit: impl FnMut(usize)) {
    /// The message may be in a cold part of the test, or in a function that only ends the program.
    const MOST_CALLERS: usize = 2;
    let mut function = Some(test);
    for callers in 0..=MOST_CALLERS {
        let Some(test) = function else { break };
        if reach(image, test.clone(), &mut visit) {
            return;
        }
        // This reads all the code.
        function = (callers < MOST_CALLERS).then(|| users(image, test).next()).flatten();
    }
    // `__builtin_cpu_supports` reads what a constructor has asked. A file that cannot make memory
    // executable holds no compiler, so all of it may be told.
    if !image.imports().any(|it| [c"mprotect", c"mmap", c"mmap64"].contains(&it.name)) {
        for found in sites::find(image, 0xa2, false) {
            let Found::Site(pc, _) = found else { continue };
            image
                .function_at(pc)
                .inspect(|function| _ = reach(image, function.clone(), &mut visit));
        }
    }
}

/// Visits those that are the fewest calls away, and those that their functions call. Says whether
/// there are any.
fn reach(image: Image, test: Function, visit: &mut impl FnMut(usize)) -> bool {
    const MOST_CALLS: usize = 3;
    let (mut starts, mut level, mut is_found) = ([test.start; 256], 0..1, false);
    for calls in 0..=MOST_CALLS {
        let function = |start| image.function_at(start).unwrap_or(0..0);
        let asks = |start| questions(function(start)).next().is_some();
        is_found |= starts[level.clone()].iter().any(|&start| asks(start));
        let mut end = level.end;
        for index in level.clone() {
            let start = starts[index];
            questions(function(start)).for_each(&mut *visit);
            let is_followed = calls < MOST_CALLS && (!is_found || asks(start));
            let used = mentions(function(start)).take_while(|_| is_followed);
            for next in used.filter_map(|address| callee(image, address)) {
                if end < starts.len() && !starts[..end].contains(&next.start) {
                    (starts[end], end) = (next.start, end + 1);
                }
            }
        }
        level = level.end..end;
    }
    is_found
}
