//! Grouping and counting values.

/// Groups values by key, keeping the order in which keys first appear.
pub fn group_by<K: Eq + std::hash::Hash, V>(
    pairs: impl IntoIterator<Item = (K, V)>,
) -> Vec<(K, Vec<V>)> {
    let mut groups = std::collections::HashMap::<K, (usize, Vec<V>)>::new();
    for (key, value) in pairs {
        let next = groups.len();
        groups.entry(key).or_insert_with(|| (next, Vec::new())).1.push(value);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, (order, _))| *order);
    groups.into_iter().map(|(key, (_, values))| (key, values)).collect()
}

/// The commonest value. Among equally common ones the greatest wins, so the answer does not depend
/// on order.
pub fn majority<T: Ord>(values: impl IntoIterator<Item = T>) -> Option<T> {
    let mut counts = std::collections::BTreeMap::<T, usize>::new();
    for value in values {
        *counts.entry(value).or_default() += 1;
    }
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(value, _)| value)
}

/// Each value once, where it first stands.
pub fn distinct<'a, T: Eq + std::hash::Hash + ?Sized + 'a>(
    values: impl Iterator<Item = &'a T>,
) -> impl Iterator<Item = &'a T> {
    let mut seen = std::collections::HashSet::new();
    values.filter(move |value| seen.insert(*value))
}
