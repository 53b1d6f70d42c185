//! The data-path tests: their commands, and what one run of one showed.

use serde::{Deserialize, Serialize};

use super::logs::nccl::NcclLog;
use super::logs::nccl_tests::{LARGE, NcclTests, coll_test_peak};
use super::{TRUSTED, hello, probe};
use crate::base::text::{self, quote};
use crate::base::worded;
use crate::inventory::NodeSet;
use crate::remote::{Effect, Reply, Request};

worded! {
    pub enum Kind {
        CollTest = "coll_test", SharpBenchmark = "sharp_benchmark", Host = "host", Pair = "pair",
        /// One host of a slow pair, with a partner from a fast one.
        Repair = "re-pair",
        Fleet = "fleet", FleetWithSharp = "fleet with SHARP",
    }
}

worded! {
    #[derive(Default)]
    pub enum Launcher { #[default] Auto = "auto", Srun = "srun", Mpirun = "mpirun" }
}

#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// What starts a run on many hosts: auto, srun or mpirun
    #[arg(long, default_value = "auto")]
    pub launcher: Launcher,
    /// The path of all_reduce_perf on the hosts, if it is not on PATH or in /opt/nccl-tests
    #[arg(long, value_name = "PATH")]
    pub program: Option<String>,
    /// sharp_benchmark.sh's sharp_ppn
    #[arg(long, default_value_t = 1)]
    pub ppn: u32,
    /// sharp_benchmark.sh's sharp_test_iters
    #[arg(long, default_value_t = 10000)]
    pub iterations: u32,
}

impl Default for Options {
    fn default() -> Self {
        Self { launcher: Launcher::Auto, program: None, ppn: 1, iterations: 10000 }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub kind: Kind,
    pub hosts: NodeSet,
    pub rail: Option<String>,
    /// GPUs on each host.
    pub gpus: usize,
    /// Size in bytes, and bus bandwidth.
    pub rows: Vec<(u64, f64)>,
    /// The best bandwidth at large sizes.
    pub peak: Option<f64>,
    /// The network, if every rank names the same one.
    pub network: Option<String>,
    pub sharp_used: Option<bool>,
    pub failure: Option<String>,
    /// Why it gave no result, without having failed.
    pub gap: Option<String>,
}

impl Kind {
    pub fn operation(self) -> &'static str {
        match self {
            Self::CollTest => "sharp_coll_test",
            Self::SharpBenchmark => "sharp_benchmark",
            _ => "all_reduce_perf",
        }
    }

    pub fn unit(self) -> &'static str {
        if self == Self::CollTest { "Gb/s" } else { "GB/s" }
    }
}

impl Trial {
    pub fn new(kind: Kind, hosts: NodeSet, rail: Option<String>, gpus: usize) -> Self {
        Self {
            kind,
            hosts,
            rail,
            gpus,
            rows: Vec::new(),
            peak: None,
            network: None,
            sharp_used: None,
            failure: None,
            gap: None,
        }
    }

    /// It runs on the first of the hosts, which launches the rest.
    pub fn request(&self, sharp_folder: Option<&str>, options: &Options) -> Request {
        let sharp = sharp_folder.map_or(TRUSTED.into(), hello::environment);
        let (rail, names) = (quote(self.rail.as_deref().unwrap_or_default()), self.hosts.iter().collect::<Vec<_>>());
        let find = |path: &str| {
            format!(
                "x=$HPCX_SHARP_DIR/{path}; [ -x \"$x\" ] || {{ echo \"$x is not there\"; exit 127; }}; trusted \"$x\""
            )
        };
        let script = match self.kind {
            Kind::CollTest => format!("{}\nt 120 \"$x\" -d {rail} 2>&1", find("bin/sharp_coll_test")),
            Kind::SharpBenchmark => format!(
                "{}\nexport sharp_ib_dev={rail} sharp_hostlist={} sharp_ppn={} sharp_test_iters={}; t 600 \"$x\" 2>&1",
                find("sbin/sharp_benchmark.sh"),
                quote(&names.join(",")),
                options.ppn,
                options.iterations
            ),
            _ => self.all_reduce(&names, options),
        };
        let request =
            probe(self.kind.operation(), &format!("{sharp}{script}")).with(self).having(Effect::Load).within(630);
        Request { cap: 64 << 20, lane: crate::remote::Lane::Command, ..request }
    }

    fn all_reduce(&self, names: &[&str], options: &Options) -> String {
        let (gpus, count, with_sharp) = (self.gpus, names.len(), u8::from(self.kind == Kind::FleetWithSharp));
        let slots: Vec<_> = names.iter().map(|name| format!("{name}:{gpus}")).collect();
        let launch = match self.kind {
            Kind::Host => format!("t 600 \"$x\" -g {gpus} \"$@\" 2>&1"),
            _ => format!(
                r#"launcher={}; [ $launcher != auto ] || if has srun; then launcher=srun; else launcher=mpirun; fi
has $launcher || {{ echo "neither srun nor mpirun is there to launch with"; exit 127; }}
if [ $launcher = srun ]; then t 600 srun --immediate=30 --exclusive -N {count} -w {} --ntasks-per-node={gpus} --export=ALL "$x" -g 1 "$@" 2>&1
else t 600 mpirun --allow-run-as-root -np {} -H {} --bind-to none -x NCCL_DEBUG -x NCCL_DEBUG_SUBSYS -x NCCL_COLLNET_ENABLE -x LD_LIBRARY_PATH "$x" -g 1 "$@" 2>&1; fi"#,
                options.launcher,
                quote(&names.join(",")),
                count * gpus,
                quote(&slots.join(","))
            ),
        };
        // A job's login would read these; a plain SSH command does not.
        format!(
            r#"for f in /etc/profile.d/sharpdeck-*.sh; do [ -r "$f" ] && . "$f"; done
x={}; for x in ${{x:-all_reduce_perf /opt/nccl-tests/build/all_reduce_perf /opt/nccl-tests/all_reduce_perf}}; do x=$(command -v "$x") && break; done
[ -x "$x" ] || {{ echo "all_reduce_perf was not found; give its path with --program"; exit 127; }}; trusted "$x"
export NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,NET,TUNING NCCL_COLLNET_ENABLE={with_sharp} LD_LIBRARY_PATH="$LD_LIBRARY_PATH"
set -- -b 8M -e 4G -f 2 -n 5 -w 1
{launch}"#,
            quote(options.program.as_deref().unwrap_or_default())
        )
    }

    pub fn read(mut self, reply: &Reply) -> Self {
        let output = match (reply.whole(), reply.exit()) {
            (Err(reason), _) => return Self { gap: Some(reason), ..self },
            (Ok(output), Some(126 | 127)) => return Self { gap: Some(text::last_line(output)), ..self },
            (_, Some(124 | 137)) => return Self { failure: Some("the test hangs".into()), ..self },
            (Ok(output), _) => output,
        };
        let ended_badly = (reply.exit() != Some(0)).then(|| format!("the test failed: {}", text::last_line(output)));
        match self.kind {
            Kind::CollTest => (self.peak, self.failure) = (coll_test_peak(output), ended_badly),
            Kind::SharpBenchmark => {
                self.gap = (!output.contains("w/ SHARP")).then(|| "the output shows no run with SHARP".into());
                return Self { failure: ended_badly, ..self };
            }
            _ => {
                let (tests, log) = (NcclTests::read(output), NcclLog::read(output));
                let has_every_rank = self.kind == Kind::Host || log.ranks.len() >= self.gpus * self.hosts.len();
                let networks = log.networks();
                let network =
                    networks.values().find(|network| **network == "Socket" || (has_every_rank && log.all_use(network)));
                let is_everywhere = has_every_rank && log.ranks.values().all(|rank| rank.has_sharp_job);
                self.failure = match () {
                    () if tests.wrong_values => Some("all_reduce gave wrong values".into()),
                    () if tests.unconnected => {
                        Some("all_reduce_perf was built without MPI, and tested no network".into())
                    }
                    () => ended_badly.map(|plain| {
                        log.problems()
                            .find_map(|(signature, _)| signature)
                            .map_or(plain, |signature| signature.summary.clone())
                    }),
                };
                (self.network, self.sharp_used) =
                    (network.map(|network| (*network).into()), log.sharp_used().filter(|&used| !used || is_everywhere));
                (self.peak, self.rows) = (tests.peak(LARGE).filter(|_| tests.complete), tests.rows);
            }
        }
        self.gap = (self.peak.is_none() && self.failure.is_none()).then(|| "the test printed no complete table".into());
        self
    }
}
