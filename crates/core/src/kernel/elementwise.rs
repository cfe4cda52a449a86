//! Kernels in which each element stands alone, so that any cut of a vector gives the same bits.
//!
//! Every kernel in the table takes the tile's shape, `MV` and `NR`; these have no use for it.

use crate::scalar::Scalar;
use crate::simd::{Factor, Lanes, Simd, require};
use crate::tuning::ALIGN_FROM;
use crate::view::{Mat, MatMut, Pair, Region, Vector, VectorMut, Write};
use num_traits::Zero;

/// The scalars of C = alpha X + beta C.
#[derive(Clone, Copy)]
pub struct Update<T> {
    pub alpha: T,
    pub beta: T,
}

impl<T: Scalar> Update<T> {
    /// C = C + X
    #[inline(always)]
    pub fn add() -> Self {
        Self { alpha: T::one(), beta: T::one() }
    }

    /// C = C - X
    #[inline(always)]
    pub fn subtract() -> Self {
        Self { alpha: -T::one(), beta: T::one() }
    }

    /// C = alpha X
    #[inline(always)]
    pub fn scale(alpha: T) -> Self {
        Self { alpha, beta: T::zero() }
    }

    /// C = X, exactly.
    #[inline(always)]
    pub fn copy() -> Self {
        Self::scale(T::one())
    }

    #[inline(always)]
    pub(super) fn plain(self) -> Option<Plain> {
        match self.alpha.is_one() {
            true if self.beta.is_zero() => Some(Plain::Copy),
            true if self.beta.is_one() => Some(Plain::Add),
            _ => None,
        }
    }
}

/// The commonest updates, which need no multiplication. One would cost a product a step of k.
#[derive(Clone, Copy)]
pub enum Plain {
    Copy,
    Add,
}

/// An [`Update`] in registers: the one definition of how results reach C.
#[derive(Clone, Copy)]
pub struct Updater<T, S> {
    /// It is one if absent.
    alpha: Option<Factor<T, S>>,
    beta: Beta<T, S>,
}

#[derive(Clone, Copy)]
enum Beta<T, S> {
    Zero,
    One,
    Other(Factor<T, S>),
}

impl<T: Scalar, S: Simd> Updater<T, S> {
    /// Calls `body` from several places, so that each is compiled without tests of the scalars.
    #[inline(always)]
    pub unsafe fn with(Update { alpha, beta }: Update<T>, body: impl Fn(Self)) {
        if !T::COMPLEX || (alpha.im().is_zero() && beta.im().is_zero()) {
            let alpha = Some(Factor::real(alpha.re()));
            if beta.re().is_zero() {
                body(Self { alpha, beta: Beta::Zero });
            } else if beta.is_one() {
                body(Self { alpha, beta: Beta::One });
            } else {
                body(Self { alpha, beta: Beta::Other(Factor::real(beta.re())) });
            }
        } else if beta.is_zero() {
            body(Self { alpha: Some(Factor::new(alpha, false)), beta: Beta::Zero });
        } else {
            body(Self {
                alpha: Some(Factor::real_if_possible(alpha, false)),
                beta: Beta::Other(Factor::real_if_possible(beta, false)),
            });
        }
    }

    /// The same, with two more places for an update that is `plain`.
    #[inline(always)]
    pub unsafe fn with_plain(plain: Option<Plain>, update: Update<T>, body: impl Fn(Self)) {
        match plain {
            Some(Plain::Copy) => body(Self { alpha: None, beta: Beta::Zero }),
            Some(Plain::Add) => body(Self { alpha: None, beta: Beta::One }),
            None => Self::with(update, body),
        }
    }

    /// The new value of a register of C. A zero beta does not ask for the `old` one.
    #[inline(always)]
    pub unsafe fn apply(self, x: Lanes<T, S>, old: impl Fn() -> Lanes<T, S>) -> Lanes<T, S> {
        if let Beta::Zero = self.beta {
            return if let Some(alpha) = self.alpha { alpha.times(x) } else { x };
        }
        let old = old();
        let addend = if let Beta::Other(beta) = self.beta { beta.times(old) } else { old };
        if let Some(alpha) = self.alpha { alpha.times_plus(x, addend) } else { x.add(addend) }
    }

    #[inline(always)]
    pub unsafe fn merge(self, from: *const T, to: *mut T, len: usize) {
        self.apply(
            Lanes::load_some(from, len),
            #[inline(always)]
            || Lanes::load_some(to, len),
        )
        .store_some(to, len);
    }
}

/// One register's worth of a walk along vectors.
#[derive(Clone, Copy)]
pub struct Place {
    pub index: usize,
    pub len: usize,
    /// Whether the vectors are contiguous. If not, `len` is one.
    pub unit: bool,
}

impl Place {
    #[inline(always)]
    pub fn of<T: Scalar, A>(self, x: &Vector<T, A>) -> *mut T {
        if self.unit { x.address(0).wrapping_add(self.index) } else { x.address(self.index) }
    }

    #[inline(always)]
    pub unsafe fn load<T: Scalar, S: Simd, A>(self, x: &Vector<T, A>) -> Lanes<T, S> {
        Lanes::load_some(self.of(x), self.len)
    }

    #[inline(always)]
    pub unsafe fn store<T: Scalar, S: Simd>(self, y: &VectorMut<T>, value: Lanes<T, S>) {
        value.store_some(self.of(y), self.len);
    }
}

/// Visits the contiguous vector `y` a register at a time.
#[inline(always)]
pub unsafe fn walk_contiguous<T: Scalar, S: Simd>(y: &VectorMut<T>, visit: impl Fn(Place)) {
    const UNROLL: usize = 8;
    let (n, len) = (y.len(), Lanes::<T, S>::LEN);
    let mut index = 0;
    if n * size_of::<T>() >= ALIGN_FROM {
        // Stores that straddle cache lines cost double.
        index = y.address(0).addr().wrapping_neg() % S::BYTES / size_of::<T>();
        if index > 0 {
            visit(Place { index: 0, len: index, unit: true });
        }
    }
    while index + UNROLL * len <= n {
        for u in 0..UNROLL {
            visit(Place { index: index + u * len, len, unit: true });
        }
        index += UNROLL * len;
    }
    for _ in 1..UNROLL {
        if index + len > n {
            break;
        }
        visit(Place { index, len, unit: true });
        index += len;
    }
    if index < n {
        require(n - index < len);
        visit(Place { index, len: n - index, unit: true });
    }
}

/// Leaves strided vectors to the same kernel on registers of one block. They go an element at a
/// time, and a wide register would only halve the rate.
macro_rules! narrow_if {
    ($strided:expr, $kernel:ident $arguments:tt) => {
        if const { S::BYTES > $crate::simd::BLOCK } && $strided {
            return $kernel::<T, S::Block, MV, NR> $arguments;
        }
    };
}
pub(super) use narrow_if;

/// Visits `x` and `y` together, in order. Vectors that are strided, or so close that a register
/// would span both, go an element at a time.
#[inline(always)]
unsafe fn walk<T: Scalar, S: Simd>(x: Vector<T>, y: &VectorMut<T>, visit: impl Fn(Place)) {
    let gap = x.address(0).addr().abs_diff(y.address(0).addr());
    if x.inc() == 1 && y.inc() == 1 && (gap == 0 || gap >= S::BYTES) {
        return walk_contiguous::<T, S>(y, visit);
    }
    let one = |index| Place { index, len: 1, unit: false };
    for quad in 0..y.len() / 4 {
        for u in 0..4 {
            visit(one(4 * quad + u));
        }
    }
    for index in y.len() / 4 * 4..y.len() {
        visit(one(index));
    }
}

#[inline(always)]
pub unsafe fn conj_axpy<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    alpha: T,
    conj: bool,
    xy: Pair<T>,
) {
    narrow_if!(xy.is_strided(), conj_axpy(alpha, conj, xy));
    let (x, y) = &xy.into_parts();
    let alpha = Factor::<T, S>::new(alpha, conj);
    walk::<T, S>(
        *x,
        y,
        #[inline(always)]
        |at| at.store(y, alpha.times_plus(at.load(x), at.load(y))),
    );
}

#[inline(always)]
pub unsafe fn axpby<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    update: Update<T>,
    xy: Pair<T>,
) {
    narrow_if!(xy.is_strided(), axpby(update, xy));
    let (x, y) = &xy.into_parts();
    Updater::<T, S>::with(
        update,
        #[inline(always)]
        |updater| {
            walk::<T, S>(
                *x,
                y,
                #[inline(always)]
                |at| updater.merge(at.of(x), at.of(y), at.len),
            );
        },
    );
}

#[inline(always)]
pub unsafe fn scal<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    alpha: T,
    x: VectorMut<T>,
) {
    narrow_if!(x.inc() != 1, scal(alpha, x));
    let (alpha, x) = (Factor::<T, S>::new(alpha, false), &x);
    walk::<T, S>(
        x.rb(),
        x,
        #[inline(always)]
        |at| at.store(x, alpha.times_unfused(at.load(x))),
    );
}

#[inline(always)]
pub unsafe fn rotate<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    h: &[T::Real; 4],
    xy: Pair<T, Write>,
) {
    narrow_if!(xy.is_strided(), rotate(h, xy));
    let (x, y) = &xy.into_parts();
    let h =
        [Lanes::<T, S>::splat(h[0]), Lanes::splat(h[1]), Lanes::splat(h[2]), Lanes::splat(h[3])];
    walk::<T, S>(
        x.rb(),
        y,
        #[inline(always)]
        |at| {
            let (u, v) = (at.load::<T, S, _>(x), at.load::<T, S, _>(y));
            at.store(y, v.mul_add(h[3], u.mul(h[2])));
            at.store(x, u.mul_add(h[0], v.mul(h[1])));
        },
    );
}

#[inline(always)]
pub unsafe fn swap<T: Scalar, S: Simd, const MV: usize, const NR: usize>(xy: Pair<T, Write>) {
    narrow_if!(xy.is_strided(), swap(xy));
    let (x, y) = &xy.into_parts();
    walk::<T, S>(
        x.rb(),
        y,
        #[inline(always)]
        |at| {
            let (u, v) = (at.load::<T, S, _>(x), at.load::<T, S, _>(y));
            at.store(x, v);
            at.store(y, u);
        },
    );
}

#[inline(always)]
pub unsafe fn copy_vector<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    conj: bool,
    xy: Pair<T>,
) {
    narrow_if!(xy.is_strided(), copy_vector(conj, xy));
    let (x, y) = &xy.into_parts();
    walk::<T, S>(
        *x,
        y,
        #[inline(always)]
        |at| at.store(y, at.load::<T, S, _>(x).conj_if(conj)),
    );
}

#[inline(always)]
pub unsafe fn merge<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    update: &Update<T>,
    from: Mat<T>,
    to: MatMut<T>,
    region: Region,
) {
    assert!(from.shape() == to.shape() && from.is_column_major() && to.is_column_major());
    let len = Lanes::<T, S>::LEN;
    Updater::<T, S>::with(
        *update,
        #[inline(always)]
        |updater| {
            for j in 0..to.cols() {
                let core::ops::Range { start: mut i, end } = region.span(j, to.rows());
                let (from, to) = (from.address(0, j), to.address(0, j));
                while i + len <= end {
                    updater.merge(from.add(i), to.add(i), len);
                    i += len;
                }
                if i < end {
                    updater.merge(from.add(i), to.add(i), end - i);
                }
            }
        },
    );
}
