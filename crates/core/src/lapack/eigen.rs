//! Eigenvalues and eigenvectors of a Hermitian matrix, by way of a tridiagonal one.

use super::scaling::{moderate, restore};
use super::spectrum::{self, Selection, widen};
use super::workspace::Workspace;
use super::{Failure, set_identity, tridiagonal};
use crate::context::Context;
use crate::kernel::Element;
use crate::view::{Mat, MatMut, Op, Pair, Region, Uplo, Vector, VectorMut};
use core::ops::Range;
use num_traits::{One, Zero};

/// One triangle of a matrix, which is destroyed, and where its eigenvalues go in ascending order.
pub struct Eigenproblem<'a, T: Element> {
    pub a: MatMut<'a, T>,
    pub uplo: Uplo,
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

/// Makes an upper triangle a lower one, or back again, by reversing the rows and the columns.
/// Unlike transposing, that keeps LAPACK's order of elimination, on which a graded matrix's small
/// eigenvalues depend.
fn turn<T: Element>(mut a: MatMut<T>) {
    let n = a.rows();
    for j in 0..n.div_ceil(2) {
        if 2 * j + 1 == n {
            a.rb_mut().col(j).into_slice().reverse();
        } else {
            let (early, late) = a.rb_mut().two_col_blocks(j..j + 1, n - 1 - j..n - j);
            let (early, late) = (early.col(0).into_slice(), late.col(0).into_slice());
            early.iter_mut().zip(late.iter_mut().rev()).for_each(|(x, y)| core::mem::swap(x, y));
        }
    }
}

/// Reduces the lower triangle, and gives the factor by which it was scaled first.
fn reduce<T: Element>(
    cx: Context,
    mut a: MatMut<T>,
    tau: VectorMut<T>,
    [d, e]: [&mut [T::Real]; 2],
    spare: VectorMut<T>,
) -> Result<T::Real, Failure> {
    let n = a.rows();
    (0..n).for_each(|j| a.set(j, j, T::real(a.get(j, j).re())));
    let factor = moderate(cx, a.rb_mut(), Region::triangle(Uplo::Lower))?;
    tridiagonal::reduce(cx, a.rb_mut(), tau, spare);
    (0..n).for_each(|j| d[j] = a.get(j, j).re());
    (1..n).for_each(|j| e[j - 1] = a.get(j, j - 1).re());
    Ok(factor)
}

/// Turns the tridiagonal matrix's vectors, which lie in Z as reals, into those of the original.
fn transform_back<T: Element>(
    cx: Context,
    (reduced, tau): (Mat<T>, Vector<T>),
    uplo: Uplo,
    mut z: MatMut<T>,
    spare: VectorMut<T>,
) {
    widen(z.rb_mut());
    tridiagonal::reflectors(reduced, tau).apply(cx, Op::NONE, z.rb_mut().split_at_row(1).1, spare);
    if uplo == Uplo::Upper {
        (0..z.cols()).for_each(|j| z.rb_mut().col(j).into_slice().reverse());
    }
}

/// Runs `work` with the triangle as a lower one. With `restore`, the other triangle is put back.
fn as_lower<T: Element, R>(
    mut a: MatMut<T>,
    uplo: Uplo,
    restore: bool,
    work: impl FnOnce(MatMut<T>) -> R,
) -> R {
    if uplo == Uplo::Upper {
        turn(a.rb_mut());
    }
    let result = work(a.rb_mut());
    if uplo == Uplo::Upper && restore {
        turn(a);
    }
    result
}

/// All the eigenvalues and, if asked, the eigenvectors in place of A.
pub fn syevd<T: Element<Real: Element>>(
    cx: Context,
    Eigenproblem { a, uplo, values }: Eigenproblem<T>,
    with_vectors: bool,
    mut workspace: Workspace<T>,
) -> Result<(), Failure> {
    let (n, d) = (a.rows(), values.into_slice());
    if n <= 1 {
        d.iter_mut().for_each(|d| *d = a.get(0, 0).re());
        with_vectors.then(|| set_identity(cx, a));
        return Ok(());
    }
    let (mut tau, e) = (workspace.scalars(n - 1), workspace.reals(n - 1).into_slice());
    as_lower(a, uplo, !with_vectors, |mut a| {
        let factor = reduce(cx, a.rb_mut(), tau.rb_mut(), [d, e], workspace.work.rb_mut())?;
        if with_vectors {
            // The reflectors make way for the vectors, and touch only half of their new home.
            let mut reduced = MatMut::within(workspace.scalars(n * n), n, n);
            for j in 0..n {
                let (from, to) = (a.rb().col(j), reduced.rb_mut().col(j));
                cx.kernels().copy_vector(false, Pair::new(from.slice(j..n), to.slice(j..n)));
            }
            spectrum::eigenvectors(cx, d, e, a.rb_mut().leading_reals(), workspace.rest())?;
            transform_back(cx, (reduced.rb(), tau.rb()), uplo, a, workspace.work);
        } else {
            spectrum::eigenvalues(cx, d, e)?;
        }
        restore(d, factor);
        Ok(())
    })
}

/// Some of the eigenvalues, to within `tolerance` or else to working accuracy, and their number.
/// Given that number, `vectors` may offer a matrix for their eigenvectors.
pub fn syevr<'z, T: Element<Real: Element>>(
    cx: Context,
    Eigenproblem { a, uplo, values }: Eigenproblem<T>,
    (wanted, tolerance): (Wanted<T::Real>, T::Real),
    vectors: impl FnOnce(usize) -> Option<MatMut<'z, T>>,
    mut workspace: Workspace<T>,
) -> Result<usize, Failure> {
    let (n, values) = (a.rows(), values.into_slice());
    if n <= 1 {
        let count = match wanted {
            Wanted::Between(low, high) if n == 1 => {
                usize::from(low < a.get(0, 0).re() && a.get(0, 0).re() <= high)
            }
            _ => n,
        };
        values[..count].iter_mut().for_each(|value| *value = a.get(0, 0).re());
        vectors(count).into_iter().for_each(|z| set_identity(cx, z));
        return Ok(count);
    }
    let mut tau = workspace.scalars(n - 1);
    let [d, e] = [n, n - 1].map(|len| workspace.reals(len).into_slice());
    as_lower(a, uplo, true, |mut a| {
        let factor = reduce(cx, a.rb_mut(), tau.rb_mut(), [d, e], workspace.work.rb_mut())?;
        let factor = if factor.is_zero() { T::Real::one() } else { factor };
        let selection = Selection::new(cx, d, e, factor, wanted, tolerance);
        let values = &mut values[..selection.len()];
        let mut z = vectors(values.len());
        let reals = z.as_mut().map(|z| z.rb_mut().leading_reals());
        selection.solve(cx, values, reals, workspace.rest())?;
        if let Some(z) = z {
            transform_back(cx, (a.rb(), tau.rb()), uplo, z, workspace.work);
        }
        restore(values, factor);
        Ok(values.len())
    })
}
