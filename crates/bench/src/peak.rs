//! One core's limit: independent multiply-adds on registers.

use std::{hint::black_box, time::Instant};

const STEPS: usize = 1_000_000;
const ROUNDS: usize = 200;

/// Defines a function that runs enough chains to hide the latency, and returns its flops.
macro_rules! burn {
    ($name:ident, $features:literal, $chains:literal, $splat:ident, |$sum:ident, $x:ident| $step:expr) => {
        #[target_feature(enable = $features)]
        fn $name() -> usize {
            let $x = black_box($splat(0.5));
            let mut sums = black_box([$x; $chains]);
            for _ in 0..STEPS {
                for slot in &mut sums {
                    let $sum = *slot;
                    *slot = $step;
                }
            }
            2 * STEPS * size_of_val(&black_box(sums)) / size_of::<f32>()
        }
    };
}

#[cfg(target_arch = "x86_64")]
fn burn_widest() -> Option<usize> {
    use std::arch::x86_64::*;
    burn!(sse2, "sse2", 14, _mm_set1_ps, |sum, x| _mm_add_ps(_mm_mul_ps(sum, x), x));
    burn!(avx, "avx", 14, _mm256_set1_ps, |sum, x| _mm256_add_ps(_mm256_mul_ps(sum, x), x));
    burn!(fma, "fma", 12, _mm256_set1_ps, |sum, x| _mm256_fmadd_ps(sum, x, x));
    burn!(avx512, "avx512f", 12, _mm512_set1_ps, |sum, x| _mm512_fmadd_ps(sum, x, x));
    // SAFETY: each runs only where its feature was detected, and every x86-64 has SSE2.
    Some(unsafe {
        match () {
            () if is_x86_feature_detected!("avx512f") => avx512(),
            () if is_x86_feature_detected!("fma") => fma(),
            () if is_x86_feature_detected!("avx") => avx(),
            () => sse2(),
        }
    })
}

#[cfg(target_arch = "aarch64")]
fn burn_widest() -> Option<usize> {
    use std::arch::aarch64::*;
    burn!(neon, "neon", 24, vdupq_n_f32, |sum, x| vfmaq_f32(sum, x, x));
    // SAFETY: every aarch64 Linux has NEON.
    Some(unsafe { neon() })
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn burn_widest() -> Option<usize> {
    None
}

/// In single precision; double is half of it. `None` on an architecture without a loop here.
pub fn peak_single_gflops() -> Option<f64> {
    (0..ROUNDS).try_fold(0.0_f64, |best, _| {
        let start = Instant::now();
        Some(best.max(burn_widest()? as f64 / start.elapsed().as_secs_f64() / 1e9))
    })
}
