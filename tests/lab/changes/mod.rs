//! Every fix and recipe, cut at every step and undone on a host that the site lives in.
//!
//! A seeded sample runs by default, and with `EVERY_CASE=1` all of it. `CHANGE=WORD` keeps those
//! changes whose name has the word.

mod bench;
mod catalogue;
mod cut;
mod lived_in;
mod power;

use std::sync::Mutex;

use catalogue::Change;

use crate::sample;

const WORKERS: usize = 4;

/// `test` returns how many cases it ran, or the first that went wrong.
fn for_each_change(size: usize, seed: u64, test: fn(&Change) -> Result<usize, String>) {
    let words = std::env::var("CHANGE").unwrap_or_default();
    let mut changes = catalogue::all();
    changes.retain(|change| words.split(',').any(|word| change.name.contains(word)));
    let queue = Mutex::new(sample(changes, size, seed));
    let results = Mutex::new(Vec::new());
    let next = || queue.lock().unwrap().pop();
    std::thread::scope(|scope| {
        for _ in 0..WORKERS {
            scope.spawn(|| {
                while let Some(change) = next() {
                    let result = test(&change);
                    println!(
                        "{}: {}",
                        change.name,
                        result.clone().map_or_else(|why| why, |cases| format!("{cases} cases"))
                    );
                    results.lock().unwrap().push(result.map_err(|_| change.name));
                }
            });
        }
    });
    let results = results.into_inner().unwrap();
    println!("{} cases over {} changes", results.iter().flatten().sum::<usize>(), results.len());
    let wrong: Vec<_> = results.into_iter().filter_map(Result::err).collect();
    assert!(wrong.is_empty(), "{wrong:?}");
}
