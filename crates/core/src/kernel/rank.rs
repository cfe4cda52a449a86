//! Rank-one and rank-two updates, a column at a time.

use super::columns::contiguous;
use super::elementwise::walk_contiguous;
use crate::scalar::Scalar;
use crate::simd::{Factor, Lanes, Simd};
use crate::view::{BandMut, MatMut, Vector};

#[inline(always)]
unsafe fn rank<T: Scalar, S: Simd, const N: usize>(
    a: &mut BandMut<T>,
    terms: &[(T, Vector<T>, Vector<T>)],
    conj: [bool; 2],
) {
    assert!(terms.len() == N);
    // Views of our own, which no store to A can be thought to change.
    let (a, terms) = (a.rb_mut(), core::array::from_fn::<_, N, _>(|t| terms[t]));
    for t in 0..N {
        contiguous(&terms[t].1, a.rows());
        assert!(terms[t].2.len() == a.cols());
    }
    for j in a.cols_reaching(0..a.rows()) {
        let span = a.span(j);
        let column = &Vector::from_raw(a.column(j).add(span.start), span.len(), 1);
        let mut factors = [Factor::<T, S>::new(T::zero(), false); N];
        for t in 0..N {
            let (alpha, _, y) = terms[t];
            factors[t] = Factor::new(alpha * y.address(j).read().conj_if(conj[1]), conj[0]);
        }
        walk_contiguous::<T, S>(
            column,
            #[inline(always)]
            |at| {
                let mut sum = at.load(column);
                for t in 0..N {
                    let x = terms[t].1.address(0).add(span.start + at.index);
                    sum = factors[t].times_plus(Lanes::load_some(x, at.len), sum);
                }
                at.store(column, sum);
            },
        );
    }
}

#[inline(always)]
pub unsafe fn band_rank<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    a: &mut BandMut<T>,
    terms: &[(T, Vector<T>, Vector<T>)],
    conj: [bool; 2],
) {
    if terms.len() == 1 { rank::<T, S, 1>(a, terms, conj) } else { rank::<T, S, 2>(a, terms, conj) }
}

#[inline(always)]
pub unsafe fn eliminate<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    mut a: MatMut<T>,
    l: Vector<T>,
    u: Vector<T>,
) {
    assert!(a.is_column_major() && u.len() == a.cols());
    contiguous(&l, a.rows());
    for j in 0..a.cols() {
        let (column, factor) = (&a.rb_mut().col(j), Factor::<T, S>::new(-u.get(j), false));
        walk_contiguous::<T, S>(
            column,
            #[inline(always)]
            |at| {
                at.store(column, at.load(column).add(factor.times_unfused(at.load(&l))));
            },
        );
    }
}
