//! A Slurm job's output, with how Slurm says that it ended.

use super::explanation::Explanation;
use super::kinds::Kind;
use super::nccl;
use super::reading::on;
use crate::facts::job::Job;
use crate::facts::logs::nccl::NcclLog;
use crate::model::Status;
use crate::model::verdict::{fail, unknown};

const SOUND_STATES: [&str; 5] = ["COMPLETED", "COMPLETING", "RUNNING", "PENDING", "CONFIGURING"];

pub fn job(job: &Job, log: Result<NcclLog, String>) -> Explanation {
    let (facts, mut findings) =
        nccl::log_with_table(log.as_ref().unwrap_or(&NcclLog::default()), "");
    if let Err(why) = log {
        findings =
            vec![on("nccl.log", unknown(format!("the job's output could not be read: {why}")))];
    }
    let mut whole = Explanation {
        file: job.files.join(", "),
        ..Explanation::new(Kind::NcclLog, (facts, findings))
    };
    if whole.status < Status::Fail && !SOUND_STATES.contains(&job.state.as_str()) {
        whole.facts["cause"] = "other".into();
        whole.add(on(
            "host.text",
            fail("other", format!("Slurm says {}, and the output does not say why", job.state)),
        ));
    }
    whole
}
