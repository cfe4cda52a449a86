//! Judges the solution of a triangular system by its residual.

use crate::Verdict;
use crate::matrix::{Matrix, Shape};
use crate::model::Term::{Product, Scaled};
use crate::model::{agrees, check_entries, sum};
use crate::scalar::{Number, ONE};

/// A X = alpha B, or X A = alpha B when `side` is `'R'`. The diagonal of A is finite.
pub struct System<'a> {
    pub side: char,
    pub a: &'a Matrix,
    pub alpha: Number,
    pub b: &'a Matrix,
}

impl System<'_> {
    /// Substitution leaves in each equation a residual as small as a product's rounding error. To
    /// that `slack` is added. An unknown must be NaN or infinite exactly if its equation holds
    /// another such value, which by induction fixes how far they spread.
    pub fn check(&self, x: &Matrix, epsilon: f64, slack: f64) -> Verdict {
        let (shape, complex) = (x.shape, x.complex);
        let apply = |a| if self.side == 'L' { Product(ONE, a, x) } else { Product(ONE, x, a) };
        let left = sum(shape, complex, &[apply(self.a)]);
        let right = sum(shape, complex, &[Scaled(self.alpha, self.b)]).value;
        let uplo = if self.a.shape.below == 0 { 'U' } else { 'L' };
        let all_finite = shape.entries().all(|(i, j)| x.get(i, j).is_finite());
        let strict: Shape = self.a.shape.strict_triangle(uplo);
        let strict = (!all_finite).then(|| self.a.part(strict));
        let others = strict.as_ref().map(|strict| sum(shape, complex, &[apply(strict)]).value);
        check_entries("the left side at ", shape, |i, j| {
            let (got, want) = (left.value.get(i, j), right.get(i, j));
            let bound = left.bound(i, j, epsilon) + slack;
            let right = match &others {
                Some(others) if !x.get(i, j).is_finite() => !(want - others.get(i, j)).is_finite(),
                _ => want.is_finite() && agrees(got, want, bound, complex),
            };
            (!right).then_some([got, want, bound.into()])
        })
    }
}
