//! Batches of independent products.

use crate::context::Context;
use crate::kernel::Element;
use crate::tuning::{BATCH_CALL, BATCH_SHARE, UNEVEN_TASKS};
use crate::view::share;

/// Runs `product(_, 0)` to `product(_, count - 1)`, each m by n by k. Threads share the batch,
/// unless it has too few products to keep them busy and each can be shared instead.
pub fn batch<T: Element>(
    cx: Context,
    count: usize,
    [m, n, k]: [usize; 3],
    product: &(dyn Fn(Context, usize) + Sync),
) {
    let lanes = cx.kernels::<T>().geometry().lanes;
    let each = (m * n).saturating_mul(k * T::PARTS) / (2 * lanes) + BATCH_CALL;
    let threads = cx.threads_for(each.saturating_mul(count));
    let uneven = !count.is_multiple_of(threads.count()) && count < UNEVEN_TASKS * threads.count();
    if count == 1 || (uneven && each >= BATCH_SHARE * threads.count()) {
        return (0..count).for_each(|i| product(cx, i));
    }
    let tasks = threads.tasks().min(count);
    threads.run(tasks, &|task| share(count, 1, tasks, task).for_each(|i| product(cx.serial(), i)));
}
