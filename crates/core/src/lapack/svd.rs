//! The singular value decomposition A = U S V*, by way of a bidiagonal matrix.

use super::bidiagonal::with_reduced;
use super::qr::{copy_r, geqrf, orgqr};
use super::scaling::{moderate, restore};
use super::spectrum::{self, widen};
use super::workspace::Workspace;
use super::{Failure, clear, copy, product, set_identity};
use crate::context::Context;
use crate::kernel::{Element, Update};
use crate::level3;
use crate::tuning::SVD_ROWS;
use crate::view::{MatMut, Op, Region, VectorMut, blocks};

/// Where the singular vectors go.
pub enum SingularVectors<'a, T> {
    Nowhere,
    /// U and V*. The one for A's longer side has at least as many vectors as there are values.
    Apart(MatMut<'a, T>, MatMut<'a, T>),
    /// Those for A's longer side replace A. This is for the others: V* if A is square.
    Replacing(MatMut<'a, T>),
}

/// The singular values in descending order, and the vectors. A is destroyed.
pub fn gesdd<T: Element<Real: Element>>(
    cx: Context,
    mut a: MatMut<T>,
    values: VectorMut<T::Real>,
    vectors: SingularVectors<T>,
    mut workspace: Workspace<T>,
) -> Result<(), Failure> {
    if a.is_empty() {
        return Ok(());
    }
    let (factor, values) = (moderate(cx, a.rb_mut(), Region::ALL)?, values.into_slice());
    // The transpose of a wide matrix has the same decomposition, transposed.
    let wide = a.rows() < a.cols();
    let a = a.t_if(wide);
    match vectors {
        SingularVectors::Nowhere => {
            let spare = workspace.reals(2 * values.len());
            with_reduced(cx, tall(a), values, workspace, |_, [d, e], _| {
                spectrum::singular_values(cx, d, e, spare)
            })
        }
        SingularVectors::Apart(u, vt) if wide => apart(cx, a, values, vt.t(), u.t(), workspace),
        SingularVectors::Apart(u, vt) => apart(cx, a, values, u, vt, workspace),
        SingularVectors::Replacing(other) => replacing(cx, a, values, other.t_if(wide), workspace),
    }?;
    restore(values, factor);
    Ok(())
}

/// A, and LAPACK's threshold for making it triangular first, on which the vectors' signs depend.
fn tall<T: Copy>(a: MatMut<T>) -> (MatMut<T>, usize) {
    let rows = 11 * a.cols() / 6;
    (a, rows)
}

/// For an A that is not wide. U and V* may each have contiguous columns or contiguous rows.
fn apart<T: Element<Real: Element>>(
    cx: Context,
    a: MatMut<T>,
    values: &mut [T::Real],
    mut u: MatMut<T>,
    mut vt: MatMut<T>,
    workspace: Workspace<T>,
) -> Result<(), Failure> {
    let n = a.cols();
    with_reduced(cx, tall(a), values, workspace, |reduced, [d, e], mut workspace| {
        let ([square, beside, below, corner], v) = (u.rb_mut().quadrants(n), vt.rb_mut().t());
        // The solver needs contiguous columns, so it may have to leave a square transposed.
        let mut squares = [square, v].map(|square| {
            let by_rows = !square.is_column_major();
            (square.t_if(by_rows), by_rows)
        });
        let reals = squares.each_mut().map(|(square, _)| square.rb_mut().leading_reals());
        spectrum::singular_vectors(cx, d, e, reals, workspace.rest())?;
        for (mut square, by_rows) in squares {
            widen(square.rb_mut());
            if by_rows {
                level3::transpose_square(cx, T::one(), false, square);
            }
        }
        clear(cx, beside);
        clear(cx, below);
        set_identity(cx, corner);
        reduced.apply_q(cx, Op::NONE, u, workspace.work.rb_mut());
        // B's vectors are real, so this gives the conjugate of V.
        reduced.apply_p(cx, Op::CONJ, vt.t(), workspace.work);
        Ok(())
    })
}

/// U replaces A. With no room for a second such matrix, it is Q times the U of R.
fn replacing<T: Element<Real: Element>>(
    cx: Context,
    mut a: MatMut<T>,
    values: &mut [T::Real],
    vt: MatMut<T>,
    mut workspace: Workspace<T>,
) -> Result<(), Failure> {
    let (m, n) = a.shape();
    let mut r = MatMut::within(workspace.scalars(n * n), n, n);
    let [mut tau, u] = [n, n * n].map(|len| workspace.reals(len * T::PARTS).cast());
    let mut u = MatMut::within(u, n, n);
    workspace.rb_mut().with_columns(cx, a.rb_mut(), true, |mut a, mut rest| {
        geqrf(cx, a.rb_mut(), tau.rb_mut(), rest.work.rb_mut());
        copy_r(cx, a.rb(), r.rb_mut());
        orgqr(cx, a, tau.rb(), rest.work);
    });
    apart(cx, r.rb_mut(), values, u.rb_mut(), vt, workspace.rb_mut())?;
    workspace.with_matrix(cx, (m.min(n.max(SVD_ROWS)), n), |room, _| {
        let mut room = room.unwrap_or(r.rb_mut());
        for rows in blocks(0..m, room.rows()) {
            let mut saved = room.rb_mut().row_block(0..rows.len());
            copy(cx, a.rb().row_block(rows.clone()), saved.rb_mut());
            product(cx, Update::copy(), (saved.rb(), Op::NONE), u.rb(), a.rb_mut().row_block(rows));
        }
    });
    Ok(())
}
