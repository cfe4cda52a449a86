//! Setting up plane rotations.

use crate::scalar::{Real, Scalar};
use num_traits::{Float, One, Zero};

/// `(scale, norm)`, whose product is the length of `(a, b)` though it may not be representable.
fn length<R: Real>(a: R, b: R) -> (R, R) {
    let scale = a.abs().max(b.abs()).min(R::max_value());
    let (a, b) = (a.quotient(scale), b.quotient(scale));
    (scale, (a * a + b * b).sqrt())
}

/// The rotation that takes `(a, b)` to `(r, 0)`, as `[r, z, c, s]`. Both c and s follow from z.
pub fn rotg<R: Real>(a: R, b: R) -> [R; 4] {
    let (zero, one) = (R::zero(), R::one());
    if b.is_zero() {
        return [a, zero, one, zero];
    }
    if a.is_zero() {
        return [b, one, zero, one];
    }
    let a_leads = a.abs() > b.abs();
    let (scale, norm) = length(a, b);
    let norm = norm.copysign(if a_leads { a } else { b });
    let (c, s) = (a.quotient(scale).quotient(norm), b.quotient(scale).quotient(norm));
    let z = match (a_leads, c.is_zero()) {
        (true, _) => s,
        (false, true) => one,
        (false, false) => c.recip(),
    };
    [scale * norm, z, c, s]
}

/// The same for complex numbers, as `(r, c, s)`. r has the phase of a.
pub fn complex_rotg<T: Scalar>(a: T, b: T) -> (T, T::Real, T) {
    if b.is_zero() {
        return (a, T::Real::one(), T::zero());
    }
    let polar = |z: T| {
        let (scale, norm) = length(z.re(), z.im());
        (scale, norm, z.over(T::real(scale)).over(T::real(norm)))
    };
    let (b_scale, b_norm, b_phase) = polar(b);
    if a.is_zero() {
        return (T::real(b_scale * b_norm), T::Real::zero(), b_phase.conj_if(true));
    }
    let (a_scale, a_norm, a_phase) = polar(a);
    let scale = a_scale.max(b_scale);
    let (a_size, b_size) = (a_scale.quotient(scale) * a_norm, b_scale.quotient(scale) * b_norm);
    let norm = (a_size * a_size + b_size * b_size).sqrt();
    (
        a_phase.scaled(norm).scaled(scale),
        a_size.quotient(norm),
        (a_phase * b_phase.conj_if(true)).scaled(b_size.quotient(norm)),
    )
}

/// A square-root-free rotation: H by rows, and the flag that says which entries are implied.
pub struct ModifiedRotation<R> {
    pub flag: i8,
    pub h: [R; 4],
}

impl<R: Real> ModifiedRotation<R> {
    /// Where each entry of H lies in the `param` array, and its value if `flag` implies it.
    pub fn layout(flag: i8) -> [(usize, Option<R>); 4] {
        let (zero, one) = (Some(R::zero()), Some(R::one()));
        let implied = match flag {
            -2 => [one, zero, zero, one],
            -1 => [None; 4],
            0 => [one, None, None, one],
            _ => [None, one, Some(-R::one()), None],
        };
        [(1, implied[0]), (3, implied[1]), (2, implied[2]), (4, implied[3])]
    }
}

/// The H that zeroes the second component of `(sqrt(d1) x, sqrt(d2) y)`. It updates d1, d2 and x.
pub fn rotmg<R: Real>(d: &mut [R; 2], x: &mut R, y: R) -> ModifiedRotation<R> {
    let (zero, one) = (R::zero(), R::one());
    let (p1, p2) = (d[0] * *x, d[1] * y);
    let negative = d[0] < zero;
    if !negative && p2.is_zero() {
        return ModifiedRotation { flag: -2, h: [one, zero, zero, one] };
    }
    let x_leads = (p1 * *x).abs() > (p2 * y).abs();
    let mut rotation = match (negative, x_leads) {
        (true, _) => None,
        (false, true) => {
            Some(ModifiedRotation { flag: 0, h: [one, p2.quotient(p1), -y.quotient(*x), one] })
        }
        (false, false) => {
            Some(ModifiedRotation { flag: 1, h: [p1.quotient(p2), one, -one, x.quotient(y)] })
        }
    };
    let determinant = |h: [R; 4]| h[0] * h[3] - h[1] * h[2];
    rotation = rotation.filter(|r| {
        if x_leads {
            determinant(r.h) > zero
        } else {
            (p2 * y).partial_cmp(&zero) != Some(core::cmp::Ordering::Less)
        }
    });
    let Some(mut rotation) = rotation else {
        (*d, *x) = ([zero; 2], zero);
        return ModifiedRotation { flag: -1, h: [zero; 4] };
    };
    let u = determinant(rotation.h);
    let [d1, d2] = d.map(|weight| weight.quotient(u));
    (*d, *x) = if x_leads { ([d1, d2], *x * u) } else { ([d2, d1], y * u) };

    // Keeps each weight within 4096 squared of one, by moving powers of two into its row of H.
    let (gamma, limit) = (R::of(4096.0), R::of(4096.0 * 4096.0));
    for (row, weight) in d.iter_mut().enumerate() {
        while weight.is_finite()
            && !weight.is_zero()
            && (weight.abs() <= limit.recip() || weight.abs() >= limit)
        {
            let by = if weight.abs() >= limit { gamma } else { gamma.recip() };
            *weight = weight.quotient(by * by);
            rotation.h[2 * row..][..2].iter_mut().for_each(|entry| *entry *= by);
            *x *= if row == 0 { by } else { one };
            rotation.flag = -1;
        }
    }
    rotation
}
