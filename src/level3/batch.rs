//! Batches of independent products.

use crate::kernel::{Element, active};
use crate::runtime::crew;
use crate::view::share;

/// Runs `product(0)` to `product(count - 1)`, each m by n by k. Threads share the batch, unless
/// it has too few products to keep them busy and each can be shared instead.
pub fn batch<T: Element>(count: usize, [m, n, k]: [usize; 3], product: &(dyn Fn(usize) + Sync)) {
    const CALL_CYCLES: usize = 50;
    let each = (m * n).saturating_mul(k * T::PARTS) / (2 * active::<T>().tiles.lanes) + CALL_CYCLES;
    let cost = each.saturating_mul(count);
    let mut crew = crew::hire(cost);
    if !count.is_multiple_of(crew.size())
        && count < 4 * crew.size()
        && each >= 16 * crew.size() * crew::LEAST_SHARE
    {
        drop(crew);
        return (0..count).for_each(product);
    }
    let tasks = crew.tasks_for(cost).min(count);
    crew.run(tasks, &|task| share(count, 1, tasks, task).for_each(product));
}
