//! sharpdeck: a console for bringing up the collective stack of a GPU cluster.
//! `docs/architecture.md` is the map.

mod assets;
mod base;
mod bundle;
mod cabling;
mod capture;
mod checks;
mod cli;
mod console;
mod demo;
mod dump;
mod engine;
mod events;
mod explain;
mod facts;
#[cfg(any(test, feature = "fuzz"))]
pub mod fuzz;
mod inventory;
mod journal;
mod loads;
mod model;
mod plans;
mod remote;
mod report;
mod settings;
mod state;
mod stock;
#[cfg(test)]
mod testing;

use std::process::ExitCode;

/// Left alone, glibc keeps the room of each large output that has been read and freed.
#[cfg(target_env = "gnu")]
#[allow(unsafe_code)]
fn return_large_blocks() {
    // SAFETY: it only sets one of the allocator's numbers, before there is a second thread.
    unsafe { libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20) };
}

pub fn main() -> color_eyre::Result<ExitCode> {
    #[cfg(target_env = "gnu")]
    return_large_blocks();
    // The system `ssh` runs this program to ask for a secret.
    if let Some(answered) = remote::askpass::relay() {
        return Ok(if answered { ExitCode::SUCCESS } else { ExitCode::FAILURE });
    }
    color_eyre::install()?;
    Ok(ExitCode::from(cli::main()))
}
