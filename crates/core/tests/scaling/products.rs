//! Products of every shape on 4, 16 and 64 threads.

use super::{MOVE, Outcome, SETS, Set, model};
use keelblas_core::engine::{Operand, multiply};
use keelblas_core::kernel::Update;
use keelblas_core::view::{Mat, MatMut, Op, Region, Uplo, VectorMut};

type Case = ([usize; 3], [Op; 2], Region);

fn product(set: Set, threads: usize, ([m, n, k], ops, region): Case) -> Outcome {
    let (mut operands, mut c) = (vec![0.0; m.max(n) * k], vec![0.0; m * n]);
    let [a, b] = [(m, k, ops[0]), (k, n, ops[1])]
        .map(|(rows, cols, op)| if op.trans { (cols, rows) } else { (rows, cols) });
    let operands = VectorMut::from_slice(&mut operands).into_const();
    let [a, b] = [a, b].map(|(rows, cols)| Mat::within(operands, rows, cols));
    let (a, b) = (Operand::new(a, ops[0]), Operand::new(b, ops[1]));
    let c = MatMut::within(VectorMut::from_slice(&mut c), m, n);
    let outcome = model(set, threads, |cx| multiply(cx, Update::add(), a, b, c, region));
    assert!(outcome.most_scratch <= (4 + threads) << 20, "scratch is past its bound");
    outcome
}

#[test]
fn many_threads_pack_little_more_and_finish_together() {
    const NN: [Op; 2] = [Op::NONE; 2];
    const NT: [Op; 2] = [Op::NONE, Op::TRANS];
    const TN: [Op; 2] = [Op::TRANS, Op::NONE];
    let cases: [Case; _] = [
        ([2000, 2000, 2000], NN, Region::ALL),
        ([4000, 4000, 1000], NT, Region::ALL),
        ([3000, 3000, 1000], TN, Region::ALL),
        ([4000, 4000, 1000], NT, Region::triangle(Uplo::Lower)),
        ([3000, 3000, 1000], TN, Region::triangle(Uplo::Upper)),
        ([100_000, 100, 500], NN, Region::ALL),
        ([100, 100_000, 500], NN, Region::ALL),
        ([100, 100_000, 500], NT, Region::ALL),
        ([200, 200, 1_000_000], NT, Region::ALL),
        ([700, 700, 20_000], NT, Region::ALL),
        ([300, 300, 500_000], TN, Region::triangle(Uplo::Lower)),
    ];
    println!(
        "tile, shape, threads: elements packed, their extra cost, longest task, busiest thread"
    );
    for set @ (lanes, tuning) in SETS {
        let tile = (tuning.tiling.full.vectors * lanes, tuning.tiling.full.cols);
        for case in cases {
            let alone = product(set, 1, case).counts;
            for threads in [4, 16, 64] {
                let Outcome { counts, busiest, longest_task, .. } = product(set, threads, case);
                let extra = counts.packed.saturating_sub(alone.packed) * MOVE;
                let extra = extra as f64 / alone.multiply_adds as f64;
                let [busiest, task] = [busiest, longest_task].map(|share| share * threads as f64);
                println!(
                    "{tile:?}, {:?}, {threads}: {}, {:.1}%, {task:.3} and {busiest:.3} of the mean share",
                    case.0,
                    counts.packed,
                    100.0 * extra
                );
                assert!(extra < 0.03 && busiest <= 1.1);
            }
        }
    }
}
