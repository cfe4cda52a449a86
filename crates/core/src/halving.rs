//! Triangular products and solves by halving, for levels 2 and 3 alike.
//!
//! Halving a triangle leaves two triangles and a rectangle between them. The rectangle carries one
//! half of the unknowns, the source, into the other, the target. It is an ordinary product, and
//! nearly all of the work.
#![forbid(unsafe_code)]

use core::ops::Range;

pub enum Step {
    /// Apply the triangle on the diagonal at these indices.
    Diagonal(Range<usize>),
    /// Add the rectangle's product with `source` to `target`; for a solve, subtract it.
    Rectangle { source: Range<usize>, target: Range<usize> },
}

pub struct Halving<F> {
    pub solve: bool,
    /// Whether the earlier unknowns are the source, as with a lower triangle on the left.
    pub forward: bool,
    /// The length of the first half of a triangle of this order, or none to leave it whole.
    pub cut: F,
}

impl<F: Fn(usize) -> Option<usize>> Halving<F> {
    /// Shows `visit` the steps in the order in which they must be done.
    pub fn steps(&self, whole: Range<usize>, visit: &mut impl FnMut(Step)) {
        let Some(at) = (self.cut)(whole.len()) else { return visit(Step::Diagonal(whole)) };
        let (early, late) = (whole.start..whole.start + at, whole.start + at..whole.end);
        let (source, target) = if self.forward { (early, late) } else { (late, early) };
        // A solve needs the source's new values, and a product its old ones.
        let (first, last) = if self.solve { (&source, &target) } else { (&target, &source) };
        self.steps(first.clone(), visit);
        visit(Step::Rectangle { source: source.clone(), target: target.clone() });
        self.steps(last.clone(), visit);
    }
}
