//! A factor of a product: a matrix, and how to read it.

use crate::kernel::Element;
use crate::tuning::ALIASING_STRIDE;
use crate::view::{Mat, Op, Symmetry, Uplo};

#[derive(Clone, Copy)]
pub struct Operand<'a, T> {
    pub(super) mat: Mat<'a, T>,
    pub(super) conj: bool,
    /// The triangle that is stored, if only one is.
    pub(super) mirror: Option<(Uplo, Symmetry)>,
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
}
