//! The secular equation 1/rho + sum(z_i^2 / (d_i - x)) = 0, whose roots are the eigenvalues of
//! diag(d) + rho z z'.
//!
//! The iteration is the "middle way" of R.-C. Li, *Solving secular equations stably and
//! efficiently*, LAPACK Working Note 89. It replaces the poles on each side by the nearest one,
//! weighted to match their value and slope, and solves the quadratic that is left.

use crate::kernel::{Element, Kernels, Root};
use crate::scalar::Real;
use crate::view::Vector;

/// Far more than the two to five that a root takes. Bisection alone would be done by then.
const MOST_STEPS: usize = 200;

/// The poles d increase strictly, no z is zero, and rho is positive.
#[derive(Clone, Copy)]
pub struct Secular<'a, R> {
    pub poles: Vector<'a, R>,
    pub z: Vector<'a, R>,
    pub rho: R,
}

/// constant + weights[0] / (poles[0] - x) + weights[1] / (poles[1] - x). One of the poles is zero,
/// so that a root close to it comes out to full precision.
struct Model<R> {
    constant: R,
    poles: [R; 2],
    weights: [R; 2],
}

impl<R: Real> Model<R> {
    /// The root between the poles, or the one beyond them. There may be none of the latter.
    fn root(&self, beyond: bool) -> Option<R> {
        let &Self { constant: c, poles: [p, q], weights: [s, t] } = self;
        // c x^2 - a x + b = 0, with the discriminant written so that nothing cancels.
        let (a, b, two) = (c * (p + q) + s + t, s * q + t * p, R::of(2.0));
        let radical = ((c * (q - p) - s + t).powi(2) + two * two * s * t).sqrt();
        let radical = if beyond { radical } else { -radical };
        let (above, below) =
            if (a >= R::ZERO) == beyond { (a + radical, two * c) } else { (two * b, a - radical) };
        (below != R::ZERO).then(|| above / below)
    }
}

impl<R: Real + Element> Secular<'_, R> {
    /// Root `j`, which lies between pole `j` and the next. NaN in the data gives none.
    pub fn root(&self, kernels: &Kernels<R>, j: usize) -> Option<Root<R>> {
        let (&Self { poles, z, rho }, k, half) = (self, self.poles.len(), R::of(0.5));
        if k == 1 {
            return Some(Root { pole: poles.get(0), offset: rho * z.get(0).powi(2) });
        }
        // The last root has no pole above it, so its model has the two below.
        let (last, cut) = (j + 1 == k, (j + 1).min(k - 1));
        let near = [cut - 1, cut].map(|i| poles.get(i));
        let evaluate = |x: Root<R>| {
            let (poles, z) = (poles.split_at(cut), z.split_at(cut));
            [kernels.secular_sums(poles.0, z.0, x), kernels.secular_sums(poles.1, z.1, x)]
        };

        // The first guess is halfway, and shows from which pole to measure.
        let width = if last { rho * kernels.dot(z, false, z) } else { near[1] - near[0] };
        let mut x = Root { pole: poles.get(j), offset: half * width };
        let (mut low, mut high) = (R::ZERO, if last { width + width } else { width });
        for step in 0..MOST_STEPS {
            let [[below, below_slope], [above, above_slope]] = evaluate(x);
            let value = rho.recip() + below + above;
            if step == 0 && !last && value < R::ZERO {
                (x, low, high) = (Root { pole: near[1], offset: -x.offset }, -width, R::ZERO);
            }
            let rounding = R::of(4.0) * (rho.recip() + below.abs() + above.abs())
                + x.offset.abs() * (below_slope + above_slope);
            if value.is_nan() || value.abs() <= R::epsilon() * rounding {
                return value.is_finite().then_some(x);
            }
            *if value < R::ZERO { &mut low } else { &mut high } = x.offset;

            // From afar, the slopes say little about the weights of the nearest poles.
            let gaps = near.map(|pole| x.up_to(pole));
            let weights = match step {
                0 => [cut - 1, cut].map(|i| z.get(i).powi(2)),
                _ => [below_slope * gaps[0] * gaps[0], above_slope * gaps[1] * gaps[1]],
            };
            let constant = value - weights[0].quotient(gaps[0]) - weights[1].quotient(gaps[1]);
            let model = Model { constant, poles: near.map(|pole| pole - x.pole), weights };
            let is_inside = |offset: &R| low < *offset && *offset < high;
            let middle = Some(half * (low + high));
            match model.root(last).filter(is_inside).or(middle.filter(is_inside)) {
                Some(offset) => x.offset = offset,
                None => return Some(x),
            }
        }
        None
    }
}
