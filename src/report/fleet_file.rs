//! A commented `fleet.toml`, from what was found on the hosts.

use crate::base::{group_by, majority, re};
use crate::checks::{Host, Norms, Survey, View};
use crate::inventory::{Address, Fleet, NodeSet, Role};

/// Hosts that differ in one of these are not meant to be alike.
const KIND: [&str; 3] = ["gpu", "os", "arch"];

/// The other versions are written as comments.
const STATED: [&str; 4] = ["driver", "nccl", "gib", "sharp"];

type Kind = [Option<String>; KIND.len()];

fn string(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// A host whose GPUs cannot be read is a faulty one of the commonest kind with its system.
fn kinds<'a>(view: &View<'a>) -> Vec<(Kind, Vec<&'a Host>)> {
    let own = |host: &Host| KIND.map(|name| host.attribute(name));
    let named: Vec<Kind> = view.compute.iter().map(|host| own(host)).collect();
    let kind_of = |host: &Host| {
        let kind = own(host);
        if kind[0].is_some() || !host.has_gpus() {
            return kind;
        }
        let alike = named.iter().filter(|other| other[0].is_some() && other[1..] == kind[1..]);
        majority(alike).cloned().unwrap_or(kind)
    };
    group_by(view.compute.iter().map(|&host| (kind_of(host), host)))
}

/// By what sets it apart from the others.
fn group_name(kind: &Kind, all: &[(Kind, Vec<&Host>)]) -> String {
    let telling = (0..KIND.len()).filter(|&at| all.iter().any(|(other, _)| other[at] != kind[at]));
    let words = telling.map(|at| kind[at].clone().unwrap_or(format!("no {}", KIND[at])));
    let words = words.collect::<Vec<_>>().join(" ").to_lowercase();
    re!("[^a-z0-9]+").replace_all(&words, "-").trim_matches('-').into()
}

fn expectations(survey: &Survey, hosts: &[&Host], section: &str) -> String {
    let norms = Norms::of(survey, hosts);
    let mut text = format!("\n[{section}]\n");
    for (key, number) in [("gpus", norms.gpus as u32), ("rate", norms.rate)] {
        text.extend((number > 0).then(|| format!("{key} = {number}\n")));
    }
    let rails = majority(hosts.iter().map(|host| {
        survey.active_rails(host).map(|port| string(&port.name())).collect::<Vec<_>>()
    }));
    text += &format!(
        "# Leave storage adapters out.\nrails = [{}]\n\n[{section}.versions]\n",
        rails.unwrap_or_default().join(", ")
    );
    for (name, version) in &norms.versions {
        let lead = if STATED.contains(name) { "" } else { "# " };
        text += &format!("{lead}{name} = {}\n", string(version));
    }
    text
}

fn connection(name: &str, address: &Address) -> String {
    let options = Some(address.options.clone()).filter(|options| !options.is_empty());
    let fields = [
        ("address", address.host.as_deref().map(string)),
        ("port", address.port.map(|port| port.to_string())),
        ("user", address.user.as_deref().map(string)),
        ("identity", address.identity.as_deref().map(string)),
        ("ssh_options", options.map(|options| toml::Value::from(options).to_string())),
    ];
    let lines = fields.into_iter().filter_map(|(key, value)| Some(format!("{key} = {}\n", value?)));
    format!("\n[host.{}]\n{}", string(name), lines.collect::<String>())
}

fn names(hosts: &[&Host]) -> NodeSet {
    hosts.iter().map(|host| host.name.clone()).collect()
}

fn head(fleet: &Fleet) -> String {
    format!(
        "# Use it with: sharpdeck -i fleet.toml\nname = {}\n# The header's colour, so that \
         production looks different.\n# colour = \"red\"\nhosts = {}\n",
        string(fleet.name.as_deref().unwrap_or("fleet")),
        string(fleet.hosts.folded())
    )
}

pub fn write(view: &View) -> String {
    let survey = view.survey;
    let fleet = &survey.fleet;
    let mut groups = fleet.groups.clone();
    let mut expected = String::new();
    match &kinds(view)[..] {
        [] | [_] => expected = expectations(survey, &view.compute, "expect"),
        all => {
            for (kind, hosts) in all {
                let mut name = group_name(kind, all);
                while groups.get(&name).is_some_and(|taken| *taken != names(hosts)) {
                    name += "-hosts";
                }
                expected += &expectations(survey, hosts, &format!("group.{name}.expect"));
                groups.insert(name, names(hosts));
            }
        }
    }

    let mut text = head(fleet) + "\n[groups]\n# Each can be named as @NAME.\n";
    for (name, hosts) in &groups {
        let hosts = hosts.intersection(&fleet.hosts);
        text.extend(
            (!hosts.is_empty()).then(|| format!("{} = {}\n", string(name), string(hosts.folded()))),
        );
    }
    text +=
        "\n[roles]\n# management, login, switch or appliance. Any other host is a compute host.\n";
    for role in [Role::Management, Role::Login, Role::Switch, Role::Appliance] {
        let hosts: NodeSet = survey.of_role(role).map(|host| host.name.clone()).collect();
        text.extend((!hosts.is_empty()).then(|| format!("{role} = {}\n", string(hosts.folded()))));
    }
    text += "\n# What most compute hosts have today. The majority can be wrong: correct it.\n\
             # `verify` checks these, and `install` brings hosts to the versions that are recipes.";
    text += &expected;
    let addressed = fleet.hosts.iter().filter_map(|name| Some((name, fleet.addresses.get(name)?)));
    text.extend(addressed.map(|(name, address)| connection(name, address)));
    text
}
