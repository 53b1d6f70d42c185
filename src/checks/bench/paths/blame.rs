//! From a rail's samples to the part that is at fault.

use std::collections::HashSet;

use super::{Evidence, Grade, Rail, Sample, Way};

/// Each with the sample that shows it.
#[derive(Debug)]
pub enum Blame<'e> {
    Nothing(&'e Sample<'e>),
    /// It is weak with every partner, at least in one direction, and one of those has done well with another.
    Cable(&'e Sample<'e>),
    /// It is weak only across the spines, and its leaf has not been tested alone.
    Afar(&'e Sample<'e>),
    /// It does well nearby, but no partner of its leaf across the spines was sound.
    Uncrossed,
    /// Its leaf is weak across the spines, even alone.
    Uplinks(&'e Sample<'e>),
    /// It is weak only while other pairs run.
    Crowding(&'e Sample<'e>),
    /// Either end may be at fault.
    Undecided(&'e Sample<'e>),
    Untested(String),
}

impl Evidence<'_> {
    fn is_weak_with_every_partner(&self, rail: &Rail) -> bool {
        let is_so = |ways: &[Way]| {
            let samples = self.samples(rail).iter().filter(|sample| ways.contains(&sample.way));
            let weak = samples.clone().filter(|sample| sample.is_weak());
            let partners: HashSet<_> = weak.clone().map(|sample| &sample.partner).collect();
            let is_never_good = samples.clone().all(|sample| sample.grade != Grade::Good);
            // What is weak only across the spines may be so for its leaf's uplinks.
            let is_not_the_leaf =
                !self.has_done_well(rail) || weak.clone().any(|sample| !sample.is_far);
            is_never_good
                && is_not_the_leaf
                && partners.len() > 1
                && partners.iter().any(|partner| self.has_done_well(partner))
        };
        is_so(&[Way::Out, Way::In]) || is_so(&[Way::Out]) || is_so(&[Way::In])
    }

    fn on_the_leaf_of(&self, rail: &Rail) -> impl Iterator<Item = &Sample<'_>> + Clone {
        let neighbours = self.leaves.get(rail).and_then(|leaf| self.by_leaf.get(leaf));
        neighbours.into_iter().flatten().flat_map(|neighbour| self.samples(neighbour))
    }

    /// What the rails of its leaf have moved across the spines.
    fn afar<'e>(&'e self, rail: &Rail) -> impl Iterator<Item = &'e Sample<'e>> + Clone {
        self.on_the_leaf_of(rail).filter(|sample| sample.is_far && sample.grade != Grade::Untried)
    }

    /// Most of what leaves its leaf is weak, which one bad cable would not bring about.
    fn is_on_a_weak_leaf(&self, rail: &Rail) -> bool {
        let together = self.afar(rail).filter(|sample| !sample.is_alone);
        let weak = together.clone().filter(|sample| sample.is_weak()).count();
        weak > 1 && weak * 2 > together.count()
    }

    /// Its leaf was to be tested across the spines, and has no good result there.
    fn is_uncrossed(&self, rail: &Rail) -> bool {
        let mut far = self.on_the_leaf_of(rail).filter(|sample| sample.is_far).peekable();
        far.peek().is_some() && far.all(|sample| sample.grade != Grade::Good)
    }

    fn has_weak_uplinks(&self, rail: &Rail) -> bool {
        let mut alone = self.afar(rail).filter(|sample| sample.is_alone).peekable();
        alone.peek().is_some() && alone.all(Sample::is_weak) && self.is_on_a_weak_leaf(rail)
    }

    fn is_explained_by_its_partner(&self, rail: &Rail, sample: &Sample) -> bool {
        let partner = &sample.partner;
        let is_behind_weak_uplinks =
            sample.is_far && self.has_weak_uplinks(partner) && !self.has_weak_uplinks(rail);
        // A partner that hangs or dies breaks a transfer too.
        let broke_only_there = sample.grade == Grade::Broken && self.has_done_well(rail);
        self.is_weak_with_every_partner(partner)
            || self.is_weak_in_loopback(partner)
            || is_behind_weak_uplinks
            || broke_only_there
    }

    fn blame_afar<'e>(&'e self, rail: &Rail, sample: &'e Sample<'e>) -> Blame<'e> {
        if self.has_weak_uplinks(rail) {
            return Blame::Uplinks(sample);
        }
        let does_well_alone =
            self.afar(rail).any(|sample| sample.is_alone && sample.grade == Grade::Good);
        if does_well_alone { Blame::Crowding(sample) } else { Blame::Afar(sample) }
    }

    pub fn blame<'e>(&'e self, rail: &Rail) -> Blame<'e> {
        let samples = self.samples(rail);
        let mut unexplained = samples
            .iter()
            .filter(|sample| sample.is_weak() && !self.is_explained_by_its_partner(rail, sample));
        let good = samples.iter().filter(|sample| sample.grade == Grade::Good);
        let least_good = good.min_by(|left, right| {
            left.gigabits().unwrap_or(0.0).total_cmp(&right.gigabits().unwrap_or(0.0))
        });
        if self.is_weak_with_every_partner(rail)
            && let Some(sample) = samples.iter().rfind(|sample| sample.is_weak())
        {
            return Blame::Cable(sample);
        }
        let is_only_afar = least_good.is_some() && unexplained.clone().all(|sample| sample.is_far);
        match (unexplained.next(), least_good) {
            (Some(sample), _) if is_only_afar && self.is_on_a_weak_leaf(rail) => {
                self.blame_afar(rail, sample)
            }
            (Some(sample), _) => Blame::Undecided(sample),
            (None, Some(_)) if self.is_uncrossed(rail) => Blame::Uncrossed,
            (None, Some(sample)) => Blame::Nothing(sample),
            (None, None) => {
                let untried = samples.iter().rfind(|sample| sample.grade == Grade::Untried);
                Blame::Untested(untried.map_or("it has had no sound partner".into(), Sample::words))
            }
        }
    }
}
