//! Contiguous windows on strided vectors, so that kernels need no second form and no scratch.

use crate::context::Buffer;
use crate::kernel::{Element, Kernels};
use crate::tuning::WINDOW;
use crate::view::{Pair, Vector, VectorMut};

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
    pub fn copy_of<T: Element>(&mut self, kernels: &Kernels<T>, x: Vector<T>) -> VectorMut<'_, T> {
        let mut copy = self.0.elements().slice(0..x.len());
        kernels.copy_vector(false, Pair::new(x, copy.rb_mut()));
        copy
    }

    /// `x`, or a contiguous copy of it.
    #[inline(always)]
    pub fn read<'a, T: Element>(
        &'a mut self,
        kernels: &Kernels<T>,
        x: Vector<'a, T>,
    ) -> Vector<'a, T> {
        if x.inc() == 1 { x } else { self.copy_of(kernels, x).into_const() }
    }

    /// Runs `work` on `y`, or on a contiguous copy that then replaces it.
    #[inline(always)]
    pub fn update<T: Element>(
        &mut self,
        kernels: &Kernels<T>,
        mut y: VectorMut<T>,
        work: impl FnOnce(VectorMut<T>),
    ) {
        let mut copy = (y.inc() != 1).then(|| self.copy_of(kernels, y.rb()));
        work(copy.as_mut().map_or(y.rb_mut(), VectorMut::rb_mut));
        if let Some(copy) = copy {
            kernels.copy_vector(false, Pair::new(copy.rb(), y));
        }
    }
}
