//! The routines that construct rotations.

use super::level1::modified_rotation;
use crate::case::Case;
use crate::harness::Storage::Contiguous;
use crate::matrix::Matrix;
use crate::scalar::{Number, ONE, POISON, ZERO, abs1};
use crate::{Verdict, ensure};

fn check_near(what: &str, got: Number, want: Number, bound: f64) -> Verdict {
    ensure!(abs1(got - want) <= bound, "{what} is {got:e}, not {want:e} within {bound:.1e}");
    Ok(())
}

pub fn rotg(case: &mut Case) -> Verdict {
    let (kind, limit) = (case.kind, case.kind.max_exponent());
    // The squares of a and b may well be out of range, but r is not.
    let exponent = case.rng.i32(-limit + 60..limit - 3);
    let scale = 2f64.powi(case.pick(&[exponent, exponent, 0, limit - 3]));
    let [a, mut b] =
        [(); 2].map(|()| case.number() * case.pick(&[1.0, 1.0, 1.0, 0.5f64.powi(30), 0.0]));
    if case.one_in(8) {
        b = case.pick(&[a, -a]);
    }
    let mut call = case.call();
    let (r, z) =
        (call.variable("a", a * scale, kind.complex), call.variable("b", b * scale, kind.complex));
    let c = call.variable("c", POISON.into(), false);
    let s = call.variable("s", Number::new(POISON, POISON), kind.complex);
    let outcome = call.run()?;

    let norm = a.norm().hypot(b.norm());
    let leader = if kind.complex || a.norm() > b.norm() { a } else { b };
    let sign = if leader == ZERO { ONE } else { leader / leader.norm() };
    let (want_c, want_s) = match norm {
        0.0 => (ONE, ZERO),
        _ if kind.complex => ((a.norm() / norm).into(), sign * b.conj() / norm),
        _ => (sign * a / norm, sign * b / norm),
    };
    let want_z = match () {
        () if kind.complex => b * scale,
        () if b == ZERO || a.norm() > b.norm() => want_s,
        () if a == ZERO => ONE,
        () => want_c.inv(),
    };
    let results =
        [("r", r, sign * norm * scale), ("c", c, want_c), ("s", s, want_s), ("b", z, want_z)];
    for (what, out, want) in results {
        check_near(what, outcome.number(out), want, 6.0 * kind.epsilon() * abs1(want)).map_err(
            |problem| format!("for a = {:e}, b = {:e}: {problem}", a * scale, b * scale),
        )?;
    }
    Ok(())
}

pub fn rotmg(case: &mut Case) -> Verdict {
    case.avoid_integers();
    let kind = case.kind;
    // Weights beyond 2^24 and 2^48, either way, are rescaled once and twice.
    let mut weight = || {
        let reach = case.pick(&[2, 30, 55]);
        (case.real().abs() * 2f64.powi(case.rng.i32(-reach..=reach))).max(2f64.powi(-58))
    };
    let mut inputs = [weight(), weight(), case.real(), case.real()];
    match case.rng.u8(..24) {
        index @ 0..4 => inputs[usize::from(index)] = 0.0,
        4 => inputs[0] *= -1.0,
        5 | 6 => inputs[1] *= -1.0,
        7 => inputs[case.rng.usize(..2)] = f64::INFINITY,
        _ => {}
    }
    let [d1, d2, x, y] = inputs;
    let mut call = case.call();
    call.may_raise = d1.is_infinite() || d2.is_infinite();
    let outs = [("d1", d1), ("d2", d2), ("x1", x)]
        .map(|(name, value)| call.variable(name, value.into(), false));
    const UNSET: f64 = 77.0;
    let param =
        call.real("y1", y).output("param", &Matrix::vector(false, &[UNSET.into(); 5]), Contiguous);
    let outcome = call.run()?;
    if call.may_raise {
        // There is no right answer. It is enough that the call came back, unlike Netlib's.
        return Ok(());
    }
    let results = outs.map(|out| outcome.number(out).re);
    let param = [0, 1, 2, 3, 4].map(|i| outcome.matrix(param).get(i, 0).re);
    let verdict = || {
        ensure!([-2.0, -1.0, 0.0, 1.0].contains(&param[0]), "the flag has no meaning");
        let (h, defined) = modified_rotation(param);
        ensure!(
            (0..5).all(|i| defined[i] == (param[i] != UNSET)),
            "the flag defines other entries"
        );
        if d1 >= 0.0 && d2 * y == 0.0 {
            ensure!(param[0] == -2.0 && results == [d1, d2, x], "nothing was to be done");
        } else if d1 < 0.0 || d1 * x * x + d2 * y * y <= 0.0 {
            ensure!(
                param == [-1.0, 0.0, 0.0, 0.0, 0.0] && results == [0.0; 3],
                "all was to be zero"
            );
        } else {
            check_modified(inputs, results, h, kind.epsilon())?;
        }
        Ok(())
    };
    verdict()
        .map_err(|problem: String| format!("{inputs:?} gave {results:?} and {param:?}: {problem}"))
}

/// H must clear y, keep the weighted norm (H' E H = D) and leave the new weights E in range.
fn check_modified(
    [d1, d2, x, y]: [f64; 4],
    [e1, e2, r]: [f64; 3],
    h: [[f64; 2]; 2],
    epsilon: f64,
) -> Verdict {
    let check = |what, [first, second]: [f64; 2], want: f64| {
        let bound = 8.0 * epsilon * (first.abs() + second.abs());
        check_near(what, (first + second).into(), want.into(), bound)
    };
    check("the new x", [h[0][0] * x, h[0][1] * y], r)?;
    check("the new weighted y", [e2 * h[1][0] * x, e2 * h[1][1] * y], 0.0)?;
    for (i, j, want) in [(0, 0, d1), (1, 1, d2), (0, 1, 0.0)] {
        check("an entry of H' E H", [e1 * h[0][i] * h[0][j], e2 * h[1][i] * h[1][j]], want)?;
    }
    let in_range = |e: f64| e == 0.0 || e.abs().log2().abs() < 24.001;
    ensure!(in_range(e1) && in_range(e2), "a weight was not rescaled");
    Ok(())
}
