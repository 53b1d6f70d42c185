//! Completions, man pages, and the parts of the manual that are made from the code.

use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;

use super::args::{Cli, Generated};
use super::exit::Stop;
use super::output;
use crate::base::text;
use crate::checks;
use crate::model::Platform;

fn checks() -> String {
    let mut text = String::from(
        "# Checks\n\n<!-- Made by `sharpdeck generate checks`. -->\n\nA check that does not \
         apply is `skip`. One whose facts could not be read is `unknown`. A step is one of the \
         five in\n[triage](triage.md); on Google's machines it is one of gIB's. [A site can add \
         its own](extending.md).\n\n| Id | Step | Rule | Source | One-key fix |\n\
         |---|---|---|---|---|\n",
    );
    for check in checks::catalogue() {
        let step = check.step.map_or(String::new(), |step| {
            format!("{}{step}", if check.platform == Some(Platform::Google) { "gIB " } else { "" })
        });
        text += &format!(
            "| `{}` | {step} | {} | {} | {} |\n",
            check.id, check.rule, check.source, check.remedy
        );
    }
    text
}

fn completions(shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "sharpdeck", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

fn man_pages(folder: &Path) -> Result<(), Stop> {
    let written = clap_mangen::generate_to(Cli::command(), folder);
    written.map_err(|error| {
        format!("cannot write into {}: {}", folder.display(), text::io_reason(&error)).into()
    })
}

pub fn run(what: Generated, folder: &Path) -> Result<(), Stop> {
    output::raw(&match what {
        Generated::Bash => completions(Shell::Bash),
        Generated::Zsh => completions(Shell::Zsh),
        Generated::Fish => completions(Shell::Fish),
        Generated::Checks => checks(),
        Generated::Keys => crate::console::key_reference()?,
        Generated::Glossary => crate::console::glossary_page(),
        Generated::Man => return man_pages(folder),
    })
}
