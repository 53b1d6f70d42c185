//! The site changes things before and after each change, and an undo keeps them.

use super::bench::{Bench, Snapshot, ensure, same};
use super::catalogue::Change;
use super::for_each_change;
use crate::Lab;

/// The site has its own version of each file that the change replaced, and its own start policy.
const SITE_BEFORE: &str = r#"
    cd /var/lib/sharpdeck/changes; for path in $(find . -path '*/after/*' -type f | sed 's|^[^/]*/[^/]*/after||' | sort -u); do
        echo '# the site was here' >>$path; chown ops $path; chmod 604 $path
    done
    printf '#!/bin/sh\nexit 0\n' >/usr/sbin/policy-rc.d; chmod 750 /usr/sbin/policy-rc.d"#;

/// A package, a hold and a firewall rule.
const SITE_AFTER: &str = "
    if grep -q rocky /etc/os-release; then rpm -i /srv/repo/rpm/noarch/mlnx-ofed-kernel-dkms*
    else dpkg -i /srv/repo/apt/mlnx-ofed-kernel-dkms* && apt-mark hold mlnx-ofed-kernel-dkms; fi
    nft insert rule inet site in tcp dport 7000 accept; true";

/// The plain files that are new or different.
fn changed_files(before: &Snapshot, after: &Snapshot) -> Vec<String> {
    let files = after.difference(before).filter_map(|line| line.strip_prefix("file "));
    let plain = files.filter(|line| line.contains("  ") && !line.contains("/.sharpdeck "));
    plain.map(|line| line.split(' ').next().unwrap().to_owned()).collect()
}

impl Bench<'_, Lab> {
    /// An undo cannot both keep an edit and reverse the file, so it refuses and touches nothing.
    fn edit_and_refuse(&self, record: &str, path: &str) -> Result<(), String> {
        self.on(&format!("cp -p {path} /run/unedited; echo '# tuned since' >>{path}"));
        let edited = self.snapshot();
        let undo = self.run(&format!("undo {record}")).ran;
        same(&format!("with {path} edited, the host"), &self.snapshot(), &edited, &undo)?;
        ensure(undo.code == Some(4), &format!("with {path} edited, it is not refused"), &undo)?;
        self.on(&format!("cp -p /run/unedited {path}; touch -c /opt/*/.sharpdeck"));
        Ok(())
    }
}

fn live_in(change: &Change) -> Result<usize, String> {
    if !change.can_undo {
        return Ok(0);
    }
    let bench = Bench::in_lab(change);
    bench.whole()?;
    bench.on(SITE_BEFORE);
    let before = bench.snapshot();
    let run = bench.run(&change.command);
    ensure(bench.ending(&run) == "changed", "it fails", &run.ran)?;
    let after = bench.snapshot();
    let mut files = changed_files(&before, &after);
    // ufw rewrites its own files, rule by rule.
    files.retain(|path| !path.starts_with("/etc/ufw/"));
    for path in &files {
        bench.edit_and_refuse(&run.record, path)?;
    }
    for path in files
        .iter()
        .filter(|path| !path.starts_with("/opt/hpcx") && !path.starts_with("/opt/nccl-tests"))
    {
        bench.on(&format!("echo '# the site has been here' >$(dirname {path})/site-note"));
    }
    bench.on(SITE_AFTER);
    let added = &bench.snapshot() - &after;
    bench.undo(&[&run.record], &(&before | &added))?;
    Ok(files.len() + 1)
}

#[test]
fn an_undo_keeps_what_the_site_did() {
    for_each_change(3, 2, live_in);
}
