//! Eigenvalues and eigenvectors of a Hermitian matrix, by way of a tridiagonal one.

use super::qr::orgqr_shifted;
use super::scaling::{moderate, restore};
use super::spectrum::{self, Selection, no_vectors, widen};
use super::workspace::{Lengths, Workspace};
use super::{Failure, set_identity, swap_columns, tridiagonal, two_stage};
use crate::context::Context;
use crate::kernel::Element;
use crate::scalar::Real;
use crate::view::{Mat, MatMut, Op, Pair, Region, Uplo, Vector, VectorMut};
use core::ops::Range;
use num_traits::{Float, One, Zero};

/// Up to this order, LAPACK's `?syevd` uses the QR iteration, as we do.
const FAMILIAR_SIGNS: usize = 25;

/// A matrix's lower triangle, which is destroyed, and where its eigenvalues go in ascending order.
/// Nothing else of `a` is touched.
pub struct Eigenproblem<'a, T: Element> {
    pub a: MatMut<'a, T>,
    /// Whether `a` has the rows and the columns in reverse order, which makes an upper triangle a
    /// lower one. Unlike transposing, that keeps LAPACK's order of elimination, on which a graded
    /// matrix's small eigenvalues depend.
    pub is_reversed: bool,
    pub values: VectorMut<'a, T::Real>,
}

/// Which eigenvalues to find.
#[derive(Clone)]
pub enum Wanted<R> {
    /// Those above the first number and not above the second.
    Between(R, R),
    /// Those with these places in ascending order.
    Places(Range<usize>),
}

impl<R: Real> Wanted<R> {
    /// Takes the values that were found back to the size of the original matrix's.
    pub(super) fn restore(&self, values: &mut [R], factor: R) {
        restore(values, factor);
        if let Self::Between(low, _) = *self {
            // A value that underflowed on its way back may have fallen on the open end.
            let least = R::of_ordinal(low.ordinal() + 1);
            values.iter_mut().filter(|value| **value <= low).for_each(|value| *value = least);
        }
    }
}

/// Reduces the lower triangle, and gives the factor by which it was scaled first. Only
/// `for_vectors` are A and `tau` sure to be left with the reflectors.
fn reduce<T: Element>(
    cx: Context,
    (mut a, tau): (MatMut<T>, VectorMut<T>),
    for_vectors: bool,
    [d, e]: [&mut [T::Real]; 2],
    mut spare: VectorMut<T>,
) -> Result<T::Real, Failure> {
    let n = a.rows();
    (0..n).for_each(|j| a.set(j, j, T::real(a.get(j, j).re())));
    let factor = moderate(cx, a.rb_mut(), Region::triangle(Uplo::Lower))?;
    if for_vectors || !two_stage::reduce(cx, a.rb_mut(), [d, e], spare.rb_mut()) {
        tridiagonal::reduce(cx, a.rb_mut(), tau, spare);
        (0..n).for_each(|j| d[j] = a.get(j, j).re());
        (1..n).for_each(|j| e[j - 1] = a.get(j, j - 1).re());
    }
    Ok(factor)
}

fn reverse_rows<T: Element>(mut z: MatMut<T>) {
    (0..z.cols()).for_each(|j| z.rb_mut().col(j).into_slice().reverse());
}

/// Turns the tridiagonal matrix's vectors, which lie in Z as reals, into those of the original.
fn transform_back<T: Element>(
    cx: Context,
    (reduced, tau): (Mat<T>, Vector<T>),
    is_reversed: bool,
    mut z: MatMut<T>,
    spare: VectorMut<T>,
) {
    widen(z.rb_mut());
    tridiagonal::reflectors(reduced, tau).apply(cx, Op::NONE, z.rb_mut().split_at_row(1).1, spare);
    if is_reversed {
        reverse_rows(z);
    }
}

pub fn syev_lengths<T: Element>(n: usize) -> Lengths {
    let less = |len: usize, by: usize| len.saturating_sub(by);
    Lengths::of::<T>([less(3 * n, 1), 0], [less(2 * n, 1), less(3 * n, 2), 0])
}

pub fn syevd_lengths<T: Element>(n: usize, with_vectors: bool) -> Lengths {
    let (squares, iwork) = (2 * n * n, 3 + 5 * n);
    match with_vectors {
        _ if n <= 1 => Lengths::of::<T>([1; 2], [1; 3]),
        true => Lengths::of::<T>(
            [1 + 6 * n + squares, iwork],
            [2 * n + n * n, 1 + 5 * n + squares, iwork],
        ),
        false => Lengths::of::<T>([2 * n + 1, 1], [n + 1, n, 1]),
    }
}

/// All the eigenvalues, for `?syev` too. `vectors` may offer A's whole array for the eigenvectors,
/// and is asked once A has been used for the last time.
pub fn syevd<'z, T: Element<Real: Element>>(
    cx: Context,
    Eigenproblem { mut a, is_reversed, values }: Eigenproblem<T>,
    vectors: Option<impl FnOnce() -> MatMut<'z, T>>,
    mut workspace: Workspace<T>,
) -> Result<(), Failure> {
    let (n, d) = (a.rows(), values.into_slice());
    if n <= 1 {
        d.iter_mut().for_each(|d| *d = a.get(0, 0).re());
        vectors.into_iter().for_each(|vectors| set_identity(cx, vectors()));
        return Ok(());
    }
    let (mut tau, e) = (workspace.scalars(n - 1), workspace.reals(n - 1).into_slice());
    let factor =
        reduce(cx, (a.rb_mut(), tau.rb_mut()), vectors.is_some(), [d, e], workspace.work.rb_mut())?;
    if let Some(vectors) = vectors {
        // The vectors have LAPACK's signs only if the iteration sees its tridiagonal matrix.
        let turns_back = is_reversed && n <= FAMILIAR_SIGNS;
        if turns_back {
            d.reverse();
            e.reverse();
        }
        workspace.with_matrix(cx, (n, n), |room, mut workspace| {
            let Some(mut reduced) = room else {
                return vectors_in_place(
                    cx,
                    (vectors(), tau.rb()),
                    [is_reversed, turns_back],
                    [d, e],
                    workspace,
                );
            };
            // The reflectors make way for the vectors, and touch only half of their new home.
            for j in 0..n {
                let (from, to) = (a.rb().col(j), reduced.rb_mut().col(j));
                cx.kernels().copy_vector(false, Pair::new(from.slice(j..n), to.slice(j..n)));
            }
            let mut z = vectors();
            let mut reals = z.rb_mut().leading_reals();
            spectrum::eigenvectors(cx, d, e, reals.rb_mut(), workspace.rest())?;
            if turns_back {
                reverse_rows(reals);
            }
            transform_back(cx, (reduced.rb(), tau.rb()), is_reversed, z, workspace.work);
            Ok(())
        })?;
    } else {
        spectrum::eigenvalues(cx, d, e)?;
    }
    restore(d, factor);
    Ok(())
}

/// Without room, the reflectors in A's array become Q, and the QR iteration rotates that.
#[cold]
fn vectors_in_place<T: Element<Real: Element>>(
    cx: Context,
    (mut z, tau): (MatMut<T>, Vector<T>),
    [is_reversed, turns_back]: [bool; 2],
    diagonals: [&mut [T::Real]; 2],
    mut workspace: Workspace<T>,
) -> Result<(), Failure> {
    let n = z.rows();
    let reverse_columns =
        |z: &mut MatMut<T>| (0..n / 2).for_each(|j| swap_columns(cx, z.rb_mut(), j, n - 1 - j));
    if is_reversed {
        // Column j of the triangle lies at the top of the array's column n - 1 - j.
        (0..n).for_each(|j| z.rb_mut().col(j).into_slice().rotate_left(j + 1));
        reverse_columns(&mut z);
    }
    orgqr_shifted(cx, z.rb_mut(), tau, workspace.work.rb_mut());
    if is_reversed {
        reverse_rows(z.rb_mut());
    }
    if turns_back {
        reverse_columns(&mut z);
    }
    spectrum::for_each_part::<T>(diagonals, workspace.rest().0, |d, e, part| {
        spectrum::times_eigenvectors(cx, d, e, z.rb_mut().part(part))
    })
}

pub fn syevx_lengths<T: Element>(n: usize) -> Lengths {
    let work = |len: usize| if n <= 1 { 1 } else { len };
    Lengths::of::<T>([work(8 * n), 5 * n], [work(2 * n), 7 * n, 5 * n])
}

pub fn syevr_lengths<T: Element>(n: usize) -> Lengths {
    Lengths::of::<T>([26 * n, 10 * n], [2 * n, 24 * n, 10 * n])
}

/// Some of the eigenvalues, and their number, for `?syevx` too. Given that number, `vectors`
/// offers a matrix for their eigenvectors.
pub fn syevr<'z, T: Element<Real: Element>>(
    cx: Context,
    Eigenproblem { mut a, is_reversed, values }: Eigenproblem<T>,
    wanted: Wanted<T::Real>,
    vectors: Option<impl FnOnce(usize) -> MatMut<'z, T>>,
    mut workspace: Workspace<T>,
) -> Result<usize, Failure> {
    let (n, values) = (a.rows(), values.into_slice());
    if n <= 1 {
        let count = match (wanted, (n == 1).then(|| a.get(0, 0).re())) {
            (Wanted::Between(..), Some(only)) if only.is_nan() => return Err(Failure::Nan),
            (Wanted::Between(low, high), Some(only)) => usize::from(low < only && only <= high),
            _ => n,
        };
        values[..count].iter_mut().for_each(|value| *value = a.get(0, 0).re());
        vectors.into_iter().for_each(|vectors| set_identity(cx, vectors(count)));
        return Ok(count);
    }
    let mut tau = workspace.scalars(n - 1);
    let [d, e] = [n, n - 1].map(|len| workspace.reals(len).into_slice());
    let factor =
        reduce(cx, (a.rb_mut(), tau.rb_mut()), vectors.is_some(), [d, e], workspace.work.rb_mut())?;
    let factor = if factor.is_zero() { T::Real::one() } else { factor };
    let selection = Selection::new(cx, d, e, factor, wanted.clone());
    let values = &mut values[..selection.len()];
    let mut z = vectors.map(|vectors| vectors(values.len()));
    let reals = z.as_mut().map_or(no_vectors(values.len()), |z| z.rb_mut().leading_reals());
    selection.solve(cx, values, reals, workspace.rest())?;
    if let Some(z) = z {
        transform_back(cx, (a.rb(), tau.rb()), is_reversed, z, workspace.work);
    }
    wanted.restore(values, factor);
    Ok(values.len())
}
