//! Sweeps of the root-free QR iteration: one alone, or several with a lane each.

use crate::scalar::Real;
use crate::simd::{Lanes, Simd, unpaired};
use core::ops::Range;

/// The sweeps that go together, each `SWEEP_LAG` rows ahead of the next. One needs what that before
/// it left two steps earlier, and the third step hides the way through memory.
pub const SWEEPS: usize = 4;
pub const SWEEP_LAG: usize = 3;

/// What one step of a sweep leaves for the next. The last three are squares.
pub struct Sweep<R> {
    shift: R,
    gamma: R,
    pivot: R,
    cosine: R,
    sine: R,
}

impl<R: Real> Sweep<R> {
    #[inline(always)]
    pub fn start(d: &[R], shift: R) -> Self {
        let gamma = d[0] - shift;
        Self { shift, gamma, pivot: gamma * gamma, cosine: R::one(), sine: R::ZERO }
    }

    /// The next pivot is gamma^2 / cosine, a quotient of two numbers that vanish together. It is
    /// right only while both have all their digits, and otherwise its limit must be taken. LAPACK
    /// does so only for a cosine of exactly zero, and errs in between.
    #[inline(always)]
    pub fn step(&mut self, d: &mut [R], squares: &mut [R], i: usize) {
        let Self { shift, gamma, pivot, cosine, sine } = self;
        let (beside, sum) = (squares[i], *pivot + squares[i]);
        if i > 0 {
            squares[i - 1] = *sine * sum;
        }
        if *pivot < R::min_positive_value() * beside.max(R::one()) {
            // The pivot or the cosine would be subnormal. Unsquared, the pivot is under the root of
            // the least normal number, in itself or beside e, and taking it for zero changes the
            // matrix by no more. The rotation is then an exchange.
            // Behind the black box, the compiler cannot divide first and choose afterwards.
            d[i] = core::hint::black_box(d[i + 1]);
            (*pivot, *gamma, *cosine, *sine) = (*cosine * beside, R::ZERO, R::ZERO, R::one());
            return;
        }
        // The secant is divided out apart, so that the next pivot waits for one division only.
        let (earlier, secant) = (*gamma, unpaired(sum / *pivot));
        (*cosine, *sine) = (unpaired(*pivot / sum), unpaired(beside / sum));
        *gamma = unpaired(*cosine * (d[i + 1] - *shift)) - unpaired(*sine * earlier);
        d[i] = earlier + (d[i + 1] - *gamma);
        *pivot = *gamma * (*gamma * secant);
    }

    #[inline(always)]
    pub fn finish(self, d: &mut [R], squares: &mut [R]) {
        let last = squares.len();
        (d[last], squares[last - 1]) = (self.shift + self.gamma, self.sine * self.pivot);
    }
}

/// The same operations as `Sweep::step`, in as many blocks as the sweeps fill.
#[inline(always)]
pub unsafe fn sweep_steps<T: Real, S: Simd, const MV: usize, const NR: usize>(
    sweeps: &mut [Sweep<T>; SWEEPS],
    d: &mut [T],
    squares: &mut [T],
    rows: Range<usize>,
) -> usize {
    let lead = |sweep: usize| (SWEEPS - 1 - sweep) * SWEEP_LAG;
    assert!(rows.start > 0 && rows.end + lead(0) <= squares.len() && squares.len() < d.len());
    let (d, squares, len) = (d.as_mut_ptr(), squares.as_mut_ptr(), Lanes::<T, S::Block>::LEN);
    let zero = Lanes::<T, S::Block>::zero();
    macro_rules! gather {
        (|$s:ident| $element:expr) => {{
            let (mut elements, mut blocks) = ([T::ZERO; SWEEPS], [zero; 2]);
            for $s in 0..SWEEPS {
                elements[$s] = $element;
            }
            for u in 0..SWEEPS / len {
                blocks[u] = Lanes::load(elements.as_ptr().add(u * len));
            }
            blocks
        }};
    }
    macro_rules! scatter {
        ($blocks:expr, |$s:ident| $place:expr) => {
            let mut elements = [T::ZERO; SWEEPS];
            for u in 0..SWEEPS / len {
                $blocks[u].store(elements.as_mut_ptr().add(u * len));
            }
            for $s in 0..SWEEPS {
                $place = elements[$s];
            }
        };
    }
    let (minus_shift, mut gamma) = (gather!(|s| -sweeps[s].shift), gather!(|s| sweeps[s].gamma));
    let (mut pivot, mut sine) = (gather!(|s| sweeps[s].pivot), gather!(|s| sweeps[s].sine));
    let (mut cosine, mut i) = (gather!(|s| sweeps[s].cosine), rows.start);
    'rows: while i < rows.end {
        let (beside, next) =
            (gather!(|s| *squares.add(i + lead(s))), gather!(|s| *d.add(i + lead(s) + 1)));
        for u in 0..SWEEPS / len {
            let least =
                beside[u].max(Lanes::splat(T::one())).mul(Lanes::splat(T::min_positive_value()));
            if pivot[u].max(least).any_equal(least) {
                break 'rows;
            }
        }
        let (mut square, mut diagonal) = ([zero; 2], [zero; 2]);
        for u in 0..SWEEPS / len {
            let (sum, earlier) = (pivot[u].add(beside[u]), gamma[u]);
            square[u] = sine[u].mul(sum);
            (cosine[u], sine[u]) = (pivot[u].div(sum), beside[u].div(sum));
            let secant = sum.div(pivot[u]);
            gamma[u] = cosine[u]
                .mul(next[u].add(minus_shift[u]))
                .add(sine[u].mul(earlier.negate(true, true)));
            diagonal[u] = earlier.add(next[u].add(gamma[u].negate(true, true)));
            pivot[u] = gamma[u].mul(gamma[u].mul(secant));
        }
        scatter!(square, |s| *squares.add(i + lead(s) - 1));
        scatter!(diagonal, |s| *d.add(i + lead(s)));
        i += 1;
    }
    scatter!(gamma, |s| sweeps[s].gamma);
    scatter!(pivot, |s| sweeps[s].pivot);
    scatter!(cosine, |s| sweeps[s].cosine);
    scatter!(sine, |s| sweeps[s].sine);
    i
}
