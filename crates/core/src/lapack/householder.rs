//! Householder reflectors I - tau v v*, stored and signed as LAPACK's are: v starts with a one that
//! is not stored.
//!
//! Several at once take the form I - V T V* of R. Schreiber and C. Van Loan, *A storage-efficient
//! WY representation for products of Householder transformations*, 1989.

use super::workspace::with_room_if_any;
use super::{copy, product, vector_product};
use crate::context::Context;
use crate::engine::{self, Operand};
use crate::kernel::{Element, Reflector, Update};
use crate::level2::Window;
use crate::scalar::Real;
use crate::view::{Band, Diag, Mat, MatMut, Op, Pair, Region, Side, Triangular, Uplo};
use crate::view::{Vector, VectorMut, blocks};
use crate::{level1, level2, level3, out_of_line};
use num_traits::{Float, One, Zero};

/// Columns of a panel that are reflected one by one.
const QR_PANEL: usize = 8;
/// The bytes up to which a whole matrix is reflected that way.
pub const REFLECT_IN_CACHE: usize = 48 << 10;
/// A column of more bytes than this is reflected by level 2, whose threads can share it.
const REFLECT_COLUMN: usize = 256 << 10;
/// Columns that a block of reflectors acts on at once, which bounds its workspace.
const REFLECTED_COLUMNS: usize = 4096;

/// Reflectors to apply together to `cols` columns. More make the products faster, but T costlier.
const fn reflector_block(cols: usize) -> usize {
    match cols {
        ..250 => 24,
        250..2000 => 48,
        _ => 96,
    }
}

/// The length of three numbers, without overflow or underflow on the way. They are not all zero.
fn length<R: Real>(parts: [R; 3]) -> R {
    let largest = parts.into_iter().fold(R::ZERO, |largest, part| largest.max(part.abs()));
    largest * parts.into_iter().fold(R::ZERO, |sum, x| sum + x.quotient(largest).powi(2)).sqrt()
}

/// Finds the reflector whose adjoint leaves only a real first element of x. Returns tau, and leaves
/// that element followed by the rest of v.
#[inline(always)]
pub fn reflector<T: Element>(cx: Context, x: VectorMut<T>) -> T {
    let (head, tail) = x.split_at(1);
    reflector_of_parts(cx, head, tail)
}

/// The same for a vector whose first element lies apart.
#[inline(never)]
pub fn reflector_of_parts<T: Element>(
    cx: Context,
    mut head: VectorMut<T>,
    mut tail: VectorMut<T>,
) -> T {
    let (mut alpha, mut scale) = (head.get(0), T::Real::one());
    let is_moderate = |_: &T::Real| alpha.abs1() < level1::SquareLimits::new().cap;
    let norm = match level1::plain_squares(cx, tail.rb()).ok().filter(is_moderate) {
        Some(squares) => (alpha.re().powi(2) + alpha.im().powi(2) + squares).sqrt(),
        None => {
            let rest = if tail.is_empty() { T::Real::ZERO } else { level1::nrm2(cx, tail.rb()) };
            if rest.is_zero() && alpha.im().is_zero() {
                return T::zero();
            }
            let least = T::Real::min_positive_value() / T::Real::epsilon();
            match length([alpha.re(), alpha.im(), rest]) {
                // Such a norm has lost digits, and its reciprocal may overflow.
                norm if norm < least => {
                    (scale, alpha) = (least, alpha.scaled(least.recip()));
                    level1::scale_parts(cx, least.recip(), tail.rb_mut());
                    length([alpha.re(), alpha.im(), level1::nrm2(cx, tail.rb())])
                }
                norm => norm,
            }
        }
    };
    let beta = T::real(-norm.copysign(alpha.re()));
    level1::scal(cx, T::one().over(alpha - beta), tail);
    head.set(0, beta.scaled(scale));
    (beta - alpha).over(beta)
}

/// C = op(I - tau v v*) C, given the stored part of v. C's rows or its columns are contiguous.
#[inline]
pub fn reflect<T: Element>(cx: Context, op: Op, tau: T, tail: Vector<T>, c: MatMut<T>) {
    let h = Reflector { tau: tau.conj_if(op.conj), tail, conj: T::COMPLEX && op.conj != op.trans };
    if tau.is_zero() || c.is_empty() {
        return;
    }
    if c.rs() != 1 || (tail.inc() == 1 && tail.len() * size_of::<T>() <= REFLECT_COLUMN) {
        cx.kernels().reflect(h, c);
    } else {
        out_of_line(move || reflect_awkward_columns(cx, h, c));
    }
}

/// For columns that are long enough to share among threads, or that meet a strided v.
fn reflect_awkward_columns<T: Element>(cx: Context, h: Reflector<T>, mut c: MatMut<T>) {
    let (kernels, mut window) = (cx.kernels(), Window::new());
    if h.tail.inc() != 1 && h.tail.len() <= Window::most::<T>(&[h.tail.inc()]) {
        return kernels.reflect(Reflector { tail: window.read(kernels, h.tail), ..h }, c);
    }
    for cols in blocks(0..c.cols(), QR_PANEL) {
        let (head, below) = c.rb_mut().col_block(cols.clone()).split_at_row(1);
        let (mut head, mut along) = (head.row(0), [T::zero(); QR_PANEL]);
        let mut along = VectorMut::from_slice(&mut along[..cols.len()]);
        // With conj(v) there is no conjugation here, and with v that of the whole sum.
        let op = Op { trans: true, conj: !h.conj };
        vector_product(cx, Update::copy(), (below.rb(), op), h.tail, along.rb_mut());
        for j in 0..cols.len() {
            along.set(j, h.tau * (head.get(j) + along.get(j).conj_if(op.conj)));
            head.set(j, head.get(j) - along.get(j));
        }
        let term = (-T::one(), h.tail, along.rb());
        level2::rank_update(cx, Band::full(below, Region::ALL), [term], [h.conj, false]);
    }
}

/// Q, the product of the reflectors below the diagonal of `v`. There is one for each of `tau`.
#[derive(Clone, Copy)]
pub struct Reflectors<'a, T> {
    pub v: Mat<'a, T>,
    pub tau: Vector<'a, T>,
}

impl<T: Element> Reflectors<'_, T> {
    /// How many of `count` reflectors to apply together to a matrix of this shape.
    pub(super) fn width((m, n): (usize, usize), count: usize) -> usize {
        let in_cache = m.saturating_mul(n * size_of::<T>()) <= REFLECT_IN_CACHE;
        if n <= QR_PANEL || in_cache { 1 } else { count.min(reflector_block(n)) }
    }

    /// The elements of workspace that `apply` can use for that.
    pub fn workspace(shape: (usize, usize), count: usize) -> usize {
        match Self::width(shape, count) {
            0 | 1 => 0,
            width => BlockReflector::<T>::room(width, shape.1),
        }
    }

    /// C = op(Q) C
    pub fn apply(self, cx: Context, op: Op, mut c: MatMut<T>, spare: VectorMut<T>) {
        let (Self { v, tau }, count, m) = (self, self.tau.len(), c.rows());
        let in_order = |iteration: usize, iterations: usize| {
            if op.trans { iteration } else { iterations - 1 - iteration }
        };
        let width = Self::width(c.shape(), count);
        with_room_if_any(cx, Self::workspace(c.shape(), count), spare, |room, _| {
            let Some(mut room) = room.filter(|_| width > 1) else {
                for j in (0..count).map(|iteration| in_order(iteration, count)) {
                    reflect(
                        cx,
                        op,
                        tau.get(j),
                        v.col(j).slice(j + 1..m),
                        c.rb_mut().row_block(j..m),
                    );
                }
                return;
            };
            let iterations = count.div_ceil(width);
            for start in (0..iterations).map(|iteration| in_order(iteration, iterations) * width) {
                let cols = start..count.min(start + width);
                let (panel, tau) = (v.block(start..m, cols.clone()), tau.slice(cols));
                let mut block = BlockReflector::new(cx, panel, tau, room.rb_mut());
                block.apply(cx, op, panel, c.rb_mut().row_block(start..m));
            }
        });
    }
}

/// Appends a reflector to the product I - U V* of those before it, in which U stands for V T. `x`
/// holds the reflector's head and stored part, and belongs in the last rows of the last columns.
pub fn append<T: Element>(
    cx: Context,
    [v, u]: [MatMut<T>; 2],
    (x, tau): (Vector<T>, T),
    dots: &mut [T],
) {
    let (j, first) = (dots.len(), v.rows() - x.len());
    let [(v, new_v), (u, new_u)] = [v, u].map(|side| side.split_at_col(j));
    let (mut new_v, mut new_u, mut dots) =
        (new_v.col(0), new_u.col(0), VectorMut::from_slice(dots));
    let (mut above, mut own) = new_v.rb_mut().split_at(first);
    above.fill(T::zero());
    cx.kernels().copy_vector(false, Pair::new(x, own.rb_mut()));
    own.set(0, T::one());
    let below = (v.rb().split_at_row(first).1, Op::ADJOINT);
    vector_product(cx, Update::copy(), below, own.rb(), dots.rb_mut());
    cx.kernels().copy_vector(false, Pair::new(new_v.rb(), new_u.rb_mut()));
    vector_product(cx, Update { alpha: -tau, beta: tau }, (u.rb(), Op::NONE), dots.rb(), new_u);
}

/// I - V T V*, the product of several reflectors. It holds T and the top square of V. The rest of V
/// stays in the caller's panel.
pub struct BlockReflector<'a, T> {
    t: MatMut<'a, T>,
    top: MatMut<'a, T>,
    room: VectorMut<'a, T>,
}

const UPPER: Triangular =
    Triangular { solve: false, uplo: Uplo::Upper, op: Op::NONE, diag: Diag::Stored };

impl<'a, T: Element> BlockReflector<'a, T> {
    /// The elements of room that `width` reflectors need, to act on `cols` columns.
    pub fn room(width: usize, cols: usize) -> usize {
        width * (2 * width + cols.min(REFLECTED_COLUMNS))
    }

    /// The reflectors are below the diagonal of `v`.
    #[inline(never)]
    pub fn new(cx: Context, v: Mat<T>, tau: Vector<T>, room: VectorMut<'a, T>) -> Self {
        let width = tau.len();
        let (squares, room) = room.split_at(2 * width * width);
        let (mut t, mut top) = MatMut::within(squares, width, 2 * width).split_at_col(width);
        let (square, below) = v.split_at_row(width);
        for j in 0..width {
            let (mut head, tail) = top.rb_mut().col(j).split_at(j + 1);
            head.fill(T::zero());
            head.set(j, T::one());
            cx.kernels().copy_vector(false, Pair::new(square.col(j).slice(j + 1..width), tail));
        }

        // Above its diagonal, T starts as V* V. Each column then needs only those before it.
        for (update, part) in [(Update::copy(), top.rb()), (Update::add(), below)] {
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

    /// C = op(I - V T V*) C, where `v` is the panel that it was made from.
    #[inline(never)]
    pub fn apply(&mut self, cx: Context, op: Op, v: Mat<T>, mut c: MatMut<T>) {
        let (top, width) = (self.top.rb(), self.top.cols());
        let (below, conj) = (v.split_at_row(width).1, op.conj != op.trans);
        let (inward, outward) = (Op { trans: true, conj: !conj }, Op { trans: false, conj });
        for cols in blocks(0..c.cols(), REFLECTED_COLUMNS) {
            // W runs the same way as C.
            let mut w = match c.is_column_major() {
                true => MatMut::within(self.room.rb_mut(), width, cols.len()),
                false => MatMut::within(self.room.rb_mut(), cols.len(), width).t(),
            };
            let (upper, lower) = c.rb_mut().col_block(cols).split_at_row(width);
            product(cx, Update::copy(), (below, inward), lower.rb(), w.rb_mut());
            product(cx, Update::add(), (top, inward), upper.rb(), w.rb_mut());
            let how = Triangular { op, ..UPPER };
            level3::triangular(cx, how, Side::Left, T::one(), self.t.rb(), w.rb_mut());
            product(cx, Update::subtract(), (top, outward), w.rb(), upper);
            product(cx, Update::subtract(), (below, outward), w.rb(), lower);
        }
    }

    /// Writes out the U = V T and the V for which it is I - U V*, from the panel that it was made
    /// from.
    pub fn write_factors(&self, cx: Context, panel: Mat<T>, [mut u, mut v]: [MatMut<T>; 2]) {
        let (top, below) = v.rb_mut().split_at_row(panel.cols());
        copy(cx, self.top.rb(), top);
        copy(cx, panel.split_at_row(panel.cols()).1, below);
        copy(cx, v.rb(), u.rb_mut());
        level3::triangular(cx, UPPER, Side::Right, T::one(), self.t.rb(), u);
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
