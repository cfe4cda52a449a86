//! Reading the environment's settings as people type them.

use super::os::{self, Text};
use core::ffi::CStr;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// One of our own variables.
pub struct Setting {
    name: &'static CStr,
    accepts: &'static str,
    complained: AtomicBool,
}

impl Setting {
    pub const fn new(name: &'static CStr, accepts: &'static str) -> Self {
        Self { name, accepts, complained: AtomicBool::new(false) }
    }

    /// The value, if there is a good one. A bad one gets a line on stderr, once.
    pub fn get<T>(&self, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let text = os::variable(self.name)?.to_str().map_or("?", tidy);
        if text.is_empty() {
            return None;
        }
        let value = parse(text);
        if value.is_none() {
            self.complain(format_args!("it accepts {}", self.accepts));
        }
        value
    }

    /// The value as a path that stays right if the host changes its directory.
    pub fn absolute_path<const N: usize>(&self) -> Option<Text<N>> {
        let mut bytes = os::variable(self.name)?.to_bytes();
        while let [first, rest @ ..] = bytes
            && is_litter(char::from(*first))
        {
            bytes = rest;
        }
        while let [rest @ .., last] = bytes
            && last.is_ascii()
            && is_litter(char::from(*last))
        {
            bytes = rest;
        }
        let mut path = Text::from_bytes(&[]);
        if *bytes.first()? != b'/' {
            path = Text::from_bytes(std::env::current_dir().ok()?.as_os_str().as_encoded_bytes());
            path.push(b"/");
        }
        path.push(bytes);
        Some(path)
    }

    pub fn complain(&self, why: core::fmt::Arguments) {
        if !self.complained.swap(true, Relaxed) {
            let value = os::variable(self.name).unwrap_or_default().to_bytes();
            let (name, value) =
                (self.name.to_bytes().escape_ascii(), value[..value.len().min(40)].escape_ascii());
            os::say(format_args!("keelblas: ignoring {name}={value}: {why}"));
        }
    }
}

/// The blanks, carriage returns and quotes that env files leave around a value.
fn is_litter(c: char) -> bool {
    c.is_whitespace() || c == '"' || c == '\''
}

fn tidy(text: &str) -> &str {
    text.trim_matches(is_litter)
}

/// Whether `text` is `word`, in any letter case and with or without dashes.
pub fn spells(text: &str, word: &str) -> bool {
    text.bytes().filter(|c| !b"-_ ".contains(c)).map(|c| c.to_ascii_lowercase()).eq(word.bytes())
}

/// A positive number of threads. Of an OpenMP list such as `4,2`, the first counts.
pub fn thread_count(text: &str) -> Option<usize> {
    let first = tidy(text.split(',').next()?);
    // Scripts that divide the cores among jobs write 4.0.
    let whole = first.strip_suffix(".0").unwrap_or(first);
    match whole.parse() {
        Ok(count) => (count > 0).then_some(count),
        Err(error) => (*error.kind() == core::num::IntErrorKind::PosOverflow).then_some(usize::MAX),
    }
}

/// The first of other libraries' variables that holds a thread count. Bad values are theirs to
/// complain about.
pub fn foreign_thread_count(names: &[&'static CStr]) -> Option<(usize, &'static CStr)> {
    names.iter().find_map(|&name| Some((thread_count(os::variable(name)?.to_str().ok()?)?, name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thread_counts_read_as_typed() {
        for text in ["4", " 4 ", "4\r", "\"4\"", "+4", "04", "4,2", "4, 2", "4.0"] {
            assert_eq!(thread_count(text), Some(4), "{text:?}");
        }
        for text in ["0", "-1", "four", "4x", "2.5", ",4", "4 2"] {
            assert_eq!(thread_count(text), None, "{text:?}");
        }
        assert_eq!(thread_count("99999999999999999999999"), Some(usize::MAX));
    }

    #[test]
    fn words_match_in_any_case() {
        assert!(spells("AVX-512", "avx512") && spells("Neon", "neon"));
        assert!(!spells("avx2", "avx"));
    }
}
