//! A factor of a product, and packing it. Symmetry is resolved here, so tiles never see it.

use crate::kernel::tuning::ALIASING_STRIDE;
use crate::kernel::{Element, Kernels, Panels};
use crate::view::{Mat, MatMut, Op, Symmetry, Uplo, VectorMut, blocks};
use core::ops::Range;

#[derive(Clone, Copy)]
pub struct Operand<'a, T> {
    pub(super) mat: Mat<'a, T>,
    pub(super) conj: bool,
    /// The triangle that is stored, if only one is.
    pub(super) mirror: Option<(Uplo, Symmetry)>,
}

/// Which of the tile's two operands a panel is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    A,
    B,
}

impl<'a, T: Element> Operand<'a, T> {
    #[inline(always)]
    pub fn new(mat: Mat<'a, T>, op: Op) -> Self {
        Self { mat: mat.t_if(op.trans), conj: T::COMPLEX && op.conj, mirror: None }
    }

    #[inline(always)]
    pub fn plain(mat: Mat<'a, T>) -> Self {
        Self::new(mat, Op::NONE)
    }

    #[inline(always)]
    pub fn mirrored(mat: Mat<'a, T>, uplo: Uplo, symmetry: Symmetry) -> Self {
        Self { mat, conj: false, mirror: Some((uplo, symmetry)) }
    }

    #[inline(always)]
    pub(super) fn t(self) -> Self {
        let mirror = self.mirror.map(|(uplo, symmetry)| (uplo.flipped_if(true), symmetry));
        Self { mat: self.mat.t(), mirror, ..self }
    }

    /// Whether memory runs along k.
    #[inline(always)]
    pub(super) fn runs_along_k(&self) -> bool {
        self.mat.cs() == 1 && self.mirror.is_none()
    }

    /// Whether memory runs across k.
    #[inline(always)]
    pub(super) fn runs_across_k(&self) -> bool {
        self.mat.is_column_major() && self.mirror.is_none()
    }

    /// The bytes that `depth` steps of k stride through.
    #[inline(always)]
    pub(super) fn span(&self, depth: usize) -> usize {
        (self.mat.cs().unsigned_abs() * size_of::<T>()).saturating_mul(depth)
    }

    /// Whether successive steps of k fall on only a few of the cache's sets.
    #[inline(always)]
    pub(super) fn aliases(&self) -> bool {
        self.span(1).is_multiple_of(ALIASING_STRIDE)
    }

    /// A block as the tiles will read it: packed into `to`, or without that, in place.
    #[inline(always)]
    pub(super) fn panels<'b>(
        &self,
        kernels: &Kernels<T>,
        role: Role,
        rows: Range<usize>,
        depth: Range<usize>,
        to: Option<VectorMut<'b, T>>,
    ) -> Panels<'b, T>
    where
        'a: 'b,
    {
        let block = self.mat.block(rows.clone(), depth.clone());
        let Some(to) = to else { return Panels::in_place(block) };
        let width = if role == Role::A { kernels.tiles.mr } else { kernels.tiles.nr };
        if self.mirror.is_some() {
            self.pack_mirrored(kernels, role, rows, depth, to);
        } else {
            pack(kernels, role, block, to);
        }
        Panels::packed(to.read(), block.rows(), block.cols(), width)
    }

    /// A block off the diagonal is an ordinary one, or the transpose of one.
    fn pack_mirrored(
        &self,
        kernels: &Kernels<T>,
        role: Role,
        rows: Range<usize>,
        depth: Range<usize>,
        to: VectorMut<T>,
    ) {
        let Some((uplo, symmetry)) = self.mirror else { return };
        let hermitian = T::COMPLEX && symmetry == Symmetry::Hermitian;
        // Where to find what lies left of the diagonal and right of it, and whether conjugated.
        let (stored, mirrored) = ((self.mat, false), (self.mat.t(), hermitian));
        let (left, right) =
            if uplo == Uplo::Lower { (stored, mirrored) } else { (mirrored, stored) };
        for ((source, conj), whole) in
            [(left, depth.end <= rows.start), (right, depth.start >= rows.end)]
        {
            if whole && !conj {
                return pack(kernels, role, source.block(rows, depth), to);
            }
        }
        let width = if role == Role::A { kernels.tiles.mr } else { kernels.tiles.nr };
        for here in blocks(rows.clone(), width) {
            let storage = to.slice((here.start - rows.start) * depth.len()..to.len());
            let panel = MatMut::within(storage, width, depth.len()).row_block(0..here.len());
            let clamp = |l: usize| l.clamp(depth.start, depth.end);
            let square = clamp(here.start)..clamp(here.end);
            for ((source, conj), cols) in
                [(left, depth.start..square.start), (right, square.end..depth.end)]
            {
                let to = panel.col_block(cols.start - depth.start..cols.end - depth.start);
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
}

#[inline(always)]
fn pack<T: Element>(kernels: &Kernels<T>, role: Role, from: Mat<T>, to: VectorMut<T>) {
    if role == Role::A { kernels.pack_a(from, to) } else { kernels.pack_b(from, to) }
}
