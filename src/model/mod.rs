//! What passes between the layers: subjects, verdicts, findings and culprits. All are values, and
//! none is parsed from words.

pub mod acceptance;
mod culprit;
mod finding;
mod fix;
mod measure;
mod note;
mod status;
mod step;
mod subject;
pub mod verdict;
mod waiver;

pub use culprit::{Culprit, Label};
pub use finding::{Finding, Lack, Unrun};
pub use fix::Fix;
pub use measure::{Basis, Measure, Measurement, Metric, figure};
pub use note::{Note, Stamp};
pub use status::Status;
pub use step::{Platform, RUNGS, Step};
pub use subject::{Cable, End, Guid, Subject};
pub use verdict::{Suspect, Verdict};
pub use waiver::Waiver;
