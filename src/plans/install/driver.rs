//! What NVIDIA asks of a host before DOCA-OFED's driver is installed on it.

use super::task::Task;
use crate::base::re;
use crate::plans::ending::read;
use crate::plans::{Ending, Outcome, Work};

/// Whether the package manager would bring a driver that is compiled on the host.
pub fn builds_modules(work: &Work) -> bool {
    work.preview.iter().any(|effect| {
        re!(r"^[+~] mlnx-ofed-kernel-dkms |^[+~] mlnx-ofa_kernel-dkms ").is_match(effect)
    })
}

/// Refuses a host on which the driver could not be built. Otherwise it gives what the operator
/// should know.
pub fn conditions(task: &Task, work: &Work) -> Result<Option<String>, Ending> {
    let is_install = work.preview.iter().any(|effect| !effect.starts_with('-'));
    if !task.recipe.driver || !is_install {
        return Ok(None);
    }
    let libraries = read(&task.host.facts.libraries)?;
    let kernel = &read(&task.host.facts.system)?.kernel;
    if let Some(old) = libraries.ofed.as_ref().filter(|name| name.starts_with("MLNX_OFED")) {
        let why = format!("{old} must be removed first, with its own ofed_uninstall.sh");
        return Err(Ending::new(Outcome::Failed, "old_stack", why));
    }
    if !builds_modules(work) {
        return Ok(None);
    }
    let brings_headers =
        work.preview.iter().any(|effect| effect.starts_with(&format!("+ linux-headers-{kernel} ")));
    if !libraries.has_kernel_headers && !brings_headers {
        let why =
            format!("the driver is built on the host, which needs the headers of kernel {kernel}");
        return Err(Ending::new(Outcome::Failed, "no_headers", why));
    }
    let unsigned = "Secure Boot is on, and NVIDIA does not sign these modules: enrol DKMS's key before \
             the reboot.";
    Ok(libraries.has_secure_boot.then(|| unsigned.into()))
}
