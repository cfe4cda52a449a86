//! One benchmark case, and the text that describes it.

use std::{fmt, str::FromStr};

use crate::{Error, signature::Signature};

/// A routine with its options and sizes, written `routine options m n k`.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    /// The Fortran name: `sgemm`, `idamax`, ...
    pub routine: String,
    /// The option letters in argument order, or `-` for none. A `0` among them means beta = 0,
    /// and a digit from 2 to 9 is the increment of the vectors.
    pub options: String,
    pub m: usize,
    pub n: usize,
    /// Also the number of off-diagonals, on each side, of a band.
    pub k: usize,
}

/// The element type of a routine's operands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scalar {
    pub single: bool,
    /// 1 for real, 2 for complex.
    pub parts: usize,
}

impl Case {
    /// Reads a file of cases: one a line, with `#` starting a comment.
    pub fn parse_all(text: &str) -> Result<Vec<Case>, Error> {
        let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
        lines.filter(|line| !line.is_empty()).map(str::parse).collect()
    }

    /// Splits the routine's name into its element type and the operation that all types share.
    pub(crate) fn split(&self) -> Option<(Scalar, &str)> {
        let name = self.routine.as_str();
        let (letter, operation) = match name {
            "scnrm2" | "dznrm2" | "scasum" | "dzasum" => (&name[1..2], &name[2..]),
            "csscal" | "zdscal" | "csrot" | "zdrot" => (&name[..1], &name[2..]),
            _ => name.strip_prefix('i').unwrap_or(name).split_at_checked(1)?,
        };
        let (single, parts) = match letter {
            "s" => (true, 1),
            "d" => (false, 1),
            "c" => (true, 2),
            "z" => (false, 2),
            _ => return None,
        };
        Some((Scalar { single, parts }, operation))
    }

    pub(crate) fn letters(&self) -> Vec<u8> {
        self.options.to_ascii_uppercase().bytes().filter(u8::is_ascii_uppercase).collect()
    }

    pub(crate) fn beta_is_zero(&self) -> bool {
        self.options.contains('0')
    }

    pub(crate) fn increment(&self) -> usize {
        self.options.chars().filter_map(|c| c.to_digit(10)).fold(1, u32::max) as usize
    }
}

impl FromStr for Case {
    type Err = Error;

    fn from_str(line: &str) -> Result<Case, Error> {
        let malformed = || format!("not 'routine options m n k': {line}");
        let [routine, options, m, n, k] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(malformed().into());
        };
        // Sizes are passed as 32-bit integers, and a band's leading dimension is 2k + 1.
        let size = |text: &str| text.parse().ok().filter(|&n| n < 1 << 30).ok_or_else(malformed);
        let (routine, options) = (routine.to_ascii_lowercase(), options.to_owned());
        let case = Case { routine, options, m: size(m)?, n: size(n)?, k: size(k)? };
        Signature::of(&case).map_err(|why| format!("{why}: {line}"))?;
        Ok(case)
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Case { routine, options, m, n, k } = self;
        write!(f, "{routine:<11} {options:<5} {m:>6} {n:>7} {k:>6}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_split_into_type_and_operation() {
        for (line, single, parts, operation) in [
            ("scopy - 0 1 0", true, 1, "copy"),
            ("scnrm2 - 0 1 0", true, 2, "nrm2"),
            ("zdscal - 0 1 0", false, 2, "scal"),
            ("zdotc - 0 1 0", false, 2, "dotc"),
            ("idamax - 0 1 0", false, 1, "amax"),
            ("dimatcopy T 1 1 0", false, 1, "imatcopy"),
        ] {
            let case: Case = line.parse().unwrap();
            assert_eq!(case.split(), Some((Scalar { single, parts }, operation)));
        }
    }

    #[test]
    fn digits_give_beta_and_increment() {
        let case = &Case::parse_all("# note\n\ndgemv t03 4 5 0 # why\n").unwrap()[0];
        assert_eq!((case.letters(), case.beta_is_zero(), case.increment()), (vec![b'T'], true, 3));
        assert_eq!(&case.to_string().parse::<Case>().unwrap(), case);
    }

    #[test]
    fn bad_lines_are_refused_with_the_cause() {
        for (line, cause) in [
            ("dgemm NN 1 2", "not 'routine"),
            ("dgemm NN 1 2 -3", "not 'routine"),
            ("égemm NN 1 2 3", "unknown routine"),
            ("dgeqrf - 1 2 3", "unknown routine"),
            ("dgemm N 1 2 3", "options"),
            ("dgemm NX 1 2 3", "options"),
            ("dgemm NN 1 0 3", "no work"),
        ] {
            let message = line.parse::<Case>().unwrap_err().to_string();
            assert!(message.contains(cause), "{line}: {message}");
        }
    }
}
