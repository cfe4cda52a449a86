//! The LAPACK routines, and what they share: INFO and the workspace.

/// Evaluates `$use` with `$pivots` a vector of the caller's integers.
macro_rules! with_pivots {
    ($pivots:pat_param = ($ints:expr, $len:expr, $inc:expr) => $use:expr) => {
        match $ints {
            Ints::Narrow(first) => {
                let $pivots = Vector::from_raw(first, $len, $inc);
                $use
            }
            Ints::Wide(first) => {
                let $pivots = Vector::from_raw(first, $len, $inc);
                $use
            }
        }
    };
}

pub(super) mod eigen;
pub(super) mod equations;
pub(super) mod orthogonal;
pub(super) mod singular;
mod workspace;

use super::prelude::*;

/// INFO after a panic. It is negative, since the fault is not the matrix's, and is no position.
const FAILED: isize = -1000;

struct Info(IntsMut);

impl Output for Info {
    unsafe fn mark_failed(self) {
        self.0.set(0, FAILED);
    }
}

/// INFO for a routine that fails at a place in the matrix.
fn place(outcome: Result<(), usize>) -> isize {
    outcome.err().unwrap_or(0) as isize
}

/// Sets INFO: minus the position of a bad argument, or else what the work gives.
#[inline(always)]
unsafe fn inform<O: Output, F: FnOnce(Context, O) -> isize>(
    info: IntsMut,
    check: impl FnOnce() -> Checked<Writing<O, F>>,
) -> Checked<impl Work<()>> {
    let Writing { outputs, compute } =
        check().inspect_err(|&position| info.set(0, -isize::from(position)))?;
    writing((outputs, Info(info)), move |cx, (outputs, Info(info))| {
        info.set(0, compute(cx, outputs));
    })
}

/// One triangle of the square matrix of order `n`, whose position is two before that of `lda`.
#[inline(always)]
unsafe fn triangle<'a, T: Element>(
    uplo: Uplo,
    n: isize,
    a: *mut T,
    lda: isize,
    lda_position: u8,
) -> Checked<Part<'a, T>> {
    let n = size(n, lda_position - 2)?;
    Ok(Part(strict_matrix(a, (n, n), lda, lda_position)?, Region::triangle(uplo)))
}

/// An option that may only be one of `letters`.
fn letter(passed: Option<Letter>, letters: &[u8], position: u8) -> Checked<u8> {
    given(passed.map(|Letter(letter)| letter).filter(|letter| letters.contains(letter)), position)
}

/// `N`, or the letter for the adjoint in this type.
fn plain_or_adjoint<T: Element>(trans: Option<Letter>, position: u8) -> Checked<Op> {
    let chosen = letter(trans, if T::COMPLEX { b"NC" } else { b"NT" }, position)?;
    Ok(if chosen == b'N' { Op::NONE } else { Op::ADJOINT })
}
