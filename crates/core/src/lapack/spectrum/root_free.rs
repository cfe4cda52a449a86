//! The QR iteration for eigenvalues alone, in the form of Pal, Walker and Kahan. It works on the
//! squares of `e`, and so waits for no square root: see B. Parlett, *The symmetric eigenvalue
//! problem*, section 8.15.
//!
//! Each step of a sweep still waits for a division. So in a long block several sweeps follow one
//! another a few rows apart, with the eigenvalues of its last corner as their shifts.

use super::tridiagonal_qr::{MOST_SWEEPS, diagonalise, last_block};
use crate::kernel::{SWEEP_LAG, SWEEPS, SpectralKernels, Sweep};
use crate::lapack::Failure;
use crate::lapack::scaling::largest;
use crate::scalar::Real;
use core::array::from_fn;

/// The least order of a block that repays finding their shifts.
const LONG_BLOCK: usize = 96;
/// After so many tries without a deflation sweeps go singly, which is sure to converge.
const MOST_TRIES: usize = 3;
/// How far the shifts' sizes may differ. A much larger one would swamp the small end of a graded
/// matrix.
const SHIFT_RATIO: f64 = 4.0;

/// Leaves the eigenvalues in `d`, in no order. The squares of all the elements are finite.
pub fn solve<R: Real>(
    kernels: &SpectralKernels<R>,
    d: &mut [R],
    e: &mut [R],
) -> Result<(), Failure> {
    e.iter_mut().for_each(|e| *e = *e * *e);
    iterate(kernels, d, e)
}

fn iterate<R: Real>(
    kernels: &SpectralKernels<R>,
    d: &mut [R],
    squares: &mut [R],
) -> Result<(), Failure> {
    let (mut end, mut sweeps_left, mut tries) = (d.len(), MOST_SWEEPS * d.len(), 0);
    while end > 1 {
        let start = last_block(&d[..end], squares, |square| square, R::min_positive_value());
        let (d, squares) = (&mut d[start..end], &mut squares[start..end - 1]);
        if d.len() <= 2 {
            if let [square] = *squares {
                diagonalise(d, square.sqrt());
            }
            (end, tries) = (start, 0);
            continue;
        }
        sweeps_left = sweeps_left.checked_sub(1).ok_or(Failure::NoConvergence)?;
        if d.len() >= LONG_BLOCK
            && tries < MOST_TRIES
            && let Some(shifts) = shifts(kernels, d, squares)
        {
            tries += 1;
            sweep_together(kernels, d, squares, shifts);
            continue;
        }
        let (corner, square) = (d[d.len() - 1], squares[d.len() - 2]);
        let half_gap = R::of(0.5) * (d[d.len() - 2] - corner);
        let root = (half_gap * half_gap + square).sqrt().copysign(half_gap);
        let mut sweep = Sweep::start(d, corner - square / (half_gap + root));
        (0..squares.len()).for_each(|i| sweep.step(d, squares, i));
        sweep.finish(d, squares);
    }
    Ok(())
}

/// The eigenvalues of the last corner, if they are of like size.
fn shifts<R: Real>(kernels: &SpectralKernels<R>, d: &[R], squares: &[R]) -> Option<[R; SWEEPS]> {
    let mut shifts: [R; SWEEPS] = *d.last_chunk()?;
    iterate(kernels, &mut shifts, &mut squares.last_chunk::<{ SWEEPS - 1 }>()?.to_owned()).ok()?;
    let most = largest(&shifts);
    shifts.iter().all(|shift| R::of(SHIFT_RATIO) * shift.abs() >= most).then_some(shifts)
}

/// The very operations of one sweep after another, interleaved.
#[inline(never)]
fn sweep_together<R: Real>(
    kernels: &SpectralKernels<R>,
    d: &mut [R],
    squares: &mut [R],
    shifts: [R; SWEEPS],
) {
    // How far each is ahead of the last.
    let lead = |sweep: usize| (SWEEPS - 1 - sweep) * SWEEP_LAG;
    let mut sweeps: [_; SWEEPS] = from_fn(|s| {
        let mut sweep = Sweep::start(d, shifts[s]);
        (0..=lead(s)).for_each(|i| sweep.step(d, squares, i));
        sweep
    });
    let (mut i, end) = (1, squares.len() - lead(0));
    while i < end {
        i = kernels.sweep_steps(&mut sweeps, d, squares, i..end);
        if i < end {
            sweeps
                .iter_mut()
                .enumerate()
                .for_each(|(s, sweep)| sweep.step(d, squares, i + lead(s)));
            i += 1;
        }
    }
    for (s, mut sweep) in sweeps.into_iter().enumerate() {
        (end + lead(s)..squares.len()).for_each(|i| sweep.step(d, squares, i));
        sweep.finish(d, squares);
    }
}
