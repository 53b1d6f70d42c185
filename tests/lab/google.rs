//! The manual's page on Google's machines, on hosts that have only their identifying files.

use crate::support::{BINARY, PROJECT};
use crate::{KIT, Lab, REPOSITORY};

const AS_A3_ULTRA: &str = "mkdir -p /sys/class/dmi/id; echo Google >/sys/class/dmi/id/sys_vendor
    echo H200 >/etc/lab-gpu; for n in 2 3 4 5 6 7; do add-adapter mlx5_$n $n; done";

const WITHOUT_HARDWARE: &str = "rm -r /usr/local/bin/nvidia-smi /sys/class/infiniband /sys/module/mlx5_ib; ln -s /lab/sharpdeck /usr/local/bin";

fn blocks(language: &str) -> Vec<String> {
    let page = std::fs::read_to_string(format!("{PROJECT}/docs/google.md")).unwrap();
    let fence = format!("```{language}\n");
    page.split(&fence).skip(1).map(|block| block.split("```").next().unwrap().to_owned()).collect()
}

/// A site's file that puts the lab's repository in each vendor's place.
fn vendors() -> String {
    let fingerprint = std::fs::read_to_string(format!("{KIT}/repo/fingerprint")).unwrap();
    let place = |name| {
        format!(
            "[repository.{name}]\napt = '{REPOSITORY}/apt'\napt_keys = ['{REPOSITORY}/key.asc']\n\
             apt_fingerprint = '{}'\n",
            fingerprint.trim()
        )
    };
    ["gib", "doca", "cuda"].map(place).concat()
}

#[test]
fn the_manuals_commands_bring_gib_to_a_fleet() {
    let lab = Lab::start(2, "stack");
    ["gpu01", "gpu02"].iter().for_each(|host| _ = lab.on(host, AS_A3_ULTRA));
    lab.write("config/sharpdeck/assets/vendors.toml", vendors());
    let stand_ins = format!(
        "gcloud() {{ printf '%s\\n' 'NAME   ZONE        MACHINE_TYPE    STATUS' \
         'gpu01  us-east4-a  a3-ultragpu-8g  RUNNING' 'gpu02  us-east4-a  a3-ultragpu-8g  RUNNING'; }}
         sharpdeck() {{ {BINARY} -F lab/ssh_config --yes \"$@\"; }}\n"
    );
    lab.sh(&(stand_ins + &blocks("sh").concat())).exits(0).says("gIB 1.1.2");
}

#[test]
fn an_image_for_a4x_max_is_built_with_no_gpu() {
    let lab = Lab::start(2, "");
    std::fs::copy(BINARY, lab.path("lab/shared/sharpdeck")).unwrap();
    lab.write("lab/shared/vendors.toml", vendors());
    let prepare = format!(
        "{WITHOUT_HARDWARE}; install -D /lab/vendors.toml /etc/sharpdeck/assets/vendors.toml"
    );
    ["gpu01", "gpu02"].iter().for_each(|host| _ = lab.on(host, &prepare));
    let dockerfile = blocks("dockerfile").concat();
    let [install, verify] =
        &dockerfile.lines().filter_map(|line| line.strip_prefix("RUN ")).collect::<Vec<_>>()[..]
    else {
        panic!("{dockerfile}")
    };

    lab.try_on("gpu01", verify).exits(1).says("gib.userspace");
    lab.on("gpu01", "dpkg -i /srv/repo/apt/libnccl2_2.26*");
    lab.try_on("gpu01", install).exits(0).says("needs no ENV line");
    assert_eq!(
        lab.on("gpu01", "ls /usr/share/lab | xargs"),
        "doca-ofed-userspace libnccl2 nccl-gib\n"
    );
    lab.try_on("gpu01", verify).exits(0).says("its hosts need driver 580.95.05");
    lab.try_on("gpu01", &install.replace("nccl-gib", "doca-ofed")).exits(1).says("not in an image");

    lab.on("gpu02", "dpkg -i /srv/repo/apt/libnccl2_2.26*");
    let older = lab.try_on("gpu02", &install.replace("nccl-gib", "nccl-gib=1.1.0")).exits(0);
    let exports: String = older
        .out
        .lines()
        .filter_map(|line| Some(format!("export {}\n", line.strip_prefix("ENV ")?)))
        .collect();
    lab.try_on("gpu02", verify).exits(1).says("reads no profile");
    lab.try_on("gpu02", &format!("{exports}{verify}")).exits(0);
}

#[test]
fn an_image_gets_one_verdict_and_a_cure() {
    let lab = Lab::start(3, "");
    let tools =
        "cd /usr/local/bin; cp /bin/false docker; cp /bin/true nvidia-container-runtime-hook";
    lab.on("gpu01", tools);
    lab.on("gpu02", "cp /bin/false /usr/local/bin/docker");
    lab.on("gpu03", &format!("{tools}; sed -i s/575[.0-9]*/510.47.03/g nvidia-smi"));
    lab.run("verify -w 'gpu[01-03]' --only container. --image dgl:24.05")
        .exits(1)
        .says("docker lacks NVIDIA's Container Toolkit  gpu02")
        .says("Install driver 550.54.14 or later")
        .says("Verdict: dgl:24.05 will run on gpu01; will NOT run on gpu[02-03]");
}
