//! Running futures side by side on one thread.

use futures_util::{StreamExt, stream};

/// Runs `task` on each item, at most `limit` at a time, and drops the results.
pub async fn each<T, U>(
    items: impl IntoIterator<Item = T>,
    limit: usize,
    task: impl AsyncFn(T) -> U,
) {
    stream::iter(items).for_each_concurrent(limit.max(1), async |item| _ = task(item).await).await;
}

/// The same, with the results in the order of the items. A slow item holds back no other.
pub async fn map_each<T, U>(
    items: impl IntoIterator<Item = T>,
    limit: usize,
    task: impl AsyncFn(T) -> U,
) -> Vec<U> {
    let numbered =
        stream::iter(items).enumerate().map(async |(position, item)| (position, task(item).await));
    let mut results: Vec<_> = numbered.buffer_unordered(limit.max(1)).collect().await;
    results.sort_by_key(|(position, _)| *position);
    results.into_iter().map(|(_, result)| result).collect()
}

pub async fn pause(millis: u64) {
    tokio::time::sleep(std::time::Duration::from_millis(millis)).await;
}
