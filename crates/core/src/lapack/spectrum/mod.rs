//! Eigenproblems of real tridiagonal matrices, and singular values of real upper bidiagonal ones.
//!
//! Either is its diagonal `d` and the `e` beside that, and both are destroyed.

mod bidiagonal_qr;
mod bisection;
mod divide;
mod dqds;
mod inverse_iteration;
mod least_squares;
mod merge;
mod root_free;
mod rotations;
mod secular;
mod selection;
mod tridiagonal_qr;

pub use bidiagonal_qr::order_two;
pub use least_squares::{least_squares, least_squares_reals};
pub use rotations::rotation;
pub use selection::{Selection, is_dominant};

use super::scaling::largest;
use super::workspace::{take, with_room_if_any};
use super::{Failure, set_identity};
use crate::context::Context;
use crate::kernel::Element;
use crate::scalar::Real;
use crate::view::{MatMut, Pair, VectorMut, Write};
use core::cmp::Ordering;
use core::ops::Range;
use divide::Problem;

/// The order up to which the QR iteration finds vectors faster than divide and conquer.
const SPECTRUM_LEAF: usize = 32;

/// Reals and indices that may or may not be enough for the room that is wanted.
pub type Spare<'a, R> = (VectorMut<'a, R>, &'a mut [u32]);

/// The eigenvalues, in ascending order.
pub fn eigenvalues<R: Real + Element>(
    cx: Context,
    d: &mut [R],
    e: &mut [R],
) -> Result<(), Failure> {
    tridiagonal_qr::solve(cx, d, e, no_vectors(d.len()))?;
    d.sort_unstable_by(ascending);
    Ok(())
}

/// The same with the eigenvectors.
pub fn eigenvectors<R: Real + Element>(
    cx: Context,
    d: &mut [R],
    e: &mut [R],
    mut z: MatMut<R>,
    spare: Spare<R>,
) -> Result<(), Failure> {
    set_identity(cx, z.rb_mut());
    Problem { d, e, right: z.rb_mut(), left: None }.solve(cx, spare)?;
    sort_with_vectors(cx, d, |x, y| x < y, &mut [z]);
    Ok(())
}

/// The singular values, in descending order. `spare` has two reals for each.
pub fn singular_values<R: Real + Element>(
    cx: Context,
    d: &mut [R],
    e: &mut [R],
    spare: VectorMut<R>,
) -> Result<(), Failure> {
    if dqds::suits(d, e) {
        dqds::solve(d, e, spare.into_slice())?;
    } else {
        bidiagonal_qr::solve(cx, d, e, [(); 2].map(|()| no_vectors(d.len())))?;
    }
    d.sort_unstable_by(ascending);
    d.reverse();
    Ok(())
}

/// The same with U and V.
pub fn singular_vectors<R: Real + Element>(
    cx: Context,
    d: &mut [R],
    e: &mut [R],
    [mut u, mut v]: [MatMut<R>; 2],
    spare: Spare<R>,
) -> Result<(), Failure> {
    set_identity(cx, u.rb_mut());
    set_identity(cx, v.rb_mut());
    Problem { d, e, right: v.rb_mut(), left: Some(u.rb_mut()) }.solve(cx, spare)?;
    sort_with_vectors(cx, d, |x, y| x > y, &mut [u, v]);
    Ok(())
}

/// The same as the QR iteration would have them, with even the tiniest values accurate. U or V may
/// have no rows.
pub fn accurate_singular_vectors<R: Real + Element>(
    cx: Context,
    d: &mut [R],
    e: &mut [R],
    mut sides: [MatMut<R>; 2],
    (reals, indices): Spare<R>,
) -> Result<(), Failure> {
    // Divide and conquer would mix the vectors of values that are lost beside the largest.
    let (n, least) = (d.len(), bidiagonal_qr::estimates(d, e).fold(R::infinity(), R::min));
    let lost = R::epsilon() * R::of(n as f64).sqrt() * largest(d).max(largest(e));
    let absent = sides.iter().filter(|side| side.rows() == 0).count();
    let len = if n > SPECTRUM_LEAF && least > lost { (4 + absent * n) * n } else { 0 };
    with_room_if_any(cx, len, reals, |room, rest| {
        let Some(mut room) = room.filter(|_| len > 0) else {
            sides.iter_mut().for_each(|side| set_identity(cx, side.rb_mut()));
            return times_singular_vectors(cx, d, e, sides);
        };
        let [rough, beside] = [&*d, &*e].map(|x| copy_of(x, &mut room));
        singular_values(cx, d, e, room.rb_mut())?;
        let sides = sides.each_mut().map(|side| match side.rows() {
            0 => take(&mut room, n, n),
            _ => side.rb_mut(),
        });
        singular_vectors(cx, rough, beside, sides, (rest, indices))
    })
}

/// The eigenvalues in ascending order, by the QR iteration. Z is multiplied by their vectors.
pub fn times_eigenvectors<R: Real + Element>(
    cx: Context,
    d: &mut [R],
    e: &mut [R],
    mut z: MatMut<R>,
) -> Result<(), Failure> {
    tridiagonal_qr::solve(cx, d, e, z.rb_mut())?;
    sort_with_vectors(cx, d, |x, y| x < y, &mut [z]);
    Ok(())
}

/// The singular values in descending order, by the QR iteration. The sides are multiplied by U and
/// V.
pub fn times_singular_vectors<R: Real + Element>(
    cx: Context,
    d: &mut [R],
    e: &mut [R],
    mut sides: [MatMut<R>; 2],
) -> Result<(), Failure> {
    bidiagonal_qr::solve(cx, d, e, sides.each_mut().map(MatMut::rb_mut))?;
    sort_with_vectors(cx, d, |x, y| x > y, &mut sides);
    Ok(())
}

/// Runs one of those two for each part of a matrix of `T`. A second part takes copies of `d` and
/// `e`.
pub fn for_each_part<T: Element>(
    [d, e]: [&mut [T::Real]; 2],
    mut spare: VectorMut<T::Real>,
    mut solve: impl FnMut(&mut [T::Real], &mut [T::Real], usize) -> Result<(), Failure>,
) -> Result<(), Failure> {
    if T::COMPLEX {
        solve(copy_of(d, &mut spare), copy_of(e, &mut spare), 1)?;
    }
    solve(d, e, 0)
}

/// Turns the reals at the start of each column into the column's elements.
pub fn widen<T: Element>(mut a: MatMut<T>) {
    for j in 0..if T::COMPLEX { a.cols() } else { 0 } {
        let parts: &mut [T::Real] = a.rb_mut().col(j).cast().into_slice();
        for i in (0..parts.len() / 2).rev() {
            (parts[2 * i], parts[2 * i + 1]) = (parts[i], T::Real::ZERO);
        }
    }
}

pub fn copy_of<'a, R: Real>(x: &[R], room: &mut VectorMut<'a, R>) -> &'a mut [R] {
    let copy = room.split_off_front(x.len()).into_slice();
    copy.copy_from_slice(x);
    copy
}

/// No rows of `n` vectors.
pub fn no_vectors<'a, R: Real>(n: usize) -> MatMut<'a, R> {
    MatMut::within(VectorMut::from_slice(&mut []), 0, n)
}

fn ascending<R: Real>(x: &R, y: &R) -> Ordering {
    x.widen().total_cmp(&y.widen())
}

/// By selection, which moves each vector at most once to its place.
fn sort_with_vectors<R: Real + Element>(
    cx: Context,
    values: &mut [R],
    precedes: impl Fn(R, R) -> bool,
    vectors: &mut [MatMut<R>],
) {
    for i in 0..values.len() {
        let better =
            |best: (usize, R), next: (usize, R)| if precedes(next.1, best.1) { next } else { best };
        let (first, _) = values.iter().copied().enumerate().skip(i).fold((i, values[i]), better);
        values.swap(i, first);
        for side in vectors.iter_mut().filter(|side| first != i && side.rows() > 0) {
            cx.kernels().swap(two_columns(side.rb_mut(), i, first));
        }
    }
}

fn two_columns<R: Real>(a: MatMut<R>, i: usize, j: usize) -> Pair<R, Write> {
    let (x, y) = a.two_col_blocks(i..i + 1, j..j + 1);
    Pair::new(x.col(0), y.col(0))
}

/// The first block from `start` on in which no `e` is negligible beside its neighbours in `d`.
fn unreduced_block<R: Real>(d: &[R], e: &[R], start: usize) -> Range<usize> {
    let is_coupled = |&i: &usize| {
        e[i].abs() > R::of(0.5) * R::epsilon() * d[i].abs().sqrt() * d[i + 1].abs().sqrt()
    };
    start..start + 1 + (start..d.len() - 1).take_while(is_coupled).count()
}
