//! The secular equation 1/rho + sum(z_i^2 / (d_i - x)) = 0, whose roots are the eigenvalues of
//! diag(d) + rho z z'. For singular values, d and x are squares.
//!
//! The iteration is the "middle way" of R.-C. Li, *Solving secular equations stably and
//! efficiently*, LAPACK Working Note 89. It replaces the poles on each side by the nearest one,
//! weighted to match their value and slope, and solves the quadratic that is left.

use crate::context::Context;
use crate::kernel::{Element, Root};
use crate::lapack::Failure;
use crate::scalar::Real;
use crate::tuning::{DIVIDED_BYTES, VECTOR_UNIT};
use crate::view::{Vector, VectorMut};

/// The passes over the poles that a root takes, and the cycles of its scalar work.
const SECULAR_ROOT: (usize, usize) = (4, 600);

/// Far more than the two to five that a root takes. Bisection alone would be done by then.
const MOST_STEPS: usize = 200;

/// The poles d increase strictly, no z is zero, and rho is positive.
#[derive(Clone, Copy)]
pub struct Secular<'a, R> {
    pub poles: Vector<'a, R>,
    pub z: Vector<'a, R>,
    pub rho: R,
    /// Whether it is the squares of `poles` that count.
    pub squared: bool,
}

/// The cost of dividing once for each element of an m by n matrix.
pub fn divisions<R>(m: usize, n: usize) -> usize {
    m * n * size_of::<R>() / DIVIDED_BYTES
}

/// constant + weights[0] / (poles[0] - x) + weights[1] / (poles[1] - x). One of the poles is zero,
/// so that a root close to it comes out to full precision.
struct Model {
    constant: f64,
    poles: [f64; 2],
    weights: [f64; 2],
}

impl Model {
    /// The root between the poles, or the one beyond them. There may be none of the latter.
    #[inline(always)]
    fn root(&self, beyond: bool) -> Option<f64> {
        let &Self { constant: c, poles: [p, q], weights: [s, t] } = self;
        // c x^2 - a x + b = 0, with the discriminant written so that nothing cancels.
        let (a, b) = (c * (p + q) + s + t, s * q + t * p);
        let radical = ((c * (q - p) - s + t).powi(2) + 4.0 * s * t).sqrt();
        let radical = if beyond { radical } else { -radical };
        let (above, below) =
            if (a >= 0.0) == beyond { (a + radical, 2.0 * c) } else { (2.0 * b, a - radical) };
        (below != 0.0).then(|| above / below)
    }
}

impl<R: Real + Element> Secular<'_, R> {
    fn at(&self, [pole, offset]: [R; 2]) -> Root<R> {
        Root { pole, offset, squared: self.squared }
    }

    /// The eigenvalue or the singular value that a root stands for.
    pub fn value(&self, [pole, offset]: [R; 2]) -> R {
        if !self.squared {
            return pole + offset;
        }
        // Behind the black box, the compiler cannot compute this first and choose afterwards.
        let offset = core::hint::black_box(offset);
        pole + offset / (pole + (pole * pole + offset).sqrt())
    }

    /// Each root, as the nearest pole and the offset from that.
    pub fn roots(&self, cx: Context, roots: &mut [[R; 2]]) -> Result<(), Failure> {
        let k = roots.len();
        let threads = cx.threads_for(SECULAR_ROOT.0 * divisions::<R>(k, k) + SECULAR_ROOT.1 * k);
        threads.by_rows(VectorMut::from_slice(roots), 4, threads.tasks(), |at, mut roots| {
            for (here, j) in at.enumerate() {
                let root = self.root(cx, j);
                roots.set(here, root.map_or([R::nan(); 2], |root| [root.pole, root.offset]));
            }
        });
        if roots.iter().any(|root| root[1].is_nan()) { Err(Failure::NoConvergence) } else { Ok(()) }
    }

    /// The z for which those roots are exact, up to a factor sqrt(rho). Vectors made from it are
    /// orthogonal however close the roots lie: M. Gu and S. C. Eisenstat, *A stable and efficient
    /// algorithm for the rank-one modification of the symmetric eigenproblem*, 1994.
    pub fn exact_z(&self, cx: Context, roots: &[[R; 2]], z: &mut [R]) {
        let (poles, k) = (self.poles, roots.len());
        let threads = cx.threads_for(divisions::<R>(k, k));
        // z_i^2 is (root_i - pole_i) times (pole_i - root_j) / (pole_i - pole_j) for every other j.
        threads.by_rows(VectorMut::from_slice(z), VECTOR_UNIT, threads.tasks(), |rows, mut z| {
            for (here, i) in rows.clone().enumerate() {
                z.set(here, -self.at(roots[i]).up_to(poles.get(i)));
            }
            for (j, &root) in roots.iter().enumerate() {
                let inside = |i: usize| i.clamp(rows.start, rows.end);
                for side in [rows.start..inside(j), inside(j + 1)..rows.end] {
                    let part = z.rb_mut().slice(side.start - rows.start..side.end - rows.start);
                    cx.spectral().secular_factor(
                        poles.slice(side),
                        self.at(root),
                        poles.get(j),
                        part,
                    );
                }
            }
            for (here, i) in rows.enumerate() {
                z.set(here, z.get(here).sqrt().copysign(self.z.get(i)));
            }
        });
    }

    /// Root `j`, which lies between pole `j` and the next.
    fn root(&self, cx: Context, j: usize) -> Option<Root<R>> {
        let (&Self { poles, z, rho, .. }, k, half) = (self, self.poles.len(), R::of(0.5));
        if k == 1 {
            return Some(self.at([poles.get(0), rho * z.get(0).powi(2)]));
        }
        // The last root has no pole above it, so its model has the two below.
        let (last, cut, constant) = (j + 1 == k, (j + 1).min(k - 1), rho.recip());
        let near = [cut - 1, cut].map(|i| poles.get(i));
        let evaluate = |x: Root<R>| {
            let (poles, z) = (poles.split_at(cut), z.split_at(cut));
            [
                cx.spectral().secular_sums(poles.0, z.0, x),
                cx.spectral().secular_sums(poles.1, z.1, x),
            ]
        };

        // The first guess is halfway, and shows from which pole to measure.
        let width = match last {
            true => rho * cx.kernels().dot(z, false, z),
            false => self.at([near[0], R::ZERO]).up_to(near[1]),
        };
        let mut x = self.at([poles.get(j), half * width]);
        let (mut low, mut high) = (R::ZERO, if last { width + width } else { width });
        for step in 0..MOST_STEPS {
            let [[below, below_slope], [above, above_slope]] = evaluate(x);
            let value = constant + below + above;
            if step == 0 && !last && value < R::ZERO {
                (x, low, high) = (self.at([near[1], -x.offset]), -width, R::ZERO);
            }
            let rounding = R::of(4.0) * (constant + below.abs() + above.abs())
                + x.offset.abs() * (below_slope + above_slope);
            // A step that lands too near a pole has an infinite slope, which proves nothing.
            if value.is_nan() || (value.abs() <= R::epsilon() * rounding && rounding.is_finite()) {
                return (!value.is_nan()).then_some(x);
            }
            *if value < R::ZERO { &mut low } else { &mut high } = x.offset;

            // From afar, the slopes say little about the weights of the nearest poles.
            let gaps = near.map(|pole| x.up_to(pole).widen());
            let terms = match step {
                0 => [0, 1].map(|side| z.get(cut - 1 + side).widen().powi(2) / gaps[side]),
                _ => [below_slope.widen() * gaps[0], above_slope.widen() * gaps[1]],
            };
            let model = Model {
                constant: value.widen() - terms[0] - terms[1],
                poles: near.map(|pole| self.at([x.pole, R::ZERO]).up_to(pole).widen()),
                weights: [terms[0] * gaps[0], terms[1] * gaps[1]],
            };
            let is_inside = |offset: &R| low < *offset && *offset < high;
            let middle = Some(half * (low + high));
            match model.root(last).map(R::of).filter(is_inside).or(middle.filter(is_inside)) {
                Some(offset) => x.offset = offset,
                None => return Some(x),
            }
        }
        None
    }
}
