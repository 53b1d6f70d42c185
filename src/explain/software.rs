//! A container's environment, and the logs of apt and dnf.

use serde_json::json;

use super::reading::{Reading, on};
use crate::assets;
use crate::base::{re, text};
use crate::facts::container;
use crate::model::verdict::{fail, pass, skip, unknown};
use crate::model::{Status, Verdict};

pub fn image(text: &str) -> Reading {
    let image = container::parse("", text).unwrap_or_default();
    let [cuda, nccl] =
        [&image.cuda, &image.nccl].map(|version| version.as_deref().unwrap_or("not stated"));
    let verdict = skip(format!("CUDA {cuda}, NCCL {nccl}"))
        .advise("`sharpdeck verify --image` judges it against the hosts.");
    (
        json!({ "cuda": image.cuda, "nccl": image.nccl, "hpcx": image.hpcx }),
        vec![on("container.driver", verdict)],
    )
}

fn has_ended(text: &str) -> bool {
    let ending = re!(
        r"(?m)^(Setting up|Complete!|Installation finished successfully|DKMS: install completed|Nothing to do|Removing \S+ \(|0 upgraded, 0 newly installed, 0 to remove)"
    );
    let unpacked = re!(r"(?m)^Unpacking ").find_iter(text).count();
    ending.is_match(text) && unpacked <= re!(r"(?m)^Setting up ").find_iter(text).count()
}

fn package_verdict(text: &str) -> Verdict {
    // A lock that was waited for and then taken is no fault.
    let known = assets::get()
        .diagnose("package", text)
        .filter(|(signature, _)| signature.cause != "locked" || !has_ended(text));
    if let Some((signature, line)) = known {
        return fail(&signature.cause, &signature.summary)
            .advise(&signature.fix)
            .details([line.trim().to_owned()]);
    }
    let is_update = re!(r"(?m)^(Hit|Get):\d").is_match(text)
        && text::last_line(text).starts_with("Reading package lists");
    if has_ended(text) || is_update {
        pass("the package manager succeeded")
    } else {
        unknown("the log ends before the package manager does")
    }
}

pub fn package_log(text: &str) -> Reading {
    let verdict = package_verdict(text);
    let cause = (verdict.status == Status::Fail).then_some(verdict.code);
    (json!({ "cause": cause }), vec![on("package.log", verdict)])
}
