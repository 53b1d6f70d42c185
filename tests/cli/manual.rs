//! The manual says what the program does.

use crate::support::{Home, PROJECT, assert_current};

#[test]
fn the_generated_pages_are_current() {
    for page in ["checks", "glossary", "keys"] {
        assert_current(
            &format!("docs/{page}.md"),
            &Home::new().run(&format!("generate {page}")).exits(0).out,
        );
    }
}

/// In a `console` block, each `$` line is run, and each line after it must be in what it prints.
#[test]
fn the_commands_in_the_manual_print_what_they_show() {
    for page in [
        "README.md",
        "docs/walk-through.md",
        "docs/acceptance.md",
        "docs/captures.md",
        "docs/unattended.md",
        "docs/google.md",
    ] {
        let home = Home::new();
        let text = std::fs::read_to_string(format!("{PROJECT}/{page}")).unwrap();
        let blocks =
            text.split("```console\n").skip(1).map(|block| block.split("```").next().unwrap());
        let examples: Vec<_> =
            blocks.flat_map(|block| block.strip_prefix("$ ").unwrap().split("\n$ ")).collect();
        assert!(!examples.is_empty(), "{page}");
        for example in examples {
            let (command, shown) = example.split_once('\n').unwrap_or((example, ""));
            let ran = home.sh(command);
            assert!(matches!(ran.code, Some(0 | 1 | 3)), "{command}: {ran:?}");
            shown
                .lines()
                .filter(|line| line.trim() != "…")
                .fold(ran, |ran, line| ran.says(line.trim()));
        }
    }
}

#[test]
fn the_readmes_first_command_opens_the_demo() {
    let readme = std::fs::read_to_string(format!("{PROJECT}/README.md")).unwrap();
    let arguments = readme.split_once("\n./").unwrap().1.split(['#', '\n']).next().unwrap();
    let script = std::fs::read_to_string(format!("{PROJECT}/demo")).unwrap();
    assert!(script.ends_with(&format!("-- {} \"$@\"\n", arguments.trim())));
    let home = Home::new();
    ["DEMO", "Fleet", "Fabric Summary", "Trees", "sharp_hello", "Triage"]
        .iter()
        .fold(&mut home.open(arguments, 80, 24), |screen, title| screen.shows(title));
}
