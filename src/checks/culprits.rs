//! Finding what must be mended, by walking from each fault along rail, cable and switch.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::{Survey, View, labels};
use crate::base::group_by;
use crate::model::{Culprit, End, Finding, Guid, Status, Subject, Suspect};

struct Walk<'a, 's> {
    view: &'a View<'s>,
    /// The cables that a check has faulted, by the host at their end.
    faulted: HashMap<&'a str, Vec<&'a Subject>>,
    /// Those between switches, by the lower switch.
    faulted_uplinks: HashMap<Guid, &'a Subject>,
    /// The switches all of whose cables are down.
    dark: HashSet<Guid>,
}

fn dark_switches(survey: &Survey) -> HashSet<Guid> {
    let mut dark = HashSet::new();
    for history in survey.subnets().iter().map(|subnet| &subnet.history) {
        let down = history.cables().filter(|cable| cable.is_down).flat_map(|cable| &cable.ends);
        let counts = group_by(down.filter(|end| end.is_switch).map(|end| (end.guid, ())));
        let mut suspects: HashSet<_> =
            counts.iter().filter(|(_, cables)| cables.len() > 1).map(|(guid, _)| *guid).collect();
        if suspects.is_empty() {
            continue;
        }
        for end in history.cables().filter(|cable| !cable.is_down).flat_map(|cable| &cable.ends) {
            suspects.remove(&end.guid);
        }
        dark.extend(suspects);
    }
    dark
}

fn switch_at(end: &End) -> Subject {
    Subject::Switch { name: end.node.clone(), guid: end.guid }
}

impl<'a, 's> Walk<'a, 's> {
    fn new(view: &'a View<'s>, findings: &'a [Finding]) -> Self {
        let parts =
            findings.iter().filter(|finding| is_fault(finding)).flat_map(|finding| &finding.parts);
        let cables = parts.filter(|part| matches!(part, Subject::Cable(_)));
        let uplinks = cables.clone().filter_map(|part| match part {
            Subject::Cable(cable) if cable.ends[1].is_switch => Some((cable.ends[0].guid, part)),
            _ => None,
        });
        let faulted_uplinks = uplinks.collect();
        let faulted = group_by(cables.filter_map(|cable| Some((&**cable.host()?, cable))))
            .into_iter()
            .collect();
        Self { view, faulted, faulted_uplinks, dark: dark_switches(view.survey) }
    }

    fn faulted_on_the_path(&self, subject: &Subject) -> Option<Subject> {
        let faulted = self.faulted.get(&**subject.host()?)?;
        match subject {
            Subject::Rail { .. } => {
                self.view.cable_of(subject).filter(|own| faulted.contains(&own))
            }
            _ => faulted.first().copied().cloned(),
        }
    }

    /// None if the walk ends at the subject itself.
    fn first_step(&self, subject: &Subject, suspect: Suspect) -> Option<Subject> {
        match suspect {
            Suspect::Itself => None,
            Suspect::Fleet => Some(Subject::Fleet),
            Suspect::Cable => self.view.cable_of(subject),
            Suspect::Leaf => match self.view.cable_of(subject)? {
                Subject::Cable(cable) => Some(switch_at(&cable.ends[0])),
                _ => None,
            },
            Suspect::Path => self.faulted_on_the_path(subject),
            Suspect::Uplink => {
                let Subject::Switch { guid, .. } = subject else { return None };
                self.faulted_uplinks.get(guid).copied().cloned()
            }
            Suspect::Subnet => {
                Some(self.view.site_of(self.view.survey.host(subject.host()?)?).subject())
            }
        }
    }

    fn culprit(&self, subject: &Subject, suspect: Suspect) -> Subject {
        let reached = self.first_step(subject, suspect).unwrap_or_else(|| subject.clone());
        let Subject::Cable(cable) = &reached else { return reached };
        cable
            .ends
            .iter()
            .find(|end| self.dark.contains(&end.guid))
            .map(switch_at)
            .unwrap_or(reached)
    }
}

fn is_fault(finding: &Finding) -> bool {
    matches!(finding.status, Status::Fail | Status::Warn) || finding.is_unreached()
}

/// A warning makes a culprit only of hardware. Nor is a host one for a failure that has no fix and
/// lies behind another.
fn must_be_mended(subject: &Subject, symptom: &Finding) -> bool {
    match symptom.status {
        Status::Warn => subject.is_hardware(),
        _ => subject.is_hardware() || symptom.blocked_by.is_none() || symptom.fix.is_some(),
    }
}

/// The symptoms are those of every one of the subjects.
fn culprit(subjects: Vec<Subject>, mut symptoms: Vec<&Finding>) -> Culprit {
    symptoms.sort_by_key(|symptom| {
        let is_about_it = symptom.parts.is_empty() || symptom.parts.contains(&subjects[0]);
        (
            symptom.blocked_by.is_some(),
            !is_about_it,
            Reverse(symptom.status),
            symptom.step.unwrap_or(u8::MAX),
        )
    });
    let mut culprit = Culprit {
        status: symptoms.iter().map(|symptom| symptom.status).max().unwrap_or(Status::Unknown),
        hosts: subjects.iter().filter_map(Subject::host).cloned().collect(),
        symptoms: symptoms.iter().map(|symptom| symptom.id.clone()).collect(),
        parts: subjects
            .into_iter()
            .filter(|subject| !matches!(subject, Subject::Host(_)))
            .collect(),
        advice: symptoms.iter().find_map(|symptom| symptom.advice.clone()),
        ..Culprit::of(symptoms[0])
    };
    if let [Subject::Switch { .. }] = culprit.parts[..]
        && let [Subject::Cable(_)] = symptoms[0].parts[..]
    {
        culprit.cause = "all of its cables are down".into();
        culprit.advice = Some("Check the switch and its power, not the cables.".into());
    }
    culprit
}

/// The worst first; among equals hardware, which takes longest to mend.
pub fn find(view: &View, findings: &[Finding]) -> Vec<Culprit> {
    let walk = Walk::new(view, findings);
    let mut blamed = Vec::new();
    for (position, finding) in findings.iter().enumerate().filter(|(_, finding)| is_fault(finding))
    {
        blamed.extend(
            finding
                .subjects()
                .iter()
                .map(|subject| (walk.culprit(subject, finding.suspect), position)),
        );
    }
    let mut alike = Vec::new();
    for (subject, mut symptoms) in group_by(blamed) {
        symptoms.dedup();
        // A host's warnings are not explained by its failures.
        symptoms.retain(|&at| subject.is_hardware() || findings[at].status != Status::Warn);
        if symptoms.iter().any(|&at| must_be_mended(&subject, &findings[at])) {
            alike.push(((subject.kind(), symptoms), subject));
        }
    }
    let groups = group_by(alike).into_iter();
    let mut culprits: Vec<_> = groups
        .map(|((_, symptoms), subjects)| {
            culprit(subjects, symptoms.iter().map(|&at| &findings[at]).collect())
        })
        .collect();
    for culprit in culprits.iter_mut().filter(|culprit| culprit.is_hardware()) {
        culprit.labels = culprit.parts.iter().map(|part| labels::of(view, part)).collect();
    }
    culprits.sort_by_key(|culprit| (culprit.status != Status::Fail, !culprit.is_hardware()));
    culprits
}
