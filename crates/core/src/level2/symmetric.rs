//! symv and hemv in every storage, reading the stored triangle once.
//!
//! Block (I, J) adds to both y(I) and y(J). Round r takes the blocks with I xor J = r, which share
//! no part of y. So threads need no partial sums, and each element's order of additions is fixed.

use super::window::Window;
use crate::context::Context;
use crate::engine;
use crate::kernel::{Element, Kernels, Update};
use crate::tuning::{BYTES_PER_CYCLE, MATRIX_UNIT, SYMV_PART, SYMV_PARTS, SYMV_WHOLE};
use crate::view::{Band, Region, Symmetry, Uplo, Vector, VectorMut, blocks};
use core::ops::Range;

/// Some indices, and those elements of y.
type Part<'a, T> = (Range<usize>, VectorMut<'a, T>);

struct Symv<'a, T: Element> {
    kernels: &'a Kernels<T>,
    alpha: T,
    a: Band<'a, T>,
    uplo: Uplo,
    hermitian: bool,
    /// Whether the stored triangle is conjugated, and whether its mirror image is.
    conj: [bool; 2],
    x: Vector<'a, T>,
    /// The most elements of x and y that can be had contiguous.
    window: usize,
}

impl<T: Element> Symv<'_, T> {
    fn on_diagonal(&self, (range, y): Part<T>) {
        if range.len() <= self.window {
            return self.on_diagonal_in_window((range, y));
        }
        let middle = range.start + range.len() / 2;
        let (mut top, mut bottom) = y.split_at(range.len() / 2);
        self.on_diagonal((range.start..middle, top.rb_mut()));
        self.on_diagonal((middle..range.end, bottom.rb_mut()));
        self.off_diagonal([(range.start..middle, top), (middle..range.end, bottom)]);
    }

    #[inline(never)]
    fn on_diagonal_in_window(&self, (range, y): Part<T>) {
        let (&Self { kernels, alpha, .. }, a) = (self, self.a.block(range.clone(), range.clone()));
        let (mut for_x, mut for_y) = (Window::new(), Window::new());
        let x = for_x.read(kernels, self.x.slice(range));
        for_y.update(kernels, y, |mut y| {
            kernels.band_both(alpha, &a.strictly(self.uplo), self.conj, [x; 2], (y.rb_mut(), None));
            for j in 0..x.len() {
                let (entry, scaled) = (a.diagonal(j), alpha * x.get(j));
                let term = if self.hermitian { scaled.scaled(entry.re()) } else { scaled * entry };
                y.set(j, y.get(j) + term);
            }
        });
    }

    #[inline(never)]
    fn off_diagonal(&self, [early, late]: [Part<T>; 2]) {
        let ((all_rows, mut y), (cols, mut mirror)) =
            if self.uplo == Uplo::Upper { (early, late) } else { (late, early) };
        let (&Self { kernels, alpha, .. }, first) = (self, all_rows.start);
        let (mut for_x, mut for_y) = (Window::new(), Window::new());
        let reach = self.a.region().reach(cols.clone(), all_rows.end);
        for rows in blocks(reach.start.max(first)..reach.end, self.window) {
            let a = self.a.block(rows.clone(), cols.clone());
            let x = [for_x.read(kernels, self.x.slice(rows.clone())), self.x.slice(cols.clone())];
            for_y.update(kernels, y.rb_mut().slice(rows.start - first..rows.end - first), |y| {
                kernels.band_both(alpha, &a, self.conj, x, (y, Some(mirror.rb_mut())));
            });
        }
    }
}

/// y = alpha A x + beta y, or with A conjugated.
pub fn symv<T: Element>(
    cx: Context,
    Update { alpha, beta }: Update<T>,
    a: Band<T>,
    (uplo, symmetry): (Uplo, Symmetry),
    conj: bool,
    x: Vector<T>,
    mut y: VectorMut<T>,
) {
    engine::scale(cx, beta, y.rb_mut().into_column(), Region::ALL);
    if alpha.is_zero() || y.is_empty() {
        return;
    }
    let (hermitian, window) =
        (symmetry == Symmetry::Hermitian, Window::most::<T>(&[x.inc(), y.inc()]));
    let conj = [conj, conj != hermitian];
    let symv = Symv { kernels: cx.kernels(), alpha, a, uplo, hermitian, conj, x, window };
    let (n, cost) = (x.len(), a.size() * size_of::<T>() / BYTES_PER_CYCLE);
    if cost < SYMV_WHOLE {
        return symv.on_diagonal((0..n, y));
    }
    let (threads, parts) =
        (cx.threads_for(cost), 1 << (n / SYMV_PART).clamp(SYMV_PARTS.0, SYMV_PARTS.1).ilog2());
    // Rounds 0 and 1 together are the diagonal blocks of twice the size.
    threads.by_rows(y.rb_mut(), MATRIX_UNIT, parts / 2, |range, y| symv.on_diagonal((range, y)));
    for round in 2..parts {
        threads.by_pairs(y.rb_mut(), MATRIX_UNIT, parts, round, |pair| symv.off_diagonal(pair));
    }
}
