//! The data-path tests: their commands, and what one run of one showed.

use super::launch::{AllReduce, Launcher};
use super::logs::nccl::{NcclLog, SOCKETS};
use super::logs::nccl_tests::{LARGE, NcclTests, coll_test_peak};
use super::trial::Trial;
use super::{TRUSTED, hello};
use crate::base::text::quote;
use crate::base::{re, text};
use crate::remote::{Reply, Request};

#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// What starts a run on many hosts: auto, srun or mpirun
    #[arg(long, default_value = "auto")]
    pub launcher: Launcher,
    /// One more argument for srun or mpirun, such as --launcher-arg=--account=ops
    #[arg(long = "launcher-arg", value_name = "ARGUMENT", allow_hyphen_values = true)]
    pub launcher_arguments: Vec<String>,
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
        Self {
            launcher: Launcher::Auto,
            launcher_arguments: Vec::new(),
            program: None,
            ppn: 1,
            iterations: 10000,
        }
    }
}

/// Whether any rank got as far as printing.
fn has_started(output: &str) -> bool {
    re!(r"# nThread|# nccl-tests version|NCCL (INFO|WARN)|Test (CUDA|NCCL) failure")
        .is_match(output)
}

/// Why a launcher started nothing. mpirun buries what `ssh` said under pages of its own.
fn refusal(output: &str) -> String {
    let from_ssh = re!(r"Host key verification failed|Permission denied \(|^ssh: ");
    let said = [from_ssh, re!(r"(?i)error|fatal"), re!(r"\w")]
        .into_iter()
        .find_map(|pattern| output.lines().find(|line| pattern.is_match(line)));
    format!("no rank started: {}", text::last_line(said.unwrap_or("the launcher said nothing")))
}

pub const BENCH: &str = "bench";

pub const COLL_TEST: &str = "coll_test";
pub const SHARP_BENCHMARK: &str = "sharp_benchmark";
pub const HOST: &str = "host";
pub const PAIR: &str = "pair";
/// One host of a slow pair, with a partner from a fast one.
pub const RE_PAIR: &str = "re-pair";
/// All the hosts that share their leaves.
pub const UNIT: &str = "unit";
pub const FLEET: &str = "fleet";
pub const FLEET_WITH_SHARP: &str = "fleet with SHARP";

/// The program that a kind of trial runs.
pub fn operation(kind: &str) -> &'static str {
    match kind {
        COLL_TEST => "sharp_coll_test",
        SHARP_BENCHMARK => "sharp_benchmark",
        _ => "all_reduce_perf",
    }
}

impl Trial {
    /// It runs on the first of the hosts, which launches the rest.
    /// `host_keys` are the fingerprints that the hosts showed us.
    pub fn request(
        &self,
        sharp_folder: Option<&str>,
        host_keys: &[String],
        options: &Options,
    ) -> Request {
        let sharp = sharp_folder.map_or(TRUSTED.into(), hello::environment);
        let rail = quote(self.rail.as_deref().unwrap_or_default());
        let names = self.hosts.iter().collect::<Vec<_>>();
        let find = |path: &str| {
            format!(
                "x=$HPCX_SHARP_DIR/{path}; [ -x \"$x\" ] || {{ echo \"$x is not there\"; exit \
                 127; }}; trusted \"$x\""
            )
        };
        let script = match self.kind.as_str() {
            COLL_TEST => {
                format!("{}\nt 120 \"$x\" -d {rail} 2>&1", find("bin/sharp_coll_test"))
            }
            SHARP_BENCHMARK => format!(
                "{}\nexport sharp_ib_dev={rail} sharp_hostlist={} sharp_ppn={} \
                 sharp_test_iters={}; t 600 \"$x\" 2>&1",
                find("sbin/sharp_benchmark.sh"),
                quote(&names.join(",")),
                options.ppn,
                options.iterations
            ),
            _ => AllReduce {
                hosts: &self.hosts,
                host_keys,
                gpus: self.gpus,
                with_sharp: self.kind == FLEET_WITH_SHARP,
                program: options.program.as_deref(),
                launcher: options.launcher,
                launcher_arguments: &options.launcher_arguments,
            }
            .script(),
        };
        let request = super::script::load(operation(&self.kind), &format!("{sharp}{script}"))
            .with(self)
            .within(700);
        Request { cap: 64 << 20, lane: crate::remote::Lane::Command, ..request }
    }

    pub fn read(mut self, reply: &Reply) -> Self {
        let output = match (reply.whole(), reply.exit()) {
            (Err(reason), _) => return Self { gap: Some(reason), ..self },
            (Ok(output), Some(126 | 127)) => {
                let is_refused = output.contains("is not there to launch with");
                return Self { gap: Some(text::last_line(output)), is_refused, ..self };
            }
            (Ok(output), _) => output,
        };
        let ending = match reply.exit() {
            Some(0) => None,
            Some(124 | 137) => Some("the test hangs".to_owned()),
            _ => Some(format!("the test failed: {}", text::last_line(output))),
        };
        if [COLL_TEST, SHARP_BENCHMARK].contains(&self.kind.as_str()) {
            self.read_sharp_test(output, ending);
        } else if ending.is_some() && !has_started(output) {
            self.gap = Some(refusal(output));
            self.is_refused = self.hosts.len() > 1;
        } else {
            self.read_all_reduce(output, ending);
        }
        let has_result =
            self.peak.is_some() || self.failure.is_some() || self.kind == SHARP_BENCHMARK;
        if !has_result {
            self.gap.get_or_insert("the test printed no complete table".into());
        }
        self
    }

    /// How these two tools must be started is unverified, so only SHARP's own error is a failure.
    fn read_sharp_test(&mut self, output: &str, ending: Option<String>) {
        if re!(r"sharp_coll_\w+ failed|Cannot create SHARP job").is_match(output) {
            self.failure = ending.or(Some("SHARP reported an error".into()));
        } else if ending.is_some() {
            self.gap = ending;
        } else if self.kind == COLL_TEST {
            self.peak = coll_test_peak(output);
        } else if !output.contains("w/ SHARP") {
            self.gap = Some("the output shows no run with SHARP".into());
        }
    }

    fn read_all_reduce(&mut self, output: &str, ending: Option<String>) {
        let tests = NcclTests::read(output);
        let log = NcclLog::read(output);
        let has_every_rank = self.kind == HOST || log.ranks.len() >= self.gpus * self.hosts.len();
        let networks = log.networks();
        let network = networks
            .values()
            .find(|network| **network == SOCKETS || (has_every_rank && log.all_use(network)));
        let cause = log.problems.iter().find(|(signature, _)| signature.cause != "other");
        let cause = cause.map(|(signature, _)| signature.summary.clone());
        if tests.wrong_values {
            self.failure = Some("all_reduce gave wrong values".into());
        } else if tests.unconnected {
            self.failure =
                Some("all_reduce_perf was built without MPI, and tested no network".into());
        } else if ending.is_some() {
            self.failure = cause.or(ending);
        }
        self.network = network.map(|network| (*network).into());
        // Only one rank for each adapter joins the job.
        self.had_sharp_job = log.hosts_in_sharp_job() >= self.hosts.len();
        self.sharp_used = log.sharp_used().filter(|&used| !used || self.had_sharp_job);
        self.peak = tests.peak(LARGE).filter(|_| tests.complete);
        self.rows = tests.rows;
    }
}
