//! Products that are over before planning, packing or threads could help.
//!
//! Each function says whether it took the product. B is transposed, as everywhere in the engine.

use super::Operand;
use crate::context::Buffer;
use crate::kernel::{Element, Kernels, MacroKernel, Panels, Product, Update};
use crate::out_of_line;
use crate::tuning::{SMALL_DOTS, SMALL_PRODUCT, SMALL_SIDE, STACK_PACK};
use crate::view::{MatMut, Region, Vector, VectorMut};

#[inline(always)]
fn is_small(m: usize, n: usize, k: usize) -> bool {
    (m | n | k) < SMALL_SIDE && m * n * k <= SMALL_PRODUCT
}

#[inline(always)]
pub fn multiply<T: Element>(
    kernels: &Kernels<T>,
    update: Update<T>,
    a: Operand<T>,
    b: Operand<T>,
    c: MatMut<T>,
    region: Region,
) -> bool {
    let ((m, n), k) = (c.shape(), a.mat.cols());
    if !is_small(m, n, k) || c.rs() != 1 || a.mirror.or(b.mirror).is_some() {
        return false;
    }
    if a.mat.rs() == 1 {
        let product = product(update, Panels::in_place(a.mat), a.conj, b);
        MacroKernel::new(kernels, product, c, region).compute();
        return true;
    }
    let dots_pay = n < SMALL_DOTS.0 && k >= SMALL_DOTS.1;
    let fits = (m + kernels.geometry().mr) * k * size_of::<T>() <= STACK_PACK;
    if fits && !dots_pay {
        out_of_line(move || transposing_a(kernels, update, a, b, c, region));
    }
    fits && !dots_pay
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

/// Gives A contiguous columns, on the stack.
#[inline(always)]
fn transposing_a<T: Element>(
    kernels: &Kernels<T>,
    update: Update<T>,
    a: Operand<T>,
    b: Operand<T>,
    c: MatMut<T>,
    region: Region,
) {
    let mut buffer = Buffer::<STACK_PACK>::new();
    let mut room = buffer.elements();
    kernels.pack_a(a.mat, room.rb_mut());
    let panels = Panels::packed(room.rb(), a.mat.rows(), a.mat.cols(), kernels.geometry().mr);
    MacroKernel::new(kernels, product(update, panels, a.conj, b), c, region).compute();
}

/// y = alpha A x + beta y, if each element is the dot product of two contiguous vectors.
#[inline(always)]
pub fn dots<T: Element>(
    kernels: &Kernels<T>,
    update: Update<T>,
    a: Operand<T>,
    x: Vector<T>,
    y: VectorMut<T>,
) -> bool {
    let (m, k) = a.mat.shape();
    let are_dots = a.runs_along_k() && x.inc() == 1 && k >= kernels.geometry().lanes;
    let taken = are_dots && is_small(m, 1, k) && !update.alpha.is_zero();
    if taken {
        let x = Operand::plain(x.into_column().t());
        let product = product(update, Panels::in_place(a.mat), a.conj, x);
        kernels.dot_block(&product, y.into_column(), true);
    }
    taken
}
