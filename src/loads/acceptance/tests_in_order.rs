//! The tests of an acceptance, bottom up, and how long each is expected to take.

use super::diagnostic::Diagnostic;
use super::soak::Soak;
use super::transfers::{BETWEEN_HOSTS, IN_LOOPBACK, Transfers};
use crate::checks::{Survey, View, bench as judged};
use crate::facts::bench::{self, COLL_TEST, FLEET, FLEET_WITH_SHARP, HOST, PAIR, UNIT};
use crate::facts::dcgm::DIAGNOSTIC;
use crate::facts::hello::LOW_LATENCY;
use crate::facts::perftest::{FAR, LOOPBACK};
use crate::facts::soak::SOAK;
use crate::inventory::NodeSet;
use crate::loads::Load;
use crate::loads::bench::{Bench, PAIRS};
use crate::loads::hello::SharpHello;
use crate::model::Platform;
use crate::model::acceptance::{Acceptance, Level, Stage};

/// Results count for a day, and the earlier stages' must last until the soak has ended.
const MOST_SOAK_SECONDS: u64 = 20 * 3600;

// Estimates, in seconds.
const ALL_REDUCE: u64 = 45;
const HELLO: u64 = 2;
const SHARP_DATA: u64 = 10;
const SETTING_UP_A_RAIL: u64 = 2;

#[derive(Clone, Debug, Default, clap::Args)]
#[group(id = "acceptance")]
pub struct Options {
    /// quick, standard or burn-in
    #[arg(long, default_value = "standard")]
    pub level: Level,
    /// Only the checks whose id begins so, and their loads; the verdict is then never `accepted`
    #[arg(long, value_name = "PREFIX", value_delimiter = ',')]
    pub only: Vec<String>,
    /// How long the soak lasts, in place of the level's 1 minute, 15 minutes or 8 hours
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(10..=MOST_SOAK_SECONDS))]
    pub soak_seconds: Option<u64>,
    #[command(flatten)]
    pub bench: bench::Options,
}

impl Options {
    pub fn soak_seconds(&self) -> u64 {
        self.soak_seconds.unwrap_or(match self.level {
            Level::Quick => 60,
            Level::Standard => 15 * 60,
            Level::BurnIn => 8 * 3600,
        })
    }
}

/// Which hosts take part when only some lack a test's result.
#[derive(Clone, Copy, PartialEq)]
pub enum Spread {
    Those,
    WithPartners,
    All,
}

pub struct Test {
    pub stage: Stage,
    pub title: String,
    /// The check that judges it.
    pub check: &'static str,
    /// A host that has a trial of this kind has had the test.
    pub kind: &'static str,
    pub spread: Spread,
    pub seconds: u64,
    pub load: Box<dyn Load>,
}

/// What the fleet has, on which it depends which tests apply and how long they take.
struct Shape {
    has_gpus: bool,
    has_partners: bool,
    has_sharp: bool,
    rails: u64,
    /// The most hosts on one leaf, which take their turns at SHARP's tests.
    unit: u64,
}

impl Shape {
    fn of(survey: &Survey, hosts: &NodeSet) -> Self {
        let known = || hosts.iter().filter_map(|name| survey.host(name));
        Self {
            has_gpus: known().any(|host| host.has_gpus()),
            has_partners: hosts.len() > 1,
            has_sharp: View::new(survey).platform == Platform::InfiniBand,
            rails: known().map(|host| survey.active_rails(host).count() as u64).max().unwrap_or(0),
            unit: survey.units(hosts).iter().map(|unit| unit.len() as u64).max().unwrap_or(0),
        }
    }
}

fn diagnostic(level: Level) -> Test {
    let (run, seconds) = if level == Level::Quick { (1, 30) } else { (3, 15 * 60) };
    Test {
        stage: Stage::Hosts,
        title: format!("dcgmi diag -r {run}"),
        check: judged::dcgm::CHECK.id,
        kind: DIAGNOSTIC,
        spread: Spread::Those,
        seconds,
        load: Box::new(Diagnostic { run, most_seconds: 4 * seconds + 120 }),
    }
}

fn transfers(level: Level, shape: &Shape) -> [Test; 2] {
    let seconds = if level == Level::Quick { 4 } else { 10 };
    let round = shape.rails * (seconds + SETTING_UP_A_RAIL);
    [
        Test {
            stage: Stage::Hosts,
            title: format!("ib_write_bw in loopback, {seconds} s a rail"),
            check: judged::loopback::CHECK.id,
            kind: LOOPBACK,
            spread: Spread::Those,
            seconds: round,
            load: Box::new(Transfers { kinds: &IN_LOOPBACK, seconds }),
        },
        Test {
            stage: Stage::Rails,
            title: format!("ib_write_bw with a near and a far partner, {seconds} s a rail"),
            check: judged::rails::CHECK.id,
            kind: FAR,
            spread: Spread::WithPartners,
            seconds: 2 * round,
            load: Box::new(Transfers { kinds: &BETWEEN_HOSTS, seconds }),
        },
    ]
}

fn hello(shape: &Shape) -> Test {
    Test {
        stage: Stage::Sharp,
        title: "sharp_hello on every rail".into(),
        check: crate::checks::sharp::hello::CHECK.id,
        kind: LOW_LATENCY,
        spread: Spread::Those,
        seconds: shape.unit * HELLO,
        load: Box::new(SharpHello { streaming: false }),
    }
}

fn soak(acceptance: &Acceptance, is_picked_up: bool) -> Test {
    let seconds = acceptance.soak_seconds;
    let is_burn_in = acceptance.level == Level::BurnIn;
    Test {
        stage: Stage::Soak,
        title: "every GPU and rail at once, with dcgmproftester and ib_write_bw".into(),
        check: judged::soak::CHECK.id,
        kind: SOAK,
        spread: Spread::WithPartners,
        seconds,
        load: Box::new(Soak {
            id: acceptance.soak_id.clone(),
            seconds,
            is_burn_in,
            is_picked_up,
            ..Soak::default()
        }),
    }
}

/// Those that apply to the hosts, which have been read.
pub fn tests(
    survey: &Survey,
    acceptance: &Acceptance,
    options: &bench::Options,
    picks_up_a_soak: bool,
) -> Vec<Test> {
    let shape = Shape::of(survey, &acceptance.hosts);
    let Shape { has_gpus, has_partners, has_sharp, .. } = shape;
    let of_bench = |stage,
                    title: &str,
                    check: &crate::checks::Check,
                    kinds: &'static [&'static str],
                    seconds| Test {
        stage,
        title: title.into(),
        check: check.id,
        kind: kinds[0],
        spread: match kinds[0] {
            HOST | COLL_TEST => Spread::Those,
            PAIR => Spread::WithPartners,
            _ => Spread::All,
        },
        seconds,
        load: Box::new(Bench { options: options.clone(), kinds }),
    };
    let nccl = |title, check, kinds, seconds| of_bench(Stage::Nccl, title, check, kinds, seconds);
    let has_rails = shape.rails > 0;
    let runs_nccl = has_gpus && has_partners;
    let [loopback, rails] = transfers(acceptance.level, &shape);
    let sharp_data = shape.unit * SHARP_DATA;
    let all = [
        (has_gpus, diagnostic(acceptance.level)),
        (has_rails, loopback),
        (
            has_gpus,
            of_bench(
                Stage::Hosts,
                "all-reduce within each host",
                &judged::host::CHECK,
                &[HOST],
                ALL_REDUCE,
            ),
        ),
        (has_rails && has_partners, rails),
        (has_sharp, hello(&shape)),
        (
            has_sharp && has_gpus,
            of_bench(
                Stage::Sharp,
                "sharp_coll_test on every rail",
                &judged::coll_test::CHECK,
                &[COLL_TEST],
                sharp_data,
            ),
        ),
        (runs_nccl, nccl("all-reduce by pair", &judged::pairs::CHECK, &PAIRS, 2 * ALL_REDUCE)),
        (runs_nccl, nccl("all-reduce by unit", &judged::units::CHECK, &[UNIT], ALL_REDUCE)),
        (
            runs_nccl,
            nccl("all-reduce across the fleet", &judged::fleet::CHECK, &[FLEET], ALL_REDUCE),
        ),
        (
            runs_nccl && has_sharp,
            nccl(
                "the same with SHARP",
                &judged::sharp_used::CHECK,
                &[FLEET_WITH_SHARP],
                ALL_REDUCE,
            ),
        ),
        (has_gpus || has_rails, soak(acceptance, picks_up_a_soak)),
    ];
    let applying = all.into_iter().filter_map(|(applies, test)| applies.then_some(test));
    applying.filter(|test| acceptance.counts(test.check)).collect()
}
