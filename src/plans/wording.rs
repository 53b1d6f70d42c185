//! A plan's commands for people to read. A program is shown as it is run; a function of our own
//! shell library is put into words.

use crate::base::re;

/// What a function does. `{N}` stands for an argument, and `{N..}` for it and those after it.
const FUNCTIONS: &[(&str, &str)] = &[
    ("apt_pin", "Pin the source {1}, so that no upgrade takes anything from it"),
    ("apt_source", "Add the apt source {2..}"),
    ("apt_update", "Refresh apt's list of that source's packages"),
    ("await_reboot", "Note in {1} that this takes effect at the next boot"),
    ("build_tests", "Build all_reduce_perf {2} from {1}, with the host's CUDA, NCCL and MPI"),
    ("copy_unpacked", "Copy {2} from {1}, through this machine"),
    ("reboot_soon", "$ systemctl reboot"),
    ("delete_file", "Delete {1}, keeping a backup"),
    ("dnf_source", "Add the dnf repository {2}"),
    ("download", "Download {1}, and check that its SHA-256 is {3}"),
    ("drain", "$ scontrol update nodename={1} state=drain reason='{2}'"),
    ("expect_folder", "Check that {1} is there"),
    ("finish_dpkg", "Let dpkg finish what it had begun (dpkg --configure -a)"),
    ("key_from", "Fetch the signing key from {2}, and check its fingerprint"),
    ("key_given", "Install the signing key that you gave"),
    ("lift_memlock", "Lift the limit of the running {1}, with prlimit"),
    ("lower_memlock", "Give the running {1} its old limit again, with prlimit"),
    ("nft_close", "Delete sharpdeck's rule from the nftables chain {1..}"),
    ("receive", "Upload {1}, and check that its SHA-256 is {2}"),
    ("remove_unneeded", "Remove {1..}, unless something now needs it"),
    ("remove_unpacked", "Remove the files that were unpacked into {1}"),
    ("restore", "Put {2} back as it was before change {1}"),
    ("undo_drain", "Lift the drain of change {1}"),
    ("unpack", "Unpack {1} into {2}"),
];

fn filled(template: &str, words: &[String]) -> String {
    let argument = |found: &regex::Captures| {
        let rest = words.iter().skip(found[1].parse().unwrap_or(0));
        let count = if found.get(2).is_some() { usize::MAX } else { 1 };
        rest.take(count).cloned().collect::<Vec<_>>().join(" ")
    };
    re!(r"\{(\d)(\.\.)?\}").replace_all(template, argument).into_owned()
}

fn in_words(words: &[String]) -> Option<Vec<String>> {
    let words: Vec<_> =
        words.iter().skip_while(|word| word.starts_with("MANAGER=")).cloned().collect();
    let names: Vec<_> = words.iter().map(String::as_str).collect();
    Some(match names[..] {
        ["write_file", path, ref lines @ ..] => {
            let lines = lines.iter().map(|line| format!("+ {line}"));
            [format!("Write {path}:")].into_iter().chain(lines).collect()
        }
        ["set_key", path, _, key, value] => {
            vec![format!("Set {key} to {value} in {path}, keeping a backup")]
        }
        ["key_from", "-", address, ..] => vec![format!("Fetch the signing key from {address}")],
        [name, ..] => vec![filled(FUNCTIONS.iter().find(|(each, _)| *each == name)?.1, &words)],
        [] => return None,
    })
}

/// Without the wrappers that only guard a program or wait for it.
fn bare(command: &str) -> String {
    let rules = [
        (re!(r"^apt_get "), "apt-get "),
        (re!(r"^dnf_do "), "dnf "),
        (re!(r" \$APT_OFFLINE"), ""),
        (re!(r#""\$D"/"#), "./"),
        (re!(r"^outside_login "), ""),
        (re!(r"^\(trusted .*?\) && register_am "), ""),
        (
            re!(
                r"^(open|close)_port .* (firewall-cmd(?: --permanent)? --zone=.* --(?:add|remove)-rich-rule=)"
            ),
            "$2",
        ),
        (re!(r"^(open|close)_port .* ufw_safely "), "ufw "),
        (re!(r"(;| &&) await_(stopped|running) \S+ \d+$"), ""),
    ];
    rules.into_iter().fold(command.into(), |command, (pattern, by)| {
        pattern.replace_all(&command, by).into_owned()
    })
}

pub fn lines(command: &str) -> Vec<String> {
    if let Some(lines) = shlex::split(command).as_deref().and_then(in_words) {
        // Text in an argument must not pass for another line of the plan.
        return lines.into_iter().map(|line| line.replace('\n', " ")).collect();
    }
    let command = bare(command.trim_end());
    let leads = ['$'].into_iter().chain(std::iter::repeat(' '));
    leads.zip(command.lines()).map(|(lead, line)| format!("{lead} {line}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_command_of_a_plan_shows_a_function_of_ours() {
        let library = [crate::plans::job::FILES, crate::plans::job::PACKAGES].concat();
        let functions: Vec<_> = re!(r"(?m)^(\w+_\w+|drain|restore|unpack|receive|download)\(\)")
            .captures_iter(&library)
            .map(|found| found[1].to_owned())
            .collect();
        let mut reader =
            crate::journal::Reader::open("tests/fixtures/format-1.jsonl".as_ref()).unwrap();
        let mut commands = Vec::new();
        while let Some((_, event)) = reader.next().unwrap() {
            if let crate::events::Event::Planned { plan } = event {
                let inverses: Vec<_> =
                    plan.ops().filter_map(|op| op.inverse("c1")).flatten().collect();
                commands.extend(plan.ops().chain(&inverses).flat_map(crate::plans::Op::commands));
            }
        }
        assert!(commands.len() > 40, "the fixture has every operation");
        for line in
            commands.iter().flat_map(|command| lines(command)).filter(|line| line.starts_with('$'))
        {
            assert!(
                !line.split([' ', '(']).any(|word| functions.iter().any(|name| name == word)),
                "{line}"
            );
        }
    }
}
