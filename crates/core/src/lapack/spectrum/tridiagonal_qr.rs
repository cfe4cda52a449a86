//! The implicit QR iteration for a symmetric tridiagonal matrix, with Wilkinson's shift, as in
//! B. Parlett, *The symmetric eigenvalue problem*, chapter 8. Directions and signs are chosen as
//! LAPACK chooses them, so that a small matrix's vectors have the signs that people know.

use super::rotations::{Pending, Sweep, pending, reversed_if, rotation};
use super::{root_free, unreduced_block};
use crate::context::Context;
use crate::kernel::Element;
use crate::lapack::Failure;
use crate::lapack::scaling::{scale, to_headroom};
use crate::scalar::Real;
use crate::simd::unpaired;
use crate::view::MatMut;

/// For each eigenvalue, of which two are usual.
pub const MOST_SWEEPS: usize = 30;

/// Leaves the eigenvalues in `d`, in no order, and multiplies Z by the eigenvectors.
pub fn solve<R: Real + Element>(
    cx: Context,
    d: &mut [R],
    e: &mut [R],
    mut z: MatMut<R>,
) -> Result<(), Failure> {
    let (mut block, mut pending) = (0..0, pending());
    while block.end < d.len() {
        block = unreduced_block(d, e, block.end);
        if block.len() == 1 {
            continue;
        }
        let (d, e) = (&mut d[block.clone()], &mut e[block.start..block.end - 1]);
        let factor = to_headroom(d, e);
        scale(d, factor);
        scale(e, factor);
        // Eigenvalues emerge at the bottom, which for a graded matrix must be its small end.
        let reverse = d[0].abs() <= d[d.len() - 1].abs();
        let z = z.rb_mut().col_block(block.clone()).reversed_cols_if(reverse);
        reversed_if(reverse, d, e, |d, e| match z.rows() {
            0 => root_free::solve(cx.spectral(), d, e),
            _ => iterate(cx, d, e, z, reverse, &mut pending),
        })?;
        scale(d, factor.recip());
    }
    Ok(())
}

/// Cuts off the last block in which no `e` is negligible, and returns its start. A `square` up to
/// `least` always is.
#[inline(always)]
pub fn last_block<R: Real>(d: &[R], e: &mut [R], square: impl Fn(R) -> R, least: R) -> usize {
    let rounding = (R::of(0.5) * R::epsilon()).powi(2);
    let is_negligible =
        |(d, &e): (&[R], &R)| square(e) <= rounding * d[0].abs() * d[1].abs() + least;
    let cut = d.windows(2).zip(&*e).rposition(is_negligible);
    cut.map_or(0, |i| {
        e[i] = R::ZERO;
        i + 1
    })
}

fn iterate<R: Real + Element>(
    cx: Context,
    d: &mut [R],
    e: &mut [R],
    mut z: MatMut<R>,
    is_reversed: bool,
    pending: &mut Pending<R>,
) -> Result<(), Failure> {
    let (mut end, mut sweeps_left) = (d.len(), MOST_SWEEPS * d.len());
    while end > 1 {
        // A sweep carries its shift in a bulge of at least e^2 over the norm. If that underflowed,
        // the rest of the sweep would do nothing.
        let start = last_block(&d[..end], e, |e| e * e, R::min_positive_value().sqrt());
        let (d, e, z) =
            (&mut d[start..end], &mut e[start..end - 1], z.rb_mut().col_block(start..end));
        if d.len() <= 2 {
            if let [b] = *e {
                let mut sweep = Sweep::new(cx, z.reversed_cols_if(is_reversed), pending);
                reversed_if(is_reversed, d, e, |d, _| sweep.rotate(diagonalise(d, b)));
            }
            end = start;
            continue;
        }
        sweeps_left = sweeps_left.checked_sub(1).ok_or(Failure::NoConvergence)?;
        let (corner, beside) = (d[d.len() - 1], e[e.len() - 1]);
        let half_gap = R::of(0.5) * (d[d.len() - 2] - corner);
        let shift = corner - beside * (beside / (half_gap + rotation(half_gap, beside).1));
        sweep(d, e, shift, Sweep::new(cx, z, pending));
    }
    Ok(())
}

#[inline(always)]
fn sweep<R: Real + Element>(d: &mut [R], e: &mut [R], shift: R, mut vectors: Sweep<R>) {
    let last = e.len();
    let (mut lead, mut taken, [mut c, mut s]) = (d[0] - shift, R::ZERO, [R::one(); 2]);
    for i in 0..last {
        let (bulge, beside, r);
        (bulge, beside) = (unpaired(s * e[i]), unpaired(c * e[i]));
        ([c, s], r) = rotation(lead, bulge);
        if i > 0 {
            e[i - 1] = r;
        }
        let diagonal = d[i] - taken;
        let mixed = unpaired((d[i + 1] - diagonal) * s) + unpaired((beside + beside) * c);
        (taken, lead) = (unpaired(s * mixed), unpaired(c * mixed) - beside);
        d[i] = diagonal + taken;
        vectors.rotate([c, s]);
    }
    (d[last], e[last - 1]) = (d[last] - taken, lead);
}

/// Solves a problem of order 2, whose eigenvalue of larger magnitude comes first.
pub fn diagonalise<R: Real>(d: &mut [R], b: R) -> [R; 2] {
    let (sum, gap, twice) = (d[0] + d[1], d[0] - d[1], b + b);
    let spread = rotation(gap, twice).1.abs();
    let signed = |like: R| if like < R::ZERO { -spread } else { spread };
    let larger = R::of(0.5) * (sum + signed(sum));
    let (big, small) = if d[0].abs() > d[1].abs() { (d[0], d[1]) } else { (d[1], d[0]) };
    // The determinant gives the other without cancellation.
    let smaller =
        if sum.is_zero() { -larger } else { big.quotient(larger) * small - b.quotient(larger) * b };
    (d[0], d[1]) = (larger, smaller);

    let tangent = -twice / (gap + signed(gap));
    let cosine = (R::one() + tangent * tangent).sqrt().recip();
    let [c, s] = if tangent.abs() < R::one() {
        [tangent * cosine, cosine]
    } else {
        [cosine, tangent * cosine]
    };
    if (sum < R::ZERO) == (gap < R::ZERO) { [-s, c] } else { [c, s] }
}
