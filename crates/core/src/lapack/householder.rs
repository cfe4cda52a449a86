//! Householder reflectors I - tau v v*, stored and signed as LAPACK's are: v starts with a one that
//! is not stored.
//!
//! Several at once take the form I - V T V* of R. Schreiber and C. Van Loan, *A storage-efficient
//! WY representation for products of Householder transformations*, 1989.

use crate::context::Context;
use crate::engine::{self, Operand};
use crate::kernel::{Element, Update};
use crate::scalar::Real;
use crate::tuning::REFLECTED_COLUMNS;
use crate::view::{Band, Diag, Mat, MatMut, Op, Pair, Region, Side, Triangular, Uplo};
use crate::view::{Vector, VectorMut, blocks};
use crate::{level1, level2, level3};
use num_traits::{Float, One, Zero};

/// The length of three numbers, without overflow or underflow on the way. They are not all zero.
fn length<R: Real>(parts: [R; 3]) -> R {
    let largest = parts.into_iter().fold(R::ZERO, |largest, part| largest.max(part.abs()));
    largest * parts.into_iter().fold(R::ZERO, |sum, x| sum + x.quotient(largest).powi(2)).sqrt()
}

/// Finds the reflector whose adjoint leaves only a real first element of x. Returns tau, and leaves
/// that element followed by the rest of v.
pub fn reflector<T: Element>(cx: Context, x: VectorMut<T>) -> T {
    let (mut head, mut tail) = x.split_at(1);
    let (mut alpha, rest) = (head.get(0), level1::nrm2(cx, tail.rb()));
    if rest.is_zero() && alpha.im().is_zero() {
        return T::zero();
    }
    let (mut norm, mut scale) = (length([alpha.re(), alpha.im(), rest]), T::Real::one());
    let least = T::Real::min_positive_value() / T::Real::epsilon();
    if norm < least {
        // Such a norm has lost digits, and its reciprocal may overflow.
        (scale, alpha) = (least, alpha.scaled(least.recip()));
        level1::scale_parts(cx, least.recip(), tail.rb_mut());
        norm = length([alpha.re(), alpha.im(), level1::nrm2(cx, tail.rb())]);
    }
    let beta = T::real(-norm.copysign(alpha.re()));
    level1::scal(cx, T::one().over(alpha - beta), tail);
    head.set(0, beta.scaled(scale));
    (beta - alpha).over(beta)
}

/// C = (I - tau v v*) C, given the stored part of v.
pub fn reflect<T: Element>(cx: Context, tau: T, v: Vector<T>, mut c: MatMut<T>) {
    for j in 0..if tau.is_zero() { 0 } else { c.cols() } {
        let (mut head, tail) = c.rb_mut().col(j).split_at(1);
        let along = tau * (head.get(0) + level1::dot(cx, v, true, tail.rb()));
        head.set(0, head.get(0) - along);
        level1::axpy(cx, -along, Pair::new(v, tail));
    }
}

/// I - V T V*, the product of several reflectors. It holds T and the top square of V. The rest of V
/// stays in the caller's matrix, and is passed to each method as `below`.
pub struct BlockReflector<'a, T> {
    t: MatMut<'a, T>,
    top: MatMut<'a, T>,
    room: VectorMut<'a, T>,
}

const UPPER: Triangular =
    Triangular { solve: false, uplo: Uplo::Upper, op: Op::NONE, diag: Diag::Stored };

fn product<T: Element>(
    cx: Context,
    update: Update<T>,
    (a, op): (Mat<T>, Op),
    b: Mat<T>,
    c: MatMut<T>,
) {
    engine::multiply(cx, update, Operand::new(a, op), Operand::plain(b), c, Region::ALL);
}

impl<'a, T: Element> BlockReflector<'a, T> {
    /// The elements of room that `width` reflectors need, to act on `cols` columns.
    pub fn room(width: usize, cols: usize) -> usize {
        width * (2 * width + cols.min(REFLECTED_COLUMNS))
    }

    /// The reflectors are below the diagonal of `v`.
    pub fn new(cx: Context, v: Mat<T>, tau: Vector<T>, room: VectorMut<'a, T>) -> Self {
        let width = tau.len();
        let (squares, room) = room.split_at(2 * width * width);
        let (mut t, mut top) = MatMut::within(squares, width, 2 * width).split_at_col(width);
        for j in 0..width {
            top.rb_mut().col(j).slice(0..j).fill(T::zero());
            top.set(j, j, T::one());
            (j + 1..width).for_each(|i| top.set(i, j, v.get(i, j)));
        }

        // Above its diagonal, T starts as V* V. Each column then needs only those before it.
        for (update, part) in [(Update::copy(), top.rb()), (Update::add(), v.split_at_row(width).1)]
        {
            let (left, right) = (Operand::new(part, Op::ADJOINT), Operand::plain(part));
            engine::multiply(cx, update, left, right, t.rb_mut(), Region::triangle(Uplo::Upper));
        }
        for j in 0..width {
            t.set(j, j, tau.get(j));
            let [done, column, ..] = t.rb_mut().quadrants(j);
            let (done, mut column) =
                (Band::full(done.rb(), Region::triangle(Uplo::Upper)), column.col(0));
            level1::scal(cx, -tau.get(j), column.rb_mut());
            level2::triangular(cx, done, UPPER, column);
        }
        Self { t, top, room }
    }

    /// C = op(I - V T V*) C
    pub fn apply(&mut self, cx: Context, op: Op, below: Mat<T>, mut c: MatMut<T>) {
        let (top, width) = (self.top.rb(), self.top.cols());
        for cols in blocks(0..c.cols(), REFLECTED_COLUMNS) {
            let mut w = MatMut::within(self.room.rb_mut(), width, cols.len());
            let (upper, lower) = c.rb_mut().col_block(cols).split_at_row(width);
            product(cx, Update::copy(), (below, Op::ADJOINT), lower.rb(), w.rb_mut());
            product(cx, Update::add(), (top, Op::ADJOINT), upper.rb(), w.rb_mut());
            let how = Triangular { op, ..UPPER };
            level3::triangular(cx, how, Side::Left, T::one(), self.t.rb(), w.rb_mut());
            product(cx, Update::subtract(), (top, Op::NONE), w.rb(), upper);
            product(cx, Update::subtract(), (below, Op::NONE), w.rb(), lower);
        }
    }

    /// Replaces the reflectors in `v` by the first columns of their product.
    pub fn expand(self, cx: Context, v: MatMut<T>) {
        let (Self { mut t, top, .. }, width) = (self, v.cols());
        (0..width).for_each(|j| t.rb_mut().col(j).slice(j + 1..width).fill(T::zero()));
        // They are I - V W, where W = T top* is upper triangular too.
        let how = Triangular { uplo: Uplo::Lower, op: Op::ADJOINT, diag: Diag::Unit, ..UPPER };
        level3::triangular(cx, how, Side::Right, -T::one(), top.rb(), t.rb_mut());
        let (mut upper, lower) = v.split_at_row(width);
        level3::triangular(cx, UPPER, Side::Right, T::one(), t.rb(), lower);
        product(cx, Update::copy(), (top.rb(), Op::NONE), t.rb(), upper.rb_mut());
        (0..width).for_each(|j| upper.set(j, j, upper.get(j, j) + T::one()));
    }
}
