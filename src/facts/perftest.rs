//! `ib_write_bw` on each rail of a host, to another or to itself, and what it printed.

use super::script::load;
use super::shown::{Moved, Transfer};
use super::trial::Trial;
use super::{Sections, capture};
use crate::base::re;
use crate::base::text::{self, quote};
use crate::remote::{Lane, Reply, Request};

// The kinds of trial.
pub const LOOPBACK: &str = "loopback";
/// Between hosts on the same leaves.
pub const NEAR: &str = "rails nearby";
/// With another partner, across the spines where there are any.
pub const FAR: &str = "rails afar";
/// A suspect, with a partner that has done well.
pub const WITNESSED: &str = "rails again";
/// Across the spines, with no other pair on its leaves.
pub const ALONE: &str = "rails alone";
pub const BETWEEN_HOSTS: [&str; 4] = [NEAR, FAR, WITNESSED, ALONE];

pub const SEND: &str = "ib_write_bw";
pub const SERVE: &str = "ib_write_bw.server";
pub const NOT_INSTALLED: &str = "ib_write_bw is not installed; the recipe perftest brings it";

/// What one run may take besides its duration: connecting, and registering its memory.
pub const SLACK_SECONDS: u64 = 25;
const UNCONNECTED: &str = "Unable to init the socket connection";

pub const FUNCTIONS: &str = include_str!("perftest.sh");

/// The size and the average of the row with the largest size, and the unit of that column.
pub fn largest_row(text: &str) -> Option<(u64, f64, &str)> {
    let titles = capture(re!(r"(?m)^\s*(#bytes .*)"), text)?;
    let columns: Vec<_> = re!(r"#\w+|[^\[\s][^\[]*\[[^\]]*\]")
        .find_iter(titles)
        .map(|title| title.as_str())
        .collect();
    let column = columns
        .iter()
        .position(|title| title.starts_with("BW average") || title.starts_with("t_avg"))?;
    let rows = text.lines().filter_map(|line| {
        let cells: Option<Vec<f64>> =
            line.split_whitespace().map(|cell| cell.parse().ok()).collect();
        cells
            .filter(|cells| cells.len() >= columns.len())
            .map(|cells| (cells[0] as u64, cells[column]))
    });
    let (bytes, average) = rows.max_by_key(|(bytes, _)| *bytes)?;
    Some((bytes, average, capture(re!(r"\[(.*)\]"), columns[column])?))
}

/// The words for the shell's functions: `rail` is 0 for the senders' and 1 for the receivers'.
pub fn rail_words(transfers: &[Transfer], end: usize) -> String {
    transfers.iter().map(|transfer| quote(&transfer.rails[end])).collect::<Vec<_>>().join(" ")
}

/// Sets what the shell's functions go by. `addresses` are the ways to the receiver, the best first.
pub fn settings(seconds: u64, addresses: &[String]) -> String {
    format!(
        "seconds={seconds} slack={SLACK_SECONDS} addresses={} unconnected={}\n{FUNCTIONS}\
         has ib_write_bw || {{ echo '{NOT_INSTALLED}'; exit 127; }}\n",
        quote(&addresses.join(" ")),
        quote(UNCONNECTED),
    )
}

fn request(operation: &'static str, trial: &Trial, seconds: u64, script: &str) -> Request {
    let most = trial.transfers.len() as u64 * (seconds + SLACK_SECONDS) + 2 * SLACK_SECONDS;
    Request { lane: Lane::Command, ..load(operation, script).with(trial).within(most) }
}

/// All rails listen at once.
pub fn serve(trial: &Trial, seconds: u64) -> Request {
    let script =
        format!("{}serve_all {}; wait", settings(seconds, &[]), rail_words(&trial.transfers, 1));
    request(SERVE, trial, seconds, &script)
}

/// One rail after another, as rails that share a PCIe switch would slow each other.
pub fn send(trial: &Trial, seconds: u64, addresses: &[String]) -> Request {
    let rails = rail_words(&trial.transfers, 0);
    let work = if trial.hosts.len() == 1 { "loop_each" } else { "send_each" };
    let script = format!("{}{work} {rails}; echo '@@ end'", settings(seconds, addresses));
    request(SEND, trial, seconds, &script)
}

/// What one run printed, with the `status=` line that follows it.
pub fn moved(output: &str) -> Moved {
    let status = capture(re!(r"(?m)^status=(\d+)"), output);
    let has_met = output.contains("remote address");
    let said = re!(r"(?m)^.*(with error|Failed|Couldn't|Unable to|not found|state is|mismatch).*$")
        .find(output);
    let said = said.map(|line| line.as_str().trim().to_owned());
    match (status, largest_row(output)) {
        (Some("0"), Some((_, 0.0, _))) => Moved::Broken("no data moved".into()),
        (Some("0"), Some((_, average, "Gb/sec"))) => Moved::Gigabits(average),
        (Some("124" | "137"), _) if has_met => Moved::Broken("the transfer hangs".into()),
        _ if has_met && output.contains("with error") => Moved::Broken(said.unwrap_or_default()),
        _ if output.contains(UNCONNECTED) => Moved::Untried("its partner did not answer".into()),
        _ => Moved::Untried(said.unwrap_or("ib_write_bw printed no result".into())),
    }
}

/// Fills in each transfer from the section that has its sender's rail for a name.
pub fn fill(transfers: &mut [Transfer], sections: &Sections) {
    for transfer in transfers {
        let output = sections.section(&transfer.rails[0]).unwrap_or_default();
        transfer.moved = moved(output);
        transfer.is_from_gpu = output.contains("memory=gpu");
    }
}

pub fn read(mut trial: Trial, reply: &Reply) -> Trial {
    match reply.success().and_then(Sections::complete) {
        Ok(sections) => fill(&mut trial.transfers, &sections),
        Err(why) => {
            let gap = text::shorten(&why, 200);
            trial.transfers.iter_mut().for_each(|each| each.moved = Moved::Untried(gap.clone()));
            trial.gap = Some(gap);
        }
    }
    trial
}

#[cfg(test)]
mod tests {
    use super::*;

    const TABLE: &str = " remote address: LID 0x07\n #bytes  #iterations  BW peak[Gb/sec]  BW average[Gb/sec]  MsgRate[Mpps]\n";

    #[test]
    fn only_a_run_that_began_can_speak_against_a_rail() {
        assert_eq!(
            moved(&format!("{TABLE} 65536 900 0.00 391.5 0.7\nstatus=0")),
            Moved::Gigabits(391.5)
        );
        assert!(matches!(moved(&format!("{TABLE}status=124")), Moved::Broken(_)));
        assert!(matches!(
            moved(&format!("{TABLE} Completion with error at client\nstatus=1")),
            Moved::Broken(_)
        ));
        for output in [
            "status=124",
            "Couldn't allocate MR\nstatus=1",
            &format!("{TABLE} 65536 900 0.00 391.5 0.7"),
        ] {
            assert!(matches!(moved(output), Moved::Untried(_)), "{output}");
        }
    }
}
