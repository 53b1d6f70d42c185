//! Generated Ansible inventories and `slurm.conf` files, read by us and by their owners. `CASES` is
//! how many, from 50.

use crate::support::{BINARY, PROJECT};
use crate::{Lab, PEERS};

fn compare(python: &str, script: &str) {
    let lab = Lab::start(1, "sysv");
    let cases = std::env::var("CASES").unwrap_or("50".into());
    let ran =
        lab.sh(&format!("{python} -B {PROJECT}/tests/owners/{script} {BINARY} {cases}")).exits(0);
    println!("{}", ran.says(&format!("{cases} agree")).out);
}

#[test]
fn ansible_inventories_mean_what_ansible_says() {
    let current = format!("{PEERS}/bin/python3");
    compare(
        if std::path::Path::new(&current).exists() { &current } else { "/usr/bin/python3" },
        "against_ansible.py",
    );
}

#[test]
fn slurm_files_mean_what_sinfo_says() {
    compare("/usr/bin/python3", "against_slurm.py");
}
