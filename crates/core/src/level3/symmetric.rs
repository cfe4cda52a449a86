//! Products with a symmetric or Hermitian operand.

use crate::context::{Buffer, Context};
use crate::engine::{self, Operand};
use crate::kernel::{Element, Update};
use crate::tuning::{NARROW_SYMM, WHOLE_SYMMETRIC, split};
use crate::view::{Mat, MatMut, Op, Region, Side, Symmetry, Uplo};

/// C = alpha A B + beta C, or with A on the right.
#[inline]
pub fn symm<T: Element>(
    cx: Context,
    update: Update<T>,
    side: Side,
    a: Mat<T>,
    (uplo, symmetry): (Uplo, Symmetry),
    b: Mat<T>,
    c: MatMut<T>,
) {
    let width = if side == Side::Left { c.cols() } else { c.rows() };
    if a.rows() > NARROW_SYMM.block && width <= NARROW_SYMM.width / T::PARTS {
        return by_halves(cx, update, side, a, (uplo, symmetry), b, c);
    }
    at_once(cx, update, side, a, (uplo, symmetry), b, c);
}

/// For a B so narrow that packing A would not be repaid. The rectangles off its diagonal are
/// ordinary operands, which the engine may read in place.
fn by_halves<T: Element>(
    cx: Context,
    update: Update<T>,
    side: Side,
    a: Mat<T>,
    (uplo, symmetry): (Uplo, Symmetry),
    b: Mat<T>,
    c: MatMut<T>,
) {
    let (at, is_right) = (split(a.rows()), side == Side::Right);
    let ([a11, a12, a21, a22], (b1, b2)) = (a.quadrants(at), b.t_if(is_right).split_at_row(at));
    let (c1, c2) = c.t_if(is_right).split_at_row(at);
    let mirror = Op { trans: true, conj: symmetry == Symmetry::Hermitian };
    let [a12, a21] = match uplo {
        Uplo::Lower => [Operand::new(a21, mirror), Operand::plain(a21)],
        Uplo::Upper => [Operand::plain(a12), Operand::new(a12, mirror)],
    };
    let halves =
        [(a11, b1, c1), (a22, b2, c2)].map(|(a, b, c)| (a, b.t_if(is_right), c.t_if(is_right)));
    let others = if is_right { [(a21, b2.t()), (a12, b1.t())] } else { [(a12, b2), (a21, b1)] };
    for ((diagonal, b, mut c), (link, other)) in halves.into_iter().zip(others) {
        symm(cx, update, side, diagonal, (uplo, symmetry), b, c.rb_mut());
        let [left, right] =
            if is_right { [Operand::plain(other), link] } else { [link, Operand::plain(other)] };
        engine::multiply(cx, Update { beta: T::one(), ..update }, left, right, c, Region::ALL);
    }
}

#[inline(never)]
fn at_once<T: Element>(
    cx: Context,
    update: Update<T>,
    side: Side,
    a: Mat<T>,
    (uplo, symmetry): (Uplo, Symmetry),
    b: Mat<T>,
    c: MatMut<T>,
) {
    let (n, mut buffer) = (a.rows(), Buffer::<WHOLE_SYMMETRIC>::new());
    let a = if n <= const { (WHOLE_SYMMETRIC / size_of::<T>()).isqrt() } && !update.alpha.is_zero()
    {
        let mut whole = MatMut::within(buffer.elements(), n, n);
        engine::fill_symmetric(a, (uplo, symmetry), whole.rb_mut());
        Operand::plain(whole.into_const())
    } else {
        Operand::mirrored(a, uplo, symmetry)
    };
    let b = Operand::plain(b);
    let (left, right) = if side == Side::Left { (a, b) } else { (b, a) };
    engine::multiply(cx, update, left, right, c, Region::ALL);
}
