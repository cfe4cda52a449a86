//! The options that say how a routine reads a matrix.

/// A triangle of a square matrix.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Uplo {
    Lower,
    Upper,
}

impl Uplo {
    #[inline(always)]
    pub fn flipped_if(self, flip: bool) -> Self {
        if (self == Self::Lower) == flip { Self::Upper } else { Self::Lower }
    }
}

/// Whether a triangle's diagonal is stored, or taken to be ones.
#[derive(Clone, Copy, PartialEq)]
pub enum Diag {
    Stored,
    Unit,
}

/// Where a square matrix stands in a product.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Left,
    Right,
}

impl Side {
    #[inline(always)]
    pub fn flipped_if(self, flip: bool) -> Self {
        if (self == Self::Left) == flip { Self::Right } else { Self::Left }
    }

    /// The shape of the square matrix on this side of one of `shape`.
    #[inline(always)]
    pub fn square(self, (rows, cols): (usize, usize)) -> (usize, usize) {
        if self == Self::Left { (rows, rows) } else { (cols, cols) }
    }
}

/// How the stored triangle implies the other.
#[derive(Clone, Copy, PartialEq)]
pub enum Symmetry {
    Symmetric,
    Hermitian,
}

/// What is done to a matrix before it is used.
#[derive(Clone, Copy, PartialEq)]
pub struct Op {
    pub trans: bool,
    pub conj: bool,
}

impl Op {
    pub const NONE: Self = Self { trans: false, conj: false };
    pub const TRANS: Self = Self { trans: true, conj: false };
    pub const CONJ: Self = Self { trans: false, conj: true };
    pub const ADJOINT: Self = Self { trans: true, conj: true };

    #[inline(always)]
    pub fn flipped_if(self, flip: bool) -> Self {
        Self { trans: self.trans != flip, ..self }
    }
}

/// A triangular product or solve.
#[derive(Clone, Copy)]
pub struct Triangular {
    pub solve: bool,
    pub uplo: Uplo,
    pub op: Op,
    pub diag: Diag,
}
