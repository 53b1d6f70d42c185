//! The soak: heat on every GPU and traffic on every rail, as a job that needs no connection.

use super::perftest::{self, SLACK_SECONDS};
use super::script::{PRELUDE, load};
use super::shown::Complaint;
use super::trial::Trial;
use super::{Sections, capture};
use crate::base::re;
use crate::base::text::quote;
use crate::remote::{Lane, Reply, Request};

/// The kind of trial, and the operation.
pub const SOAK: &str = "soak";
pub const END: &str = "soak.end";
const NO_HEATER: &str = "dcgmproftester is not installed; the recipe dcgm brings it";
const RUNNING: &str = "@@ running\n";

/// Every process of a soak has this variable, with the soak's id.
const MARK: &str = "SHARPDECK_SOAK";

/// Its neighbours may start this much later than a host does.
const STRAGGLING_SECONDS: u64 = 120;

/// A home may be shared between hosts.
const FOLDER: &str = r#"d=${XDG_STATE_HOME:-$HOME/.local/state}/sharpdeck/soak-$(uname -n)-$id"#;

/// There is a program for each CUDA that DCGM was built with. 1004 loads the tensor cores.
const HEAT: &str = r#"
    cuda=$(t 20 nvidia-smi -q | sed -n 's/^CUDA Version *: \([0-9]*\).*/\1/p'); heater=dcgmproftester$cuda
    has "$heater" || { echo "$no_heater" >"$d/refusal"; exit; }
    for gpu in $(t 20 nvidia-smi --query-gpu=index --format=csv,noheader); do
        { CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=$gpu t $((seconds + 120)) "$heater" --no-dcgm-validation -t 1004 -d "$seconds" >/dev/null 2>&1
          echo "heated=$gpu $?"; } >>"$d/heat" &
    done
    reasons=clocks_throttle_reasons
    for _ in $(seq $((seconds / 5))); do
        t 20 nvidia-smi --query-gpu=index,$reasons.hw_slowdown,$reasons.sw_thermal_slowdown --format=csv,noheader | sed 's/^/clocks=/'; sleep 4
    done | sort -u >>"$d/heat" &"#;

pub struct Job<'a> {
    pub id: &'a str,
    pub seconds: u64,
    /// It is only looked for, as nobody has asked whether its host is idle.
    pub is_picked_up: bool,
    /// The ways to the host that this one writes to.
    pub addresses: &'a [String],
    /// The variable by which a later session would end it, which a burn-in must not have.
    pub without: Option<&'a str>,
}

impl Job<'_> {
    pub fn most_seconds(&self) -> u64 {
        self.seconds + STRAGGLING_SECONDS + SLACK_SECONDS
    }

    fn work(&self, trial: &Trial) -> String {
        let mut script = format!(
            "{PRELUDE}cd \"$d\" || exit; seconds={} no_heater={}\n",
            self.seconds,
            quote(NO_HEATER)
        );
        if trial.gpus > 0 {
            script += HEAT;
        }
        if !trial.transfers.is_empty() {
            script += &format!(
                "\n{}slack={STRAGGLING_SECONDS} patience={STRAGGLING_SECONDS} number=0\n\
                 for rail in {}; do\n\
                 write \"$rail\" $number $((seconds + slack)) >/dev/null &\n\
                 send \"$rail\" $number >\"$d/rail-$number\" & number=$((number + 1))\ndone",
                perftest::settings(self.seconds, self.addresses),
                perftest::rail_words(&trial.transfers, 0)
            );
        }
        script + "\nwait\n"
    }

    /// Starts the job unless it has been started, and waits a while for its end.
    pub fn request(&self, trial: &Trial) -> Request {
        let needs_perftest =
            format!("has ib_write_bw || {{ echo '{}'; exit 127; }}", perftest::NOT_INSTALLED);
        let script = format!(
            r#"id={id}; {FOLDER}; export d; {needs}
            {must_be_there}
            if [ ! -d "$d" ]; then
                (umask 077; mkdir -p "$d" && printf %s {work} >"$d/run") || exit
                scope='systemd-run --quiet --collect --scope'; {{ [ "$(id -u)" = 0 ] && $scope true; }} >/dev/null 2>&1 || scope=
                $scope env {without} {MARK}="$id" setsid sh -c 'timeout -k 5 {most} sh "$d/run"; true >"$d/done"' >/dev/null 2>&1 </dev/null &
            fi
            n=0; while [ ! -e "$d/done" ] && [ $((n += 1)) -le 10 ]; do sleep 1; done
            if [ ! -e "$d/done" ] && grep -qsazxF "{MARK}=$id" /proc/[0-9]*/environ; then echo '@@ running'; exit; fi
            [ ! -e "$d/refusal" ] || {{ cat "$d/refusal"; exit 127; }}
            [ -e "$d/done" ] || {{ echo 'the soak died, as in a reboot'; exit 1; }}
            for part in "$d/heat" "$d"/rail-*; do [ ! -e "$part" ] || cat "$part"; done; echo '@@ end'"#,
            id = quote(self.id),
            needs = if trial.transfers.is_empty() { "" } else { &needs_perftest },
            must_be_there = if self.is_picked_up {
                r#"[ -d "$d" ] || { echo 'no soak was left here'; exit 1; }"#
            } else {
                ""
            },
            work = quote(&self.work(trial)),
            without = self.without.map(|name| format!("-u {name}")).unwrap_or_default(),
            most = self.most_seconds(),
        );
        Request { lane: Lane::Command, ..load(SOAK, &script).with(trial).within(60) }
    }
}

/// Ends what is left of the job, and removes its files.
pub fn end(id: &str) -> Request {
    let script = format!(
        "id={}; {FOLDER}; mark={MARK}=$id\n({})\nrm -rf \"$d\"",
        quote(id),
        super::script::END_MARKED
    );
    load(END, &script)
}

/// The job goes on without us, so a lost connection is no end either.
pub fn may_go_on(reply: &Reply) -> bool {
    reply.whole().map_or(true, |output| output.ends_with(RUNNING))
}

fn complaint(gpu: u32, is_failure: bool, summary: &str) -> Complaint {
    Complaint { gpu: Some(gpu), is_failure, summary: summary.into(), detail: String::new() }
}

fn complaints(sections: &Sections, gpus: usize) -> Result<Vec<Complaint>, String> {
    let index = |line| capture(re!(r"^(\d+)[, ]"), line)?.parse().ok();
    let heated: Vec<_> = sections
        .values("heated")
        .filter_map(|line| Some((index(line)?, line.ends_with(" 0"))))
        .collect();
    if heated.len() < gpus {
        return Err("not every GPU's load came to its end".into());
    }
    if gpus > 0 && heated.iter().all(|(_, has_ended_well)| !has_ended_well) {
        return Err("dcgmproftester ran on no GPU; it may need root".into());
    }
    if gpus > 0 && !sections.values("clocks").any(|line| line.contains("Active")) {
        return Err("the GPUs' clocks could not be read under load".into());
    }
    let failed = heated.iter().filter(|(_, has_ended_well)| !has_ended_well);
    let mut complaints: Vec<_> =
        failed.map(|(gpu, _)| complaint(*gpu, true, "a GPU's load failed")).collect();
    for line in sections.values("clocks") {
        let Some(gpu) = index(line) else { continue };
        match line.split(", ").collect::<Vec<_>>()[..] {
            [_, "Active", _] => {
                complaints.push(complaint(gpu, true, "a GPU slows itself down under load"))
            }
            [_, _, "Active"] => complaints.push(complaint(
                gpu,
                false,
                "the driver slows a GPU down for heat under load",
            )),
            _ => {}
        }
    }
    Ok(complaints)
}

pub fn read(mut trial: Trial, reply: &Reply) -> Trial {
    if reply.stdout.ends_with(RUNNING) {
        return Trial { gap: Some("the soak did not end in time".into()), ..trial };
    }
    let read = reply.success().and_then(Sections::complete).and_then(|sections| {
        perftest::fill(&mut trial.transfers, &sections);
        complaints(&sections, trial.gpus)
    });
    match read {
        Ok(complaints) => Trial { complaints, ..trial },
        Err(gap) => Trial { gap: Some(gap), ..trial },
    }
}
