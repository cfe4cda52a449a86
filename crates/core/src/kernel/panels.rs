//! The operands of a product, as tiles read them.

use super::Update;
use super::tile::{Direction, TileArgs};
use crate::scalar::Scalar;
use crate::view::{Mat, MatMut, Vector};
use core::marker::PhantomData;

/// A, or the transpose of B, as tiles read it: in the caller's memory or in packed panels.
#[derive(Clone, Copy)]
pub struct Panels<'a, T> {
    pub(super) first: *const T,
    pub(super) rows: usize,
    pub(super) depth: usize,
    /// From one k to the next.
    pub(super) step: isize,
    /// From one row to the next within a panel.
    pub(super) lane: isize,
    /// From one panel to the next, for each row between them.
    pub(super) pitch: isize,
    /// Rows in a panel, if packed.
    pub(super) width: Option<usize>,
    life: PhantomData<&'a T>,
}

impl<'a, T: Copy> Panels<'a, T> {
    #[inline(always)]
    pub fn in_place(m: Mat<'a, T>) -> Self {
        let (first, (rows, depth)) = (m.address(0, 0), m.shape());
        Self {
            first,
            rows,
            depth,
            step: m.cs(),
            lane: m.rs(),
            pitch: m.rs(),
            width: None,
            life: PhantomData,
        }
    }

    /// Each panel has `width` rows, and room for `pitch` steps of k.
    #[inline(always)]
    pub fn packed(
        storage: Vector<'a, T>,
        (rows, depth): (usize, usize),
        width: usize,
        pitch: usize,
    ) -> Self {
        // The first test spares a small product the division.
        let holds = |rows: usize| rows * pitch <= storage.len();
        assert!(depth <= pitch);
        assert!(storage.inc() == 1 && (holds(rows + width) || holds(rows.next_multiple_of(width))));
        let (first, step, pitch) = (storage.address(0), width as isize, pitch as isize);
        Self { first, rows, depth, step, lane: 1, pitch, width: Some(width), life: PhantomData }
    }

    /// The first `rows` rows.
    #[inline(always)]
    pub(super) fn take(self, rows: usize) -> Self {
        Self { rows: rows.min(self.rows), ..self }
    }

    /// The rows from `i` on, which starts a panel.
    #[inline(always)]
    pub(super) fn skip(self, i: usize) -> Self {
        Self { first: self.at(i), rows: self.rows - i, ..self }
    }

    /// Row `i`, which starts a panel.
    #[inline(always)]
    pub(super) fn at(self, i: usize) -> *const T {
        self.first.wrapping_offset(i as isize * self.pitch)
    }
}

/// alpha A B + beta C, for one slice of k. Either operand may be conjugated.
#[derive(Clone, Copy)]
pub struct Product<'a, T> {
    pub a: Panels<'a, T>,
    pub b: Panels<'a, T>,
    pub conj: [bool; 2],
    pub update: Update<T>,
}

impl<T: Scalar> Product<'_, T> {
    #[inline(always)]
    pub(super) fn fits(&self, c: &MatMut<T>) -> bool {
        let Self { a, b, .. } = self;
        c.shape() == (a.rows, b.rows) && a.depth == b.depth && a.depth > 0
    }

    /// What every tile of `c` shares.
    #[inline(always)]
    pub(super) fn args(&self, c: &MatMut<T>, ahead: isize) -> TileArgs<T> {
        let Self { a, b, conj, update } = *self;
        let (a_step, b_step, a_pitch, b_lane) = (a.step, b.step, a.pitch, b.lane);
        TileArgs {
            depth: a.depth,
            a_step,
            b_step,
            a_pitch,
            b_lane,
            ahead,
            packed: core::ptr::null_mut(),
            c_rs: c.rs(),
            c_cs: c.cs(),
            update,
            plain: update.plain(),
            conj,
            direction: Direction::Down,
            c_is_far: false,
        }
    }
}
