//! Contiguous windows on strided vectors, so that kernels need no second form and no scratch.

use crate::kernel::tuning::WINDOW;
use crate::kernel::{Element, active};
use crate::runtime::scratch::Buffer;
use crate::view::{Vector, VectorMut};

pub struct Window(Buffer<WINDOW>);

impl Window {
    #[inline(always)]
    pub fn new() -> Self {
        Self(Buffer::new())
    }

    /// The longest piece of vectors with these increments that can be had contiguous.
    #[inline(always)]
    pub fn most<T>(increments: &[isize]) -> usize {
        if increments.iter().all(|&inc| inc == 1) { usize::MAX } else { WINDOW / size_of::<T>() }
    }

    #[inline(always)]
    fn copy_of<T: Element>(&mut self, x: Vector<T>) -> VectorMut<'_, T> {
        let copy = self.0.elements().slice(0..x.len());
        active().copy_vector(x, false, copy);
        copy
    }

    #[inline(always)]
    pub fn read<'a, T: Element>(&'a mut self, x: Vector<'a, T>) -> Vector<'a, T> {
        if x.inc() == 1 { x } else { self.copy_of(x).read() }
    }

    #[inline(always)]
    pub fn update<T: Element>(&mut self, y: VectorMut<T>, work: impl FnOnce(VectorMut<T>)) {
        let near = if y.inc() == 1 { y } else { self.copy_of(y.read()) };
        work(near);
        if y.inc() != 1 {
            active().copy_vector(near.read(), false, y);
        }
    }
}
