//! Choosing partners from the wiring. The pairs of a round run together.

use std::sync::Arc;

/// The sender and the receiver.
pub type Pair = [Arc<str>; 2];

/// Pairs that share a host, and so run one after another.
pub type Queue = Vec<Pair>;

/// A host that is left over goes after the first pair, with one of its hosts.
fn queues(pairs: impl Iterator<Item = Pair>, left_over: Option<&Arc<str>>) -> Vec<Queue> {
    let mut queues: Vec<_> = pairs.map(|pair| vec![pair]).collect();
    if let Some((first, host)) = queues.first_mut().zip(left_over) {
        first.push([host.clone(), first[0][0].clone()]);
    }
    queues
}

fn neighbours(hosts: &[Arc<str>]) -> Vec<Queue> {
    let (pairs, left_over) = hosts.as_chunks::<2>();
    queues(pairs.iter().cloned(), left_over.first())
}

/// Within each unit. The hosts that are alone in theirs go with one another.
pub fn near(units: &[Vec<Arc<str>>]) -> Vec<Queue> {
    let (shared, single): (Vec<_>, Vec<_>) = units.iter().partition(|unit| unit.len() > 1);
    let singles: Vec<_> = single.into_iter().flatten().cloned().collect();
    shared.into_iter().chain([&singles]).flat_map(|hosts| neighbours(hosts)).collect()
}

/// Each host of the first half with one of the second, which is in another unit wherever it can be.
/// Most hosts that received from their neighbour now send, and the other way round.
pub fn far(units: &[Vec<Arc<str>>]) -> Vec<Queue> {
    let hosts = units.concat();
    let (first, second) = hosts.split_at(hosts.len() / 2);
    let pairs = first.iter().enumerate().map(|(position, host)| {
        let partner = &second[(position + 1 - first.len() % 2) % first.len()];
        let has_sent = position % 2 == 0;
        if has_sent { [partner.clone(), host.clone()] } else { [host.clone(), partner.clone()] }
    });
    queues(pairs, second.get(first.len()))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_host_has_a_partner_and_is_in_one_queue() {
        for size in 2..70 {
            let hosts: Vec<Arc<str>> = (0..size).map(|number| number.to_string().into()).collect();
            let units: Vec<_> =
                hosts.chunks(size.min(32).max(size / 2 + 1)).map(<[_]>::to_vec).collect();
            let queues = far(&units);
            let members =
                queues.iter().map(|queue| queue.iter().flatten().collect::<HashSet<_>>().len());
            assert_eq!(members.sum::<usize>(), size);
            assert_eq!(queues.iter().flatten().flatten().collect::<HashSet<_>>().len(), size);
            assert!(near(&units).iter().flatten().all(|[sender, receiver]| sender != receiver));
        }
    }
}
