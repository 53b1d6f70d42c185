//! Storing only what is new in an output. A log that is read again is mostly what it was.

use serde::{Deserialize, Serialize};

/// A smaller output is stored whole, where people can read it.
const WORTH_IT: usize = 512;

/// A run of lines that stands at line `at` of the output, and at line `from` of the one before.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    at: usize,
    from: usize,
    lines: usize,
}

fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

/// The lines of `new` that `old` lacks, and where the others go.
pub fn split(old: &str, new: &str) -> (String, Vec<Kept>) {
    if new.len() < WORTH_IT {
        return (new.into(), Vec::new());
    }
    let [old, new] = [old, new].map(lines);
    let deadline = std::time::Instant::now() + std::time::Duration::from_millis(50);
    let mut fresh = String::new();
    let mut kept = Vec::new();
    for step in
        similar::capture_diff_slices_deadline(similar::Algorithm::Myers, &old, &new, Some(deadline))
    {
        match step {
            similar::DiffOp::Equal { old_index, new_index, len } => {
                kept.push(Kept { at: new_index, from: old_index, lines: len });
            }
            _ => fresh += &new[step.new_range()].concat(),
        }
    }
    (fresh, kept)
}

/// The reverse of [`split`]. Runs that do not fit, as in a damaged record, are left out.
pub fn join(old: &str, fresh: &str, kept: &[Kept]) -> String {
    let old = lines(old);
    let mut fresh = fresh.split_inclusive('\n');
    let mut whole = Vec::new();
    let mut unused = 0;
    for run in kept {
        whole.extend(fresh.by_ref().take(run.at.saturating_sub(whole.len())));
        if run.from >= unused {
            unused = run.from.saturating_add(run.lines);
            whole.extend(old.get(run.from..unused).unwrap_or_default());
        }
    }
    whole.into_iter().chain(fresh).collect()
}

#[cfg(test)]
proptest::proptest! {
    #[test]
    fn an_output_is_put_together_again(old in "([ab]{20}\n){0,200}a?", new in "([ab]{1,2}x{30}\r?\n){0,200}b?", shared in "(x{30}[ab]\n){0,99}") {
        let new = format!("{shared}{new}");
        let old = format!("{old}{shared}");
        let (fresh, kept) = split(&old, &new);
        proptest::prop_assert_eq!(join(&old, &fresh, &kept), new);
    }
}
