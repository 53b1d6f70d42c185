//! A commented `fleet.toml`, from what was found on the hosts.

use crate::base::majority;
use crate::checks::View;
use crate::inventory::{NodeSet, Role};

pub fn write(view: &View) -> String {
    let survey = view.survey;
    let string = |text: &str| toml::Value::from(text).to_string();
    let fleet = &survey.fleet;
    let mut text = format!(
        "# Use it with: sharpdeck -i fleet.toml\nname = {}\n# The header's colour, so that \
         production looks different.\n# colour = \"red\"\nhosts = {}\n\n[groups]\n# Each can be \
         named as @NAME.\n",
        string(fleet.name.as_deref().unwrap_or("fleet")),
        string(fleet.hosts.folded())
    );
    text.extend(
        fleet
            .groups
            .iter()
            .map(|(name, hosts)| (name, hosts.intersection(&fleet.hosts)))
            .filter(|(_, hosts)| !hosts.is_empty())
            .map(|(name, hosts)| format!("{} = {}\n", string(name), string(hosts.folded()))),
    );
    text +=
        "\n[roles]\n# management, login, switch or appliance. Any other host is a compute host.\n";
    for role in [Role::Management, Role::Login, Role::Switch, Role::Appliance] {
        let hosts: NodeSet = survey.of_role(role).map(|host| host.name.clone()).collect();
        text.extend((!hosts.is_empty()).then(|| format!("{role} = {}\n", string(hosts.folded()))));
    }
    text += "\n# What most compute hosts have today. The majority can be wrong: correct it.\n\
             [expect]\n";
    text.extend(
        [("gpus", view.usual_gpus as u32), ("rate", view.usual_rate)]
            .iter()
            .filter(|(_, number)| *number > 0)
            .map(|(key, number)| format!("{key} = {number}\n")),
    );
    let rails = majority(view.compute.iter().map(|host| {
        survey
            .rails(host)
            .filter(|port| port.is_active())
            .map(|port| string(&port.name()))
            .collect::<Vec<_>>()
    }));
    text += &format!(
        "# Leave storage adapters out.\nrails = [{}]\n\n# `verify` checks these, and `install` \
         brings hosts to those that are recipes.\n[expect.versions]\n",
        rails.unwrap_or_default().join(", ")
    );
    text.extend(view.usual.iter().map(|(name, version)| {
        format!(
            "{}{name} = {}\n",
            if ["driver", "nccl", "gib", "sharp"].contains(name) { "" } else { "# " },
            string(version)
        )
    }));
    for (name, address) in
        fleet.hosts.iter().filter_map(|name| Some((name, fleet.addresses.get(name)?)))
    {
        text += &format!("\n[host.{}]\n", string(name));
        let fields = [
            ("address", address.host.as_deref().map(string)),
            ("port", address.port.map(|port| port.to_string())),
            ("user", address.user.as_deref().map(string)),
            ("identity", address.identity.as_deref().map(string)),
        ];
        text.extend(
            fields.into_iter().filter_map(|(key, value)| Some(format!("{key} = {}\n", value?))),
        );
        text.extend(
            address
                .options
                .first()
                .map(|_| format!("ssh_options = {}\n", toml::Value::from(address.options.clone()))),
        );
    }
    text
}
