//! symv and hemv in every storage, reading the stored triangle once.
//!
//! Block (I, J) adds to both y(I) and y(J). Round r takes the blocks with I xor J = r, which share
//! no part of y. So threads need no partial sums, and each element's order of additions is fixed.

use super::window::Window;
use crate::engine;
use crate::kernel::tuning::BYTES_PER_CYCLE;
use crate::kernel::{Element, Update, active};
use crate::runtime::crew;
use crate::view::{Band, Region, Symmetry, Uplo, Vector, VectorMut, blocks, share};
use core::ops::Range;

struct Symv<'a, T> {
    alpha: T,
    a: Band<'a, T>,
    uplo: Uplo,
    hermitian: bool,
    /// Whether the stored triangle is conjugated, and whether its mirror image is.
    conj: [bool; 2],
    x: Vector<'a, T>,
    y: VectorMut<'a, T>,
}

impl<T: Element> Symv<'_, T> {
    fn most(&self) -> usize {
        Window::most::<T>(&[self.x.inc(), self.y.inc()])
    }

    fn on_diagonal(&self, range: Range<usize>) {
        if range.len() > self.most() {
            let middle = range.start + range.len() / 2;
            self.on_diagonal(range.start..middle);
            self.on_diagonal(middle..range.end);
            return self.off_diagonal(range.start..middle, middle..range.end);
        }
        self.on_diagonal_near(range);
    }

    #[inline(never)]
    fn on_diagonal_near(&self, range: Range<usize>) {
        let (a, mut windows) =
            (self.a.block(range.clone(), range.clone()), (Window::new(), Window::new()));
        let x = windows.0.read(self.x.slice(range.clone()));
        windows.1.update(self.y.slice(range), |y| {
            active().band_both(self.alpha, &a.strictly(self.uplo), self.conj, [x; 2], [y; 2]);
            for j in 0..x.len() {
                let (entry, scaled) = (a.diagonal(j), self.alpha * x.get(j));
                y.set(
                    j,
                    y.get(j)
                        + if self.hermitian { scaled.scaled(entry.re()) } else { scaled * entry },
                );
            }
        });
    }

    #[inline(never)]
    fn off_diagonal(&self, first: Range<usize>, second: Range<usize>) {
        let (rows, cols) = if self.uplo == Uplo::Upper { (first, second) } else { (second, first) };
        let (reach, mut windows) =
            (self.a.region().reach(cols.clone(), rows.end), (Window::new(), Window::new()));
        for rows in blocks(reach.start.max(rows.start)..reach.end, self.most()) {
            let a = self.a.block(rows.clone(), cols.clone());
            let x = [windows.0.read(self.x.slice(rows.clone())), self.x.slice(cols.clone())];
            windows.1.update(self.y.slice(rows), |y| {
                active().band_both(self.alpha, &a, self.conj, x, [y, self.y.slice(cols.clone())]);
            });
        }
    }
}

/// y = alpha A x + beta y, or with A conjugated.
pub fn symv<T: Element>(
    update: Update<T>,
    a: Band<T>,
    (uplo, symmetry): (Uplo, Symmetry),
    conj: bool,
    x: Vector<T>,
    y: VectorMut<T>,
) {
    engine::scale(update.beta, y.as_column(), Region::ALL);
    if update.alpha.is_zero() {
        return;
    }
    let hermitian = symmetry == Symmetry::Hermitian;
    let symv =
        Symv { alpha: update.alpha, a, uplo, hermitian, conj: [conj, conj != hermitian], x, y };
    let (n, cost) = (x.len(), a.size() * size_of::<T>() / BYTES_PER_CYCLE);
    // Four parts keep two threads busy. More must leave columns long enough to stream.
    if cost < 8 * crew::LEAST_SHARE {
        return symv.on_diagonal(0..n);
    }
    let parts = 1 << (n / 512).clamp(4, 64).ilog2();
    let (part, mut crew) = (|i: usize| share(n, 16, parts, i), crew::hire(cost));
    // Rounds 0 and 1 together are the diagonal blocks of twice the size.
    crew.run(parts / 2, &|i| symv.on_diagonal(part(2 * i).start..part(2 * i + 1).end));
    for round in 2..parts {
        // Of each pair, the lower has this bit clear.
        let bit = 1 << round.ilog2();
        crew.run(parts / 2, &|task| {
            let i = task / bit * 2 * bit + task % bit;
            symv.off_diagonal(part(i), part(i ^ round));
        });
    }
}
