//! Products that go directly to the tiles, since they are over before planning, packing or threads
//! could help. B is transposed, as everywhere in the engine.

use super::Operand;
use super::arithmetic::is_small;
use super::blocking::suits_column;
use super::orientation::is_better_transposed;
use crate::context::Buffer;
use crate::kernel::{Element, Geometry, Kernels, MacroKernel, Panels, Product, Update};
use crate::out_of_line;
use crate::tuning::{FEW_ELEMENTS, SHALLOW, SMALL_PRODUCT, SMALL_SIDE, STACK_PACK, small_product};
use crate::view::{MatMut, Region, Vector, VectorMut};

/// Whether a product that [`is_one_slice`](super::arithmetic::is_one_slice) has nothing to gain
/// from a plan.
#[inline(always)]
pub fn suits<T: Element>(geometry: &Geometry, [a, b]: [&Operand<T>; 2], region: Region) -> bool {
    let ((m, k), n) = (a.mat.shape(), b.mat.rows());
    if a.mat.rs() == 1 && geometry.is_one_tile((m, n)) {
        return true;
    }
    if m * n * k > SMALL_PRODUCT.max(small_product(geometry.lanes, T::PARTS))
        || suits_column(geometry, [a, b])
    {
        return false;
    }
    let is_shallow = a.mat.rs() != 1 && geometry.is_shallow((m, n), k);
    let needs_room = is_shallow && m * size_of::<T>() > STACK_PACK / SHALLOW;
    region != Region::ALL || !(needs_room || is_better_transposed(geometry, a, b))
}

/// For such a product.
#[inline(always)]
pub fn multiply<T: Element>(
    kernels: &Kernels<T>,
    update: Update<T>,
    a: Operand<T>,
    b: Operand<T>,
    c: MatMut<T>,
    region: Region,
) {
    if a.mat.rs() != 1 {
        return match region == Region::ALL {
            true => out_of_line(move || transposing_a(kernels, update, a, b, c, Region::ALL)),
            false => out_of_line(move || transposing_a(kernels, update, a, b, c, region)),
        };
    }
    in_place(kernels, update, a, b, c, region);
}

/// The columns of A are contiguous.
#[inline(always)]
fn in_place<T: Element>(
    kernels: &Kernels<T>,
    update: Update<T>,
    a: Operand<T>,
    b: Operand<T>,
    mut c: MatMut<T>,
    region: Region,
) {
    let in_place = product(update, Panels::in_place(a.mat), a.conj, b);
    if MacroKernel::new(kernels, in_place, c.rb_mut(), region).compute_tile() {
        return;
    }
    if kernels.geometry().is_shallow(c.shape(), a.mat.cols()) && region == Region::ALL {
        MacroKernel::new(kernels, in_place, c, region).compute_shallow();
    } else if !MacroKernel::new(kernels, in_place, c.rb_mut(), region).compute_across(false) {
        out_of_line(move || MacroKernel::new(kernels, in_place, c, region).compute());
    }
}

#[inline(always)]
fn product<'a, T: Element>(
    update: Update<T>,
    a: Panels<'a, T>,
    conj_a: bool,
    b: Operand<'a, T>,
) -> Product<'a, T> {
    Product { a, b: Panels::in_place(b.mat), conj: [conj_a, b.conj], update }
}

/// Gives A contiguous columns on the stack: a panel at a time, or all at once if a panel would be
/// too little work for its calls.
#[inline(always)]
fn transposing_a<T: Element>(
    kernels: &Kernels<T>,
    update: Update<T>,
    a: Operand<T>,
    b: Operand<T>,
    mut c: MatMut<T>,
    region: Region,
) {
    let mut buffer = Buffer::<STACK_PACK>::new();
    let (mut room, geometry, (m, k)) = (buffer.elements(), kernels.geometry(), a.mat.shape());
    let ld = (m + geometry.lanes - 1) & !(geometry.lanes - 1);
    if k <= 2 * SHALLOW && m > 2 * geometry.mr && ld * k <= room.len() {
        let mut copy = MatMut::strided_within(room, m, k, ld);
        kernels.copy(T::one(), a.mat, false, copy.rb_mut());
        let a = Operand { mat: copy.rb(), ..a };
        return out_of_line(move || in_place(kernels, update, a, b, c, region));
    }
    let (mut rows, fits) = (0..0, geometry.mr * k <= room.len());
    // A deep panel of the widest set is too large, and gives way to a lower block.
    let tallest = if fits { geometry.mr } else { room.len() / k / geometry.lanes * geometry.lanes };
    while rows.end < m {
        rows = rows.end..rows.end + geometry.height(m - rows.end, tallest);
        let (from, shape) = (a.mat.row_block(rows.clone()), (rows.len(), k));
        let panel = if fits {
            kernels.pack_a(from, room.rb_mut(), k);
            Panels::packed(room.rb(), shape, geometry.mr, k)
        } else {
            let mut copy = MatMut::strided_within(room.rb_mut(), shape.0, k, tallest);
            kernels.copy(T::one(), from, false, copy.rb_mut());
            Panels::in_place(copy.into_const())
        };
        let product = product(update, panel, a.conj, b);
        let c = c.rb_mut().row_block(rows.clone());
        let region = if region == Region::ALL { region } else { region.seen_from(rows.start, 0) };
        let block = MacroKernel::new(kernels, product, c, region);
        if !block.compute_tile() {
            block.compute();
        }
    }
}

/// y = alpha A x + beta y for a small A whose rows are contiguous, or any of a few elements. It
/// says whether it took the product.
#[inline(always)]
pub fn by_rows<T: Element>(
    kernels: &Kernels<T>,
    update: Update<T>,
    a: Operand<T>,
    x: Vector<T>,
    mut y: VectorMut<T>,
) -> bool {
    let (m, k) = a.mat.shape();
    let is_deep = k >= kernels.arithmetic().nominal.lanes;
    if k == 0 || update.alpha.is_zero() {
        return false;
    }
    if a.runs_along_k() && x.inc() == 1 && is_deep {
        if is_small(m, 1, k) {
            let x = Operand::plain(x.into_column().t());
            let product = product(update, Panels::in_place(a.mat), a.conj, x);
            kernels.dot_block(&product, y.into_column(), true);
        }
        return is_small(m, 1, k);
    }
    if a.mat.rs() == 1 {
        return false;
    }
    let mut done = 0;
    if m * k > FEW_ELEMENTS {
        if is_deep || m >= SMALL_SIDE || !a.runs_along_k() || y.inc() != 1 {
            return false;
        }
        done = kernels.short_rows(update, a.mat, x, y.rb_mut());
        if done == 0 {
            return false;
        }
    }
    kernels.few_rows(update, a.mat.row_block(done..m), a.conj, x, y.slice(done..m));
    true
}
