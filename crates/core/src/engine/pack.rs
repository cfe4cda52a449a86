//! Packing a block of an operand. Symmetry is resolved here, so tiles never see it.

use super::Operand;
use crate::kernel::{Element, Kernels, Panels};
use crate::view::{Mat, MatMut, Symmetry, Uplo, VectorMut, blocks};
use core::ops::Range;

/// Which of the tile's two operands a panel is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    A,
    B,
}

impl Role {
    #[inline(always)]
    fn width<T: Element>(self, kernels: &Kernels<T>) -> usize {
        if self == Self::A { kernels.geometry().mr } else { kernels.geometry().nr }
    }

    #[inline(always)]
    fn pack<T: Element>(self, kernels: &Kernels<T>, from: Mat<T>, to: VectorMut<T>) {
        if self == Self::A { kernels.pack_a(from, to) } else { kernels.pack_b(from, to) }
    }
}

/// A block as the tiles will read it: packed into `room`, or without that, in place.
#[inline(always)]
pub fn panels<'a, T: Element>(
    kernels: &Kernels<T>,
    role: Role,
    operand: &Operand<'a, T>,
    (rows, depth): (Range<usize>, Range<usize>),
    room: Option<VectorMut<'a, T>>,
) -> Panels<'a, T> {
    let block = operand.mat.block(rows.clone(), depth.clone());
    let Some(mut room) = room else { return Panels::in_place(block) };
    match operand.mirror {
        Some(mirror) => mirrored(kernels, role, operand.mat, mirror, (rows, depth), room.rb_mut()),
        None => role.pack(kernels, block, room.rb_mut()),
    }
    Panels::packed(room.into_const(), block.rows(), block.cols(), role.width(kernels))
}

/// Packs a block of a matrix of which one triangle is stored.
fn mirrored<T: Element>(
    kernels: &Kernels<T>,
    role: Role,
    mat: Mat<T>,
    (uplo, symmetry): (Uplo, Symmetry),
    (rows, depth): (Range<usize>, Range<usize>),
    mut room: VectorMut<T>,
) {
    let hermitian = T::COMPLEX && symmetry == Symmetry::Hermitian;
    // Where to find what lies left of the diagonal and right of it, and whether conjugated.
    let (stored, mirrored) = ((mat, false), (mat.t(), hermitian));
    let (left, right) = if uplo == Uplo::Lower { (stored, mirrored) } else { (mirrored, stored) };
    // A block off the diagonal is an ordinary one, or the transpose of one.
    for ((source, conj), whole) in
        [(left, depth.end <= rows.start), (right, depth.start >= rows.end)]
    {
        if whole && !conj {
            return role.pack(kernels, source.block(rows, depth), room);
        }
    }
    let width = role.width(kernels);
    for here in blocks(rows.clone(), width) {
        let storage = room.rb_mut().split_at((here.start - rows.start) * depth.len()).1;
        let mut panel = MatMut::within(storage, width, depth.len()).row_block(0..here.len());
        let clamp = |l: usize| l.clamp(depth.start, depth.end);
        let square = clamp(here.start)..clamp(here.end);
        for ((source, conj), cols) in
            [(left, depth.start..square.start), (right, square.end..depth.end)]
        {
            let to = panel.rb_mut().col_block(cols.start - depth.start..cols.end - depth.start);
            kernels.copy(T::one(), source.block(here.clone(), cols), conj, to);
        }
        for l in square {
            for i in here.clone() {
                let (source, conj) = if i > l { left } else { right };
                let entry = source.get(i, l).conj_if(conj);
                let entry = if hermitian && i == l { T::real(entry.re()) } else { entry };
                panel.set(i - here.start, l - depth.start, entry);
            }
        }
    }
}
