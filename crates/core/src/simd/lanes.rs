//! A register seen as elements of `T`, with complex numbers interleaved.
// Loops over constant ranges unroll fully.
#![allow(clippy::needless_range_loop)]

use super::{BLOCK, Dual, Simd, require, short_source};
use crate::scalar::{Real, Scalar};
use core::marker::PhantomData;
use core::mem::MaybeUninit;

/// The widest register's size, in bytes.
pub(super) const WIDEST: usize = 64;

/// A register of `T`. Arithmetic is lane by lane: complex products need a [`Factor`].
#[derive(Clone, Copy)]
pub struct Lanes<T, S>(pub(super) S, PhantomData<T>);

/// Forwards operations on two registers.
macro_rules! forward {
    ($($name:ident),*) => {$(
        #[inline(always)]
        pub unsafe fn $name(self, other: Self) -> Self {
            Self::of(self.0.$name::<T::Real>(other.0))
        }
    )*};
}

impl<T: Scalar, S: Simd> Lanes<T, S> {
    /// Elements in the register.
    pub const LEN: usize = S::BYTES / size_of::<T>();
    /// Elements in a block.
    pub const BLOCK: usize = BLOCK / size_of::<T>();

    forward!(add, mul, div, min, max);

    #[inline(always)]
    pub(super) fn of(register: S) -> Self {
        Self(register, PhantomData)
    }

    #[inline(always)]
    pub unsafe fn zero() -> Self {
        Self::splat(T::Real::ZERO)
    }

    #[inline(always)]
    pub unsafe fn splat(x: T::Real) -> Self {
        Self::of(S::splat(x))
    }

    #[inline(always)]
    pub unsafe fn pick(row: *const T::Real, j: usize) -> Self {
        Self::of(S::pick(row, j))
    }

    #[inline(always)]
    pub unsafe fn load(p: *const T) -> Self {
        Self::of(S::load(p.cast()))
    }

    #[inline(always)]
    pub unsafe fn store(self, p: *mut T) {
        self.0.store(p.cast());
    }

    /// Loads 1 to `LEN` elements. Spare lanes hold duplicates.
    #[inline(always)]
    pub unsafe fn load_some(p: *const T, len: usize) -> Self {
        require(len >= 1);
        if len >= Self::LEN {
            Self::load(p)
        } else {
            Self::of(S::load_short(p.cast(), len * size_of::<T>()).opaque())
        }
    }

    /// The inverse of `load_some`.
    #[inline(always)]
    pub unsafe fn store_some(self, p: *mut T, len: usize) {
        require(len >= 1);
        if len >= Self::LEN {
            self.store(p);
        } else {
            self.0.opaque().store_short(p.cast(), len * size_of::<T>());
        }
    }

    /// The same with zeros in the spare lanes.
    #[inline(always)]
    pub unsafe fn load_once(p: *const T, len: usize) -> Self {
        Self::load_some(p, len).keep_last(len)
    }

    /// Which of the `len` elements `load_some` puts in position `i`.
    #[inline(always)]
    pub fn source(i: usize, len: usize) -> usize {
        if len >= Self::LEN { i } else { short_source(i, len) }
    }

    /// Zeroes all but the last `len` elements: after `load_some`, exactly the duplicates.
    #[inline(always)]
    pub unsafe fn keep_last(self, len: usize) -> Self {
        #[repr(align(128))]
        struct Ramp([[u8; WIDEST]; 2]);
        static RAMP: Ramp = Ramp([[0; WIDEST], [0xff; WIDEST]]);
        if len >= Self::LEN {
            return self;
        }
        let mask = RAMP.0.as_ptr().cast::<u8>().add(WIDEST - S::BYTES + len * size_of::<T>());
        Self::of(self.0.and(S::load(mask)))
    }

    /// Loads block `i` from `at(i)`.
    #[inline(always)]
    pub unsafe fn load_blocks(at: impl Fn(usize) -> *const T) -> Self {
        Self::of(S::load_blocks(|i| at(i).cast()))
    }

    #[inline(always)]
    pub unsafe fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self::of(self.0.mul_add::<T::Real>(factor.0, addend.0))
    }

    /// Exchanges real and imaginary parts.
    #[inline(always)]
    pub unsafe fn swap_parts(self) -> Self {
        Self::of(self.0.swap_pairs::<T::Real>())
    }

    #[inline(always)]
    pub unsafe fn abs(self) -> Self {
        self.abs_if(true)
    }

    #[inline(always)]
    pub unsafe fn abs_if(self, abs: bool) -> Self {
        let signs = S::splat(if abs { -T::Real::ZERO } else { T::Real::ZERO });
        Self::of(self.0.xor(self.0.and(signs)))
    }

    /// Gives lanes that are not negative the signs of `other`'s.
    #[inline(always)]
    pub unsafe fn with_sign_of(self, other: Self) -> Self {
        Self::of(self.0.xor(other.0.and(S::splat(-T::Real::ZERO))))
    }

    /// Negates the real parts, the imaginary parts, both or neither.
    #[inline(always)]
    pub unsafe fn negate(self, re: bool, im: bool) -> Self {
        static SINGLE: [[[f32; 2]; 2]; 4] =
            [[[0.0, 0.0]; 2], [[-0.0, 0.0]; 2], [[0.0, -0.0]; 2], [[-0.0, -0.0]; 2]];
        static DOUBLE: [[f64; 2]; 4] = [[0.0, 0.0], [-0.0, 0.0], [0.0, -0.0], [-0.0, -0.0]];
        let which = usize::from(re) + 2 * usize::from(if T::COMPLEX { im } else { re });
        let signs = if T::Real::SINGLE {
            SINGLE[which].as_ptr().cast()
        } else {
            DOUBLE[which].as_ptr().cast()
        };
        Self::of(self.0.xor(S::load_blocks(|_| signs)))
    }

    #[inline(always)]
    pub unsafe fn conj_if(self, conj: bool) -> Self {
        if T::COMPLEX { self.negate(false, conj) } else { self }
    }

    /// Interleaves units of the size of `R`.
    #[inline(always)]
    unsafe fn zip<R: Real>(self, other: Self) -> (Self, Self) {
        let (low, high) = self.0.zip::<R>(other.0);
        (Self::of(low), Self::of(high))
    }

    /// Transposes each block across the first `BLOCK` registers.
    #[inline(always)]
    pub unsafe fn transpose_blocks(v: [Self; 4]) -> [Self; 4] {
        match Self::BLOCK {
            4 => {
                let (top, bottom) = (v[0].zip::<f32>(v[1]), v[2].zip::<f32>(v[3]));
                let (left, right) = (top.0.zip::<f64>(bottom.0), top.1.zip::<f64>(bottom.1));
                [left.0, left.1, right.0, right.1]
            }
            2 => {
                let (left, right) = v[0].zip::<f64>(v[1]);
                [left, right, v[2], v[3]]
            }
            _ => v,
        }
    }

    /// Adds up each block of four registers. Their sums lie side by side, in as few registers as
    /// hold them.
    #[inline(always)]
    unsafe fn sums_in_blocks(mut v: [Self; 4]) -> [Self; 4] {
        for i in 0..if Self::BLOCK == 4 { 2 } else { 0 } {
            let (low, high) = v[2 * i].zip::<f32>(v[2 * i + 1]);
            v[i] = low.add(high);
        }
        for i in 0..if Self::BLOCK > 1 { 4 / Self::BLOCK } else { 0 } {
            let (low, high) = v[2 * i].zip::<f64>(v[2 * i + 1]);
            v[i] = low.add(high);
        }
        v
    }

    /// What is left to do after `sums_in_blocks`.
    #[inline(always)]
    unsafe fn sums_across_blocks(v: [Self; 4]) -> [T; 4] {
        let mut sums = [T::zero(); 4];
        for i in 0..4 / Self::BLOCK {
            v[i].0.store_block_sum::<T::Real>(sums.as_mut_ptr().add(i * Self::BLOCK).cast());
        }
        sums
    }

    /// The sum of each register's elements, in an order that does not depend on its place.
    #[inline(always)]
    pub unsafe fn sums(v: [Self; 4]) -> [T; 4] {
        Self::sums_across_blocks(Self::sums_in_blocks(v))
    }

    #[inline(always)]
    pub unsafe fn sum(self) -> T {
        Self::sums([self; 4])[0]
    }

    /// The sum of the register's blocks, which leaves `sum` less to do.
    #[inline(always)]
    pub unsafe fn blocks_added(self) -> Lanes<T, S::Block> {
        let mut block = MaybeUninit::<[u8; BLOCK]>::uninit();
        self.0.store_block_sum::<T::Real>(block.as_mut_ptr().cast());
        Lanes::load(block.as_ptr().cast())
    }

    /// The largest lane. None may be NaN.
    #[inline(always)]
    pub unsafe fn largest(self) -> T::Real {
        let mut lanes = MaybeUninit::<[T::Real; WIDEST / 4]>::uninit();
        let first = lanes.as_mut_ptr().cast::<T::Real>();
        self.0.store(first.cast());
        let mut largest = Lanes::<T, S::Block>::load(first.cast());
        for i in 1..S::BYTES / BLOCK {
            largest = largest.max(Lanes::load(first.byte_add(i * BLOCK).cast()));
        }
        if T::Real::SINGLE {
            largest = largest.max(Lanes::of(largest.0.swap_pairs::<f64>()));
        }
        largest.max(largest.swap_parts()).store(first.cast());
        first.read()
    }

    #[inline(always)]
    pub unsafe fn any_equal(self, other: Self) -> bool {
        self.0.equal_lanes::<T::Real>(other.0) != 0
    }

    /// The first element whose real part is `x`.
    #[inline(always)]
    pub unsafe fn position(self, x: T::Real) -> Option<usize> {
        let lanes = self.0.equal_lanes::<T::Real>(S::splat(x));
        (lanes != 0).then_some(lanes.trailing_zeros() as usize / T::PARTS)
    }

    /// The complex numbers a b, from (re a re b, im a im b) and (re a im b, im a re b), conjugating
    /// either.
    #[inline(always)]
    pub unsafe fn join_dots(straight: Self, crossed: Self, [conj_a, conj_b]: [bool; 2]) -> Self {
        let (straight, crossed) =
            (straight.conj_if(conj_a == conj_b), crossed.conj_if(conj_a != conj_b));
        let (mut first, mut second) = straight.zip::<T::Real>(crossed);
        if T::Real::SINGLE {
            (first, second) = first.zip::<f64>(second);
        }
        first.add(second).conj_if(conj_b)
    }

    /// Joins `a * re(b)` and `a * im(b)`, summed apart, into `a * b`, conjugating either.
    #[inline(always)]
    pub unsafe fn join_products(by_re: Self, by_im: Self, [conj_a, conj_b]: [bool; 2]) -> Self {
        by_re.negate(false, conj_a).add(by_im.swap_parts().negate(conj_a == conj_b, conj_b))
    }
}

impl<T: Scalar, D: Dual> Lanes<T, D> {
    #[inline(always)]
    pub unsafe fn join([low, high]: [Lanes<T, D::Single>; 2]) -> Self {
        Self::of(D::join(low.0, high.0))
    }

    #[inline(always)]
    pub unsafe fn halves(self) -> [Lanes<T, D::Single>; 2] {
        let (low, high) = self.0.halves();
        [Lanes::of(low), Lanes::of(high)]
    }

    #[inline(always)]
    pub unsafe fn halves_added(self) -> Lanes<T, D::Single> {
        let [low, high] = self.halves();
        low.add(high)
    }

    /// `sums` of the low halves, and of the high ones.
    #[inline(always)]
    pub unsafe fn sums_of_halves(v: [Self; 4]) -> [[T; 4]; 2] {
        let (v, mut halves) = (Self::sums_in_blocks(v), [[Lanes::zero(); 4]; 2]);
        for i in 0..4 / Self::BLOCK {
            [halves[0][i], halves[1][i]] = v[i].halves();
        }
        [Lanes::sums_across_blocks(halves[0]), Lanes::sums_across_blocks(halves[1])]
    }
}

/// A scalar made ready for multiplying registers.
#[derive(Clone, Copy)]
pub struct Factor<T, S> {
    straight: Lanes<T, S>,
    swapped: Lanes<T, S>,
    real: bool,
}

impl<T: Scalar, S: Simd> Factor<T, S> {
    /// Multiplies `x`, or with `conj` its conjugate, by `by`.
    #[inline(always)]
    pub unsafe fn new(by: T, conj: bool) -> Self {
        if !T::COMPLEX {
            return Self::real(by.re());
        }
        let (straight, swapped) = (Lanes::splat(by.re()), Lanes::splat(by.im()));
        Self {
            straight: straight.conj_if(conj),
            swapped: swapped.negate(!conj, false),
            real: false,
        }
    }

    #[inline(always)]
    pub unsafe fn real(by: T::Real) -> Self {
        Self { straight: Lanes::splat(by), swapped: Lanes::zero(), real: true }
    }

    /// Like `new`, but a real `by` scales the parts apart, so that 1 * Inf has no NaN in it.
    #[inline(always)]
    pub unsafe fn real_if_possible(by: T, conj: bool) -> Self {
        Self { real: by.im() == T::Real::ZERO, ..Self::new(by, conj) }
    }

    #[inline(always)]
    pub unsafe fn times(self, x: Lanes<T, S>) -> Lanes<T, S> {
        self.finish(x, x.mul(self.straight))
    }

    #[inline(always)]
    pub unsafe fn times_plus(self, x: Lanes<T, S>, addend: Lanes<T, S>) -> Lanes<T, S> {
        self.finish(x, x.mul_add(self.straight, addend))
    }

    /// Adds the product to a sum of several, whose value is `straight + crossed.swap_parts()`:
    /// one swap then serves every term. The `first` term starts `crossed` afresh.
    #[inline(always)]
    pub unsafe fn add_apart(
        self,
        x: Lanes<T, S>,
        straight: &mut Lanes<T, S>,
        crossed: &mut Lanes<T, S>,
        first: bool,
    ) {
        *straight = x.mul_add(self.straight, *straight);
        if T::COMPLEX {
            let factor = self.apart()[1];
            *crossed = if first { x.mul(factor) } else { x.mul_add(factor, *crossed) };
        }
    }

    /// What `add_apart` multiplies by, for `straight` and for `crossed`.
    #[inline(always)]
    pub unsafe fn apart(self) -> [Lanes<T, S>; 2] {
        [self.straight, self.swapped.swap_parts()]
    }

    /// The product rounded as plain scalar code rounds it, without fusing.
    #[inline(always)]
    pub unsafe fn times_unfused(self, x: Lanes<T, S>) -> Lanes<T, S> {
        let straight = x.mul(self.straight);
        if T::COMPLEX && !self.real {
            straight.add(x.swap_parts().mul(self.swapped))
        } else {
            straight
        }
    }

    #[inline(always)]
    unsafe fn finish(self, x: Lanes<T, S>, straight: Lanes<T, S>) -> Lanes<T, S> {
        if T::COMPLEX && !self.real {
            x.swap_parts().mul_add(self.swapped, straight)
        } else {
            straight
        }
    }
}
