//! Finds the functions with which a library would refuse a processor, by their messages.
//!
//! A library that only chooses among its code may have such words too, and would choose slower code
//! if it were told. So a message that is not a known one counts only with other evidence.

use std::cell::LazyCell;
use std::ops::Range;

use keelblas_os::memory::peek_bytes;
use keelblas_protocol::features::{Feature, Features};
use keelblas_protocol::refusals::{KNOWN, LONGEST, called, message_around, named_in, with_older};
use keelblas_protocol::rescue::FILE;
use memchr::memmem;

use super::calls;
use crate::arch::loader::Loaded;
use crate::arch::{census, features, sections};
use crate::image::Image;

/// More are searched only in a file that needs the emulator anyway, or a working program would
/// start slowly.
const MOST_CONSTANTS: usize = 8 << 20;
/// Any other refusal names one of these.
const NAMES: [&str; 3] = ["AVX", "avx", "x86-64-v"];
/// And it has one of these, which may start with a capital.
const COMPLAINTS: [&str; 8] =
    ["equire", "eed", "ompiled", "uilt", "ot support", "n't support", "nsupported", "issing"];
/// Parts of the names of functions that end a program or raise an error.
const ENDINGS: [&str; 6] = ["exit", "abort", "errx", "throw", "PyErr_Set", "PyErr_Format"];
/// For the user of such a message. Each reads all the code.
const MOST_SEARCHES: usize = 4;

/// Shows `visit` each such function, with what it requires.
pub fn for_each(library: Loaded, mut visit: impl FnMut(Range<usize>, Features)) -> Option<()> {
    let (image, constants) = (library.image, sections::constants(library)?);
    let is_for_avx = LazyCell::new(|| census::is_built_for(image, Feature::Avx));
    (constants.len() <= MOST_CONSTANTS || *is_for_avx).then_some(())?;
    let messages = |words: &'static str| {
        memmem::find_iter(constants, words).map(|place| message_around(constants, place))
    };
    let mut is_known = false;
    for (words, least) in KNOWN {
        for message in messages(words) {
            // The keelblas command has these words too.
            (is_known || memmem::find(constants, FILE.name.to_bytes()).is_none()).then_some(())?;
            is_known = true;
            let named = named_in(message);
            let least = named | named_in(least.as_bytes());
            // The search for a test reads all the code, and some need more than their least.
            let test = (named.is_empty() || is_lacking(least)).then(|| user_of(image, message));
            if let Some(test) = test.flatten() {
                let more =
                    if named.is_empty() { names_passed(image, &test) } else { Features::default() };
                visit(test, with_older(least | more));
            }
        }
    }
    let mut searches = 0..MOST_SEARCHES;
    for message in NAMES.into_iter().filter(|_| !is_known).flat_map(messages) {
        let has = |words: &str| memmem::find(message, words.as_bytes()).is_some();
        // A symbol is no sentence, and strings that lie end to end are many.
        if !has(" ") || message.len() >= LONGEST || !COMPLAINTS.into_iter().any(has) {
            continue;
        }
        let required = with_older(named_in(message));
        let is_built_so = match required.has(Feature::Avx) {
            true => *is_for_avx,
            // Such code looks like any other, but no library chooses code by that name.
            false => has("x86-64-v2"),
        };
        if is_built_so
            && is_lacking(required)
            && searches.next().is_some()
            && let Some(test) = user_of(image, message)
            && (library.is_program() || gives_up(image, &test))
        {
            visit(test, required);
        }
    }
    Some(())
}

fn is_lacking(required: Features) -> bool {
    !features::lacking(with_older(required)).is_empty()
}

fn user_of(image: Image, message: &[u8]) -> Option<Range<usize>> {
    // A linker may have made it the end of a longer string, or a table may end just before it.
    let bytes = message.as_ptr_range();
    let text = message.iter().position(u8::is_ascii_alphabetic)?;
    calls::users(image, bytes.start.addr()..bytes.start.addr() + text + 1)
        .next()
        .or_else(|| calls::users(image, bytes.start.addr()..bytes.end.addr()).next())
}

/// The features whose bare names the function has for its message.
fn names_passed(image: Image, function: &Range<usize>) -> Features {
    let constants = calls::mentions(function.clone()).filter(|&at| image.function_at(at).is_none());
    let named = |address| called(message_around(peek_bytes(address, &mut [0; 16]), 0));
    constants.flat_map(|address| named(address).iter()).collect()
}

fn gives_up(image: Image, function: &Range<usize>) -> bool {
    let mut imports = calls::mentions(function.clone()).filter_map(|at| calls::import(image, at));
    imports.any(|import| {
        let name = import.name.to_str().unwrap_or_default();
        !name.contains("atexit") && ENDINGS.iter().any(|part| name.contains(part))
    })
}
