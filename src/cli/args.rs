//! The command line. What stands here keeps its spelling and meaning in every later release.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::demo::Scenario;
use crate::facts::bench;
use crate::inventory::Format;
use crate::plans::install::order::Options;
use crate::remote::Transport;
use crate::state::entry;

const EXIT_CODES: &str =
    "Exit status: 0 nothing failed and nothing is unknown; 1 something failed; 2 bad usage or input;
3 nothing failed, but something is unknown, unreached or busy; 4 refused, or consent is missing; 130 interrupted.";

/// Installs, verifies and triages NCCL, gIB and NVIDIA SHARP across a GPU fleet, over SSH.
///
/// With no subcommand it opens the console. Try `sharpdeck demo` first.
#[derive(Parser)]
#[command(name = "sharpdeck", version, after_help = EXIT_CODES, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub supplier: Supplier,
    #[command(flatten)]
    pub common: Common,
}

fn positive(text: &str) -> Result<usize, String> {
    text.parse()
        .ok()
        .filter(|number| (1..=1_000_000).contains(number))
        .ok_or("it must be a whole number from 1 to 1000000".into())
}

#[derive(Args, Clone, Default)]
pub struct Common {
    /// Hosts, as a node set: 'gpu[001-128]', '@su1!gpu007'
    #[arg(
        short = 'w',
        long = "hosts",
        value_name = "NODESET",
        global = true,
        help_heading = "Targets"
    )]
    pub include: Vec<String>,
    /// Hosts to leave out
    #[arg(short = 'x', long, value_name = "NODESET", global = true, help_heading = "Targets")]
    pub exclude: Vec<String>,
    /// fleet.toml, a list, a spreadsheet, Ansible, slurm.conf, genders, hosts, or what sinfo, kubectl or gcloud lists; - is standard input
    #[arg(short, long, value_name = "FILE", global = true, help_heading = "Targets")]
    pub inventory: Option<PathBuf>,
    /// The inventory's format, where it cannot be told from the file
    #[arg(long, value_name = "FORMAT", global = true, help_heading = "Targets")]
    pub inventory_format: Option<Format>,
    /// Hosts that run the subnet manager, UFM or sharp_am
    #[arg(long, value_name = "NODESET", global = true, help_heading = "Targets")]
    pub management: Vec<String>,
    /// Managed switches, reached through their own command line
    #[arg(long = "switch", value_name = "NODESET", global = true, help_heading = "Targets")]
    pub switches: Vec<String>,
    /// UFM appliances, reached likewise
    #[arg(long = "appliance", value_name = "NODESET", global = true, help_heading = "Targets")]
    pub appliances: Vec<String>,
    /// This machine, without SSH
    #[arg(long, global = true, help_heading = "Targets")]
    pub local: bool,
    /// What the hosts are, where that cannot be detected: InfiniBand, RoCE, or a Google family such as 'A4X Max'
    #[arg(long, value_name = "NAME", global = true, help_heading = "Targets")]
    pub platform: Option<String>,
    /// This machine is an image being built for --platform: it gets no driver, and is judged by its files
    #[arg(long, global = true, help_heading = "Targets")]
    #[arg(conflicts_with_all = ["demo", "capture", "topology", "include"])]
    pub for_image: bool,
    /// A saved ibnetdiscover dump, plain or gzipped: for `fabric` and the console, or to wire --demo like it
    #[arg(long, value_name = "FILE", global = true, help_heading = "Targets")]
    pub topology: Option<PathBuf>,
    /// A capture, in place of the hosts that it was taken from
    #[arg(long, value_name = "FILE", global = true, help_heading = "Targets")]
    #[arg(conflicts_with_all = ["topology", "demo", "local", "inventory", "size"])]
    pub capture: Option<PathBuf>,
    /// A cabling plan to hold the fabric against: NDT or point-to-point CSV, .xlsx, .topo, or an earlier dump or capture
    #[arg(long, value_name = "FILE", global = true, help_heading = "Targets")]
    pub plan: Vec<PathBuf>,
    /// A simulated fleet
    #[arg(long, value_name = "SCENARIO", global = true, help_heading = "Targets")]
    pub demo: Option<Scenario>,
    /// How many compute hosts the simulated fleet has [default: 128]
    #[arg(long, value_name = "N", value_parser = positive, global = true, help_heading = "Targets")]
    pub size: Option<usize>,

    /// Moves the simulated fleet's faults to other hosts, rails and cables
    #[arg(long, value_name = "N", global = true, help_heading = "Targets")]
    pub seed: Option<u64>,
    /// A file in which the simulated hosts keep their changes from one command to the next
    #[arg(long, value_name = "FILE", global = true, help_heading = "Targets")]
    pub demo_state: Option<PathBuf>,
    /// The ssh_config to use
    #[arg(short = 'F', long, value_name = "FILE", global = true, help_heading = "Connecting")]
    pub ssh_config: Option<PathBuf>,
    /// The user to log in as
    #[arg(short = 'l', long, global = true, help_heading = "Connecting")]
    pub user: Option<String>,
    /// How many hosts at once [default: 64]
    #[arg(short, long, value_name = "N", value_parser = positive, global = true, help_heading = "Connecting")]
    pub fanout: Option<usize>,
    /// The most that one command may take
    #[arg(long, value_name = "SECONDS", value_parser = positive, global = true, help_heading = "Connecting")]
    pub timeout: Option<usize>,
    /// auto, libssh2 or openssh
    #[arg(long, default_value = "auto", global = true, help_heading = "Connecting")]
    pub transport: Transport,

    /// Print the plan and change nothing
    #[arg(long, global = true, help_heading = "Changing")]
    pub dry_run: bool,
    /// Apply the plan without asking
    #[arg(short, long, global = true, help_heading = "Changing")]
    pub yes: bool,
    /// With --yes: also apply a plan that affects the whole fabric
    #[arg(long, global = true, help_heading = "Changing")]
    pub allow_disruption: bool,
    /// How many hosts are changed at once after the canary [default: 16]
    #[arg(long, value_name = "N", value_parser = positive, global = true, help_heading = "Changing")]
    pub wave: Option<usize>,
    /// Stop when more than this many hosts have failed [default: 2]
    #[arg(long, value_name = "N", global = true, help_heading = "Changing")]
    pub failure_budget: Option<usize>,
    /// Allow only sharpdeck's own reads
    #[arg(long, global = true, help_heading = "Changing")]
    pub read_only: bool,

    /// Print one JSON object
    #[arg(long, global = true, help_heading = "Output and records")]
    pub json: bool,
    /// Where to write this session's record [default: in ~/.local/state/sharpdeck/records]
    #[arg(long, value_name = "FILE", global = true, help_heading = "Output and records")]
    pub record: Option<PathBuf>,
    /// The change ticket, for the record
    #[arg(long, value_name = "TEXT", global = true, help_heading = "Output and records")]
    pub ticket: Option<String>,
    /// Sign the record with this SSH key
    #[arg(long, value_name = "KEY", global = true, help_heading = "Output and records")]
    pub sign: Option<PathBuf>,
    /// Take over an earlier record's notes, owners and waivers, and its hosts unless others are named; `last` is the latest console's
    #[arg(long, value_name = "RECORD", global = true, help_heading = "Output and records")]
    pub resume: Option<PathBuf>,
    /// Log each connection and request, with secrets masked, to this new file
    #[arg(long, value_name = "FILE", global = true, help_heading = "Output and records")]
    pub debug_log: Option<PathBuf>,
    /// Run this shell command for each change, with the event as JSON on its standard input
    #[arg(long, value_name = "COMMAND", global = true, help_heading = "Output and records")]
    pub on_change: Option<String>,
    /// The console's colours
    #[arg(long, value_name = "NAME", global = true, help_heading = "Output and records")]
    pub theme: Option<String>,
    /// The console's keys
    #[arg(long, value_name = "NAME", global = true, help_heading = "Output and records")]
    pub keymap: Option<String>,
}

/// Where a fix that installs something gets it.
#[derive(Args, Clone, Default)]
pub struct Supplier {
    /// A mirror for the fixes that install packages
    #[arg(long, value_name = "URL")]
    pub repo: Option<String>,
    /// The mirror's signing key
    #[arg(long, value_name = "FILE")]
    pub repo_key: Option<PathBuf>,
    /// A bundle, or a folder of packages, to upload them from
    #[arg(long, value_name = "PATH", conflicts_with = "repo")]
    pub from: Option<PathBuf>,
}

impl Supplier {
    pub fn options(&self) -> Options {
        Options {
            repo: self.repo.clone(),
            repo_key: self.repo_key.clone(),
            from: self.from.clone(),
            ..Options::default()
        }
    }
}

#[derive(Args)]
pub struct WorkOrder {
    /// Also write the culprits for a technician, to this new file: as CSV if it ends in .csv, otherwise as a page to print
    #[arg(long, value_name = "FILE")]
    pub work_order: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Feed {
    Prometheus,
    Junit,
}

#[derive(Args)]
pub struct Verify {
    /// Only the checks whose id begins so, such as `gpu.`
    #[arg(long, value_name = "PREFIX", value_delimiter = ',')]
    pub only: Vec<String>,
    /// Also judge this container image against each host
    #[arg(long, value_name = "NAME")]
    pub image: Option<String>,
    /// Also list the checks that do not apply
    #[arg(long)]
    pub all: bool,
    /// Apply the fixes, for warnings too
    #[arg(long)]
    pub fix: bool,
    /// Print only what differs from the last such run; exit 1 if anything does
    #[arg(long, conflicts_with_all = ["fix", "all", "format"])]
    pub changes: bool,
    /// Print metrics for node_exporter's text file, or a test report
    #[arg(long, conflicts_with_all = ["fix", "all", "json"])]
    pub format: Option<Feed>,
    /// Judge this host alone, with no record, as Slurm's health check or prolog: silent, or one line
    #[arg(long, conflicts_with_all = ["fix", "all", "changes", "image", "work_order", "record", "include", "demo", "capture", "topology", "resume"])]
    pub node: bool,
    #[command(flatten)]
    pub order: WorkOrder,
    #[command(flatten)]
    pub supplier: Supplier,
}

#[derive(Args)]
pub struct Accept {
    #[command(flatten)]
    pub options: crate::loads::acceptance::Options,
    /// Also write the certificate to this new file: as JSON or CSV if it ends so, otherwise as a page
    #[arg(long, value_name = "FILE")]
    pub certificate: Option<PathBuf>,
}

#[derive(Args)]
pub struct Bundle {
    #[arg(value_name = "RECIPE[=VERSION]")]
    pub recipes: Vec<String>,
    /// The folder to write, or a bundle to add to
    #[arg(short, long, value_name = "DIR")]
    pub output: PathBuf,
    /// A mirror to use instead of the vendor's repository; for hpcx, the tarball's folder or URL
    #[arg(long, value_name = "URL")]
    repo: Option<String>,
    /// The mirror's signing key
    #[arg(long, value_name = "FILE")]
    repo_key: Option<PathBuf>,
    /// The checksum that HPC-X's tarball must have
    #[arg(long, value_name = "HEX")]
    sha256: Option<String>,
    /// DOCA's release, such as 3.2.0 [default: latest]
    #[arg(long, value_name = "RELEASE")]
    doca: Option<String>,
}

impl Bundle {
    pub fn options(&self) -> Options {
        Options {
            repo: self.repo.clone(),
            repo_key: self.repo_key.clone(),
            sha256: self.sha256.clone(),
            doca: self.doca.clone(),
            // Whether to replace a gIB is for the install to decide.
            overwrite: true,
            ..Options::default()
        }
    }
}

#[derive(Args)]
pub struct FabricOptions {
    /// Print the faults as CSV, for the cabling crew
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,
    /// Forget the cables that earlier runs saw and that are down now: they were taken out on purpose
    #[arg(long)]
    pub accept_wiring: bool,
    #[command(flatten)]
    pub order: WorkOrder,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Shape {
    Slurm,
    SlurmBlock,
    SlurmYaml,
    Csv,
    Dot,
}

#[derive(Subcommand)]
pub enum Command {
    /// Open the console on a simulated fleet
    Demo {
        scenario: Option<Scenario>,
        /// Name the scenarios
        #[arg(long)]
        list: bool,
    },
    /// Print the selection; connects to nothing
    Hosts {
        /// One name a line
        #[arg(long)]
        expand: bool,
    },
    /// Run any command, with its output grouped
    Run {
        /// Run it as root
        #[arg(long)]
        sudo: bool,
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<String>,
    },
    /// Run each line of standard input, over connections that stay open
    Shell {
        /// Run them as root
        #[arg(long)]
        sudo: bool,
    },
    /// Check whether the fleet is ready
    Verify(Verify),
    /// Go through the five steps, sharp_hello included
    Triage {
        /// Apply the fixes, in order
        #[arg(long)]
        fix: bool,
        /// In step 5, ask for a streaming tree too
        #[arg(long)]
        sat: bool,
        #[command(flatten)]
        supplier: Supplier,
    },
    /// Show the Fabric Summary, switches, cables and trees
    Fabric(FabricOptions),
    /// Print the wiring: for Slurm, as a sheet that --plan takes, or as a graph
    Topology {
        #[arg(long, conflicts_with = "json")]
        format: Shape,
    },
    /// Test parts again after they were mended, from new baselines
    Retest {
        /// As the work order names it: 'leaf01 port 7', 'gpu01 GPU 3', 'gpu01 mlx5_2', a host or a switch
        #[arg(required = true, value_name = "PART")]
        parts: Vec<String>,
        /// How long to watch their counters
        #[arg(long, value_name = "N", default_value_t = crate::engine::retest::SECONDS, value_parser = clap::value_parser!(u64).range(..=3000))]
        seconds: u64,
    },
    /// Run sharp_hello on every rail
    Hello {
        /// Also ask for a streaming tree
        #[arg(long)]
        sat: bool,
    },
    /// Run the data-path tests on idle hosts
    Bench(bench::Options),
    /// Read, load and judge every GPU, rail and cable, and give one verdict
    Accept(Accept),
    /// Install recipes, or with none what the fleet file expects
    Install {
        /// nvidia-driver, fabric-manager, imex, cuda, dcgm, container-toolkit, nccl, nccl-dev, nccl-tests, nccl-gib, nccl-gib-plugins, doca-ofed, doca-ofed-userspace, perftest, hpcx, sharp, sharp-am, opensm or ibutils2
        #[arg(value_name = "RECIPE[=VERSION]")]
        recipes: Vec<String>,
        /// Print the plan as a script, and change nothing
        #[arg(long, value_name = "FORMAT", value_parser = ["sh"])]
        emit: Option<String>,
        #[command(flatten)]
        options: Options,
    },
    /// Gather recipes, or with none the fleet file's, for hosts that have no network
    Bundle(Bundle),
    /// Remove recipes
    Uninstall {
        #[arg(required = true, value_name = "RECIPE")]
        recipes: Vec<String>,
        #[command(flatten)]
        options: Options,
    },
    /// Reverse a session's changes, newest first
    Undo {
        #[arg(value_name = "RECORD")]
        session: PathBuf,
        /// Where the old packages are [default: where the change took its own from]
        #[arg(long, value_name = "PATH")]
        from: Option<PathBuf>,
    },
    /// Reboot idle hosts in waves, each verified when it is back
    Reboot,
    /// Drain the targets in Slurm, or with --undrain resume them
    Drain {
        #[arg(
            long,
            value_name = "TEXT",
            required_unless_present = "undrain",
            conflicts_with = "undrain"
        )]
        reason: Option<String>,
        #[arg(long)]
        undrain: bool,
    },
    /// Review the targets' new host keys, and add them to known_hosts
    Trust {
        /// Also take changed keys, in place of the known ones: for hosts that were made anew
        #[arg(long)]
        replace: bool,
        /// Take only keys that this file has beside their hosts' names
        #[arg(long, value_name = "FILE")]
        fingerprints: Option<PathBuf>,
    },
    /// Write a fleet file from what the targets have
    Init {
        /// - is standard output
        #[arg(short, long, value_name = "FILE", default_value = "fleet.toml")]
        output: PathBuf,
    },
    /// Save what the hosts and the fabric show in one file, for --capture; only reads
    Capture {
        /// The file to write
        #[arg(short, long, value_name = "FILE", required_unless_present = "emit")]
        output: Option<PathBuf>,
        /// Replace host names, users, addresses, GUIDs and serial numbers
        #[arg(long, alias = "anonymize")]
        anonymise: bool,
        /// Print a read-only script whose output is a capture, for where sharpdeck may not run
        #[arg(long, value_name = "FORMAT", value_parser = ["sh"], conflicts_with_all = ["output", "anonymise"])]
        emit: Option<String>,
        #[command(flatten)]
        supplier: Supplier,
    },
    /// Explain a log, saved tool output, or a folder or archive of them; - is standard input
    Explain {
        #[arg(required_unless_present = "job", value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Explain this Slurm job's output instead, with what its hosts show now; needs targets
        #[arg(long, value_name = "ID", conflicts_with_all = ["files", "expect_network"])]
        job: Option<String>,
        /// Fail an NCCL log in which a host uses another network than this, such as gIB
        #[arg(long, value_name = "NAME")]
        expect_network: Option<String>,
    },
    /// Open the console on a record; connects to nothing
    Replay {
        #[arg(value_name = "RECORD")]
        session: PathBuf,
    },
    /// Follow a running session in its record
    Attach {
        /// [default: the newest]
        #[arg(value_name = "RECORD")]
        session: Option<PathBuf>,
        /// Take its operator's place, and go on with its rollout
        #[arg(long)]
        take_over: bool,
    },
    /// List, search, verify, compare and export records
    #[command(subcommand)]
    Audit(Audit),
    /// Print the default settings, with comments
    Config,
    /// Print a shell's completions, the man pages, or a reference in Markdown
    Generate {
        what: Generated,
        /// Where the man pages go
        #[arg(default_value = ".")]
        folder: PathBuf,
    },
}

/// How much is said on standard error.
#[derive(Clone, Copy, PartialEq)]
pub enum Voice {
    /// Progress, notices, and where the record is.
    Full,
    /// Only errors, as cron mails whatever a job prints.
    Quiet,
}

impl Command {
    pub fn voice(&self) -> Voice {
        match self {
            Self::Verify(verify) if verify.changes || verify.node || verify.format.is_some() => {
                Voice::Quiet
            }
            _ => Voice::Full,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Generated {
    Bash,
    Zsh,
    Fish,
    Man,
    Checks,
    Keys,
    Glossary,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Export {
    Cast,
    Html,
    Csv,
    ChangesCsv,
    WorkOrder,
    WorkOrderCsv,
    Certificate,
    CertificateJson,
    CertificateCsv,
}

#[derive(Subcommand)]
pub enum Audit {
    /// The records in the state folder, or in another
    List {
        folder: Option<PathBuf>,
        /// Also check each one's chain, which reads them whole
        #[arg(long)]
        verify: bool,
    },
    /// Delete old records from the state folder, except those that an undo still needs
    Prune {
        /// Only those that ended more than this many days ago
        #[arg(long, value_name = "DAYS")]
        older_than: u32,
    },
    /// Who changed what on some hosts, over all records
    History {
        #[arg(value_name = "HOST")]
        host: String,
        /// Records, or folders of them [default: the state folder]
        #[arg(value_name = "RECORD")]
        records: Vec<PathBuf>,
        /// Print a row for each host and change
        #[arg(long, conflicts_with = "json")]
        csv: bool,
    },
    /// What happened, in words
    Show(Search),
    /// Check the hash chain, the seal and the signature
    Verify {
        #[arg(required = true, value_name = "RECORD")]
        records: Vec<PathBuf>,
        /// An allowed_signers file: only a record signed by one of them is intact
        #[arg(long, value_name = "FILE")]
        signers: Option<PathBuf>,
    },
    /// What changed from one record to another
    Diff { old: PathBuf, new: PathBuf },
    /// Print a record as a handover page, a table, a work order, a certificate or an asciicast
    Export {
        #[arg(value_name = "RECORD")]
        session: PathBuf,
        #[arg(long)]
        format: Export,
    },
}

#[derive(Args)]
pub struct Search {
    #[arg(required = true, value_name = "RECORD")]
    pub records: Vec<PathBuf>,
    /// Also each plan, wave, log and output
    #[arg(short, long)]
    pub verbose: bool,
    /// Only what concerns these hosts
    #[arg(long, value_name = "NODESET")]
    pub host: Option<String>,
    /// session, connection, fact, finding, fabric, test, plan, change, command, note, notice or slurm
    #[arg(long, value_delimiter = ',')]
    pub kind: Vec<entry::Kind>,
    /// A UTC time, such as 14:05 or 2026-05-01T14:05:00Z; or a span before now, such as 10m
    #[arg(long, value_name = "TIME")]
    pub since: Option<String>,
    /// Likewise
    #[arg(long, value_name = "TIME")]
    pub until: Option<String>,
}
