//! What NVIDIA asks of a host before DOCA-OFED's driver or the GPUs' is installed on it.

use super::task::Task;
use crate::assets;
use crate::assets::NVIDIA_DRIVER;
use crate::base::{re, version};
use crate::facts::libraries::Libraries;
use crate::plans::ending::read;
use crate::plans::ops::Op;
use crate::plans::{Ending, Outcome, Work};

/// Whether the package manager would bring a driver that is compiled on the host.
pub fn builds_modules(work: &Work) -> bool {
    work.preview.iter().any(|effect| {
        re!(r"^[+~] mlnx-ofed-kernel-dkms |^[+~] mlnx-ofa_kernel-dkms ").is_match(effect)
    })
}

fn builds_gpu_modules(work: &Work) -> bool {
    work.preview.iter().any(|effect| re!(r"^[+~] \S*nvidia\S*-dkms\S* ").is_match(effect))
}

/// What has to be taken off the host by hand.
fn older_stack(task: &Task, libraries: &Libraries) -> Option<String> {
    if task.want.recipe == NVIDIA_DRIVER {
        let why = "the driver from NVIDIA's .run file must be removed first, with nvidia-uninstall";
        return libraries.has_run_file_driver.then(|| why.into());
    }
    let old = libraries.ofed.as_ref().filter(|name| name.starts_with("MLNX_OFED"))?;
    Some(format!("{old} must be removed first, with its own ofed_uninstall.sh"))
}

/// Refuses a host on which the driver could not be built. Otherwise it gives what the operator
/// should know.
pub fn conditions(task: &Task, work: &Work) -> Result<Vec<String>, Ending> {
    let is_install = work.preview.iter().any(|effect| !effect.starts_with('-'));
    if !task.recipe.driver || !is_install {
        return Ok(Vec::new());
    }
    let libraries = read(&task.host.facts.libraries)?;
    let kernel = &read(&task.host.facts.system)?.kernel;
    if let Some(why) = older_stack(task, libraries) {
        return Err(Ending::new(Outcome::Failed, "old_stack", why));
    }
    let is_built = builds_modules(work) || builds_gpu_modules(work);
    let brings_headers =
        work.preview.iter().any(|effect| effect.starts_with(&format!("+ linux-headers-{kernel} ")));
    if is_built && !libraries.has_kernel_headers && !brings_headers {
        let why =
            format!("the driver is built on the host, which needs the headers of kernel {kernel}");
        return Err(Ending::new(Outcome::Failed, "no_headers", why));
    }
    let notes = [
        (
            is_built && libraries.has_secure_boot,
            "Secure Boot is on, and NVIDIA does not sign these modules: enrol DKMS's key before the reboot.",
        ),
        (
            task.want.recipe == NVIDIA_DRIVER && libraries.has_nouveau,
            "nouveau holds the GPUs now. NVIDIA's packages blacklist it from the next boot on.",
        ),
    ];
    Ok(notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.into()).collect())
}

/// The version of the GPU driver that some work installs.
pub fn brought_by(work: &Work) -> Option<String> {
    let package = &assets::get().recipe.get(NVIDIA_DRIVER)?.apt[0];
    let moves = work.ops.iter().flat_map(|op| match op {
        Op::Packages(transaction) => &transaction.moves[..],
        _ => &[],
    });
    let version = moves.filter(|each| each.name == *package).find_map(|each| each.to.as_ref())?;
    Some(version::upstream(version).into())
}
