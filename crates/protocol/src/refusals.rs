//! The messages with which libraries refuse a processor, and the features that those ask for.

use crate::features::Feature::{self, *};
use crate::features::Features;

/// Words that only a library's test of the processor has, and what it needs besides any features
/// that the message names.
pub const KNOWN: [(&str, &str); 6] = [
    ("NumPy was built with baseline optimizations", ""),
    ("This version of jaxlib was built using", "AVX"),
    ("The TensorFlow library was compiled to use", "AVX"),
    // In many of Google's programs, such as MediaPipe.
    ("FATAL ERROR: This binary was compiled with", ""),
    ("This Qt build requires the following features", "x86-64-v2"),
    // sharp's message is in JavaScript, which calls this.
    ("_isUsingX64V2", "x86-64-v2"),
];

const V2: &[Feature] = &[Sse3, Ssse3, Sse41, Sse42, Popcnt, Cmpxchg16b, Lahf];
const V3: &[Feature] = &[Avx, Avx2, Fma, F16c, Bmi1, Bmi2, Lzcnt, Movbe];
const V4: &[Feature] = &[Avx512F, Avx512Cd, Avx512Vl, Avx512Bw, Avx512Dq];

/// Names besides our own. Case and punctuation do not count.
const ALIASES: &[(&[&str], &[Feature])] = &[
    (&["x86-64-v2", "X86_V2"], V2),
    (&["x86-64-v3", "X86_V3"], V3),
    (&["x86-64-v4", "X86_V4", "AVX512_SKX"], V4),
    (&["FMA3"], &[Fma]),
    (&["BMI"], &[Bmi1]),
    (&["PCLMUL"], &[Pclmulqdq]),
    (&["ASIMDHP"], &[Fp16]),
    (&["ASIMDDP"], &[DotProd]),
    (&["ASIMDFHM"], &[Fhm]),
];

/// The longest message that is read.
pub const LONGEST: usize = 512;

/// The text between NULs that holds this place.
pub fn message_around(data: &[u8], place: usize) -> &[u8] {
    let reach = |bytes: &mut dyn Iterator<Item = &u8>| {
        bytes.take(LONGEST).take_while(|&&byte| byte != 0).count()
    };
    let (before, after) = data.split_at(place);
    &data[place - reach(&mut before.iter().rev())..place + reach(&mut after.iter())]
}

fn is_same(word: &[u8], name: &str) -> bool {
    fn plain(text: &[u8]) -> impl Iterator<Item = u8> {
        text.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(u8::to_ascii_lowercase)
    }
    plain(word).eq(plain(name.as_bytes()))
}

/// The feature or the level that is meant, if all of `word` is the name of one.
pub fn called(word: &[u8]) -> Features {
    let aliased = ALIASES.iter().filter(|(names, _)| names.iter().any(|name| is_same(word, name)));
    let own = Feature::ALL.iter().filter(|feature| is_same(word, feature.short_name()));
    aliased.flat_map(|(_, features)| *features).chain(own).copied().collect()
}

pub fn named_in(text: &[u8]) -> Features {
    let words = text.split(|byte| !byte.is_ascii_alphanumeric() && !b"-_.".contains(byte));
    words.flat_map(|word| called(word).iter()).collect()
}

/// With the features that a compiler takes for granted beside these.
pub fn with_older(features: Features) -> Features {
    let older = |feature| -> &[Feature] {
        match feature {
            Avx2 | Fma | F16c => &[Avx, Sse42, Sse41, Ssse3, Sse3, Popcnt],
            Avx | Sse42 => &[Sse42, Sse41, Ssse3, Sse3, Popcnt],
            Sse41 | Ssse3 => &[Ssse3, Sse3],
            _ => &[],
        }
    };
    features | features.iter().flat_map(older).copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn features_are_found_however_they_are_spelt() {
        let names = |text: &str| named_in(text.as_bytes()).iter().collect::<Vec<_>>();
        assert_eq!(names("needs sse4_2, AVX2/FMA3 and (avx-512f)."), [Sse42, Fma, Avx2, Avx512F]);
        assert_eq!(named_in(b"(X86_V2)"), named_in(b"requires x86-64-v2."));
        assert_eq!(names("HAVE_AVX is not a mavx"), []);
    }

    #[test]
    fn a_message_ends_at_a_nul_or_at_the_data_s_end() {
        assert_eq!(message_around(b"one\0two\0three", 5), b"two");
        assert_eq!(message_around(b"one\0two\0three", 8), b"three");
    }
}
