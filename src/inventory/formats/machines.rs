//! Lists with a record for each machine: the JSON of Slurm, Kubernetes and Google Cloud, and the
//! blocks that `scontrol show nodes` and Cloud Shell print.

use serde_json::Value;

use super::Inventory;
use super::common::{STOPPED, is_stopped};
use crate::base::re;
use crate::inventory::Address;
use crate::inventory::expression::check_name;

#[derive(Default)]
struct Machine {
    name: String,
    address: Option<String>,
    groups: Vec<String>,
    states: Vec<String>,
}

fn enter(inventory: &mut Inventory, machine: Machine) -> Result<(), String> {
    check_name(&machine.name)?;
    if machine.states.iter().any(|state| is_stopped(state)) {
        inventory.leave_out(STOPPED, &machine.name);
        return Ok(());
    }
    inventory.add(&machine.name)?;
    let mut address = Address::default();
    // Slurm gives a node's own name where no address is set.
    if let Some(target) =
        machine.address.filter(|target| !["", "(null)", &machine.name].contains(&target.as_str()))
    {
        address.set("address", &target)?;
    }
    inventory.set_address(&machine.name, &address);
    machine.groups.iter().for_each(|group| inventory.join_label(group, &machine.name));
    Ok(())
}

/// A list, or a text with commas. Google gives zones and machine types as addresses that end in their names.
fn words(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(words).collect(),
        Value::String(text) => {
            text.split(',').map(|word| word.rsplit('/').next().unwrap_or(word).into()).collect()
        }
        _ => Vec::new(),
    }
}

fn labels(value: &Value) -> Vec<String> {
    let pairs = value.as_object().into_iter().flatten();
    pairs.map(|(key, value)| format!("{key}={}", value.as_str().unwrap_or_default())).collect()
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

fn of_google(instance: &Value) -> Machine {
    Machine {
        name: text(&instance["name"]).unwrap_or_default(),
        address: text(&instance["networkInterfaces"][0]["networkIP"]),
        groups: [
            words(&instance["zone"]),
            words(&instance["machineType"]),
            labels(&instance["labels"]),
        ]
        .concat(),
        states: words(&instance["status"]),
    }
}

fn of_kubernetes(node: &Value) -> Machine {
    let mut addresses = node["status"]["addresses"].as_array().into_iter().flatten();
    Machine {
        name: text(&node["metadata"]["name"]).unwrap_or_default(),
        address: addresses
            .find(|each| each["type"] == "InternalIP")
            .and_then(|each| text(&each["address"])),
        groups: labels(&node["metadata"]["labels"]),
        states: Vec::new(),
    }
}

/// From `scontrol --json`, and `sinfo --json` up to Slurm 22.05.
fn of_slurm_node(node: &Value) -> Machine {
    Machine {
        name: text(&node["name"]).unwrap_or_default(),
        address: text(&node["address"]),
        groups: [words(&node["partitions"]), words(&node["features"])].concat(),
        states: words(&node["state"]),
    }
}

/// From `sinfo --json` since Slurm 23.02, which has a record for each row of its table.
fn of_slurm_row(row: &Value) -> Vec<Machine> {
    let machine = |name| Machine {
        name,
        address: None,
        groups: [words(&row["partition"]["name"]), words(&row["features"]["total"])].concat(),
        states: words(&row["node"]["state"]),
    };
    words(&row["nodes"]["nodes"]).into_iter().map(machine).collect()
}

/// None if it is none of these.
pub fn read_json(name: &str, value: &Value) -> Option<Result<Inventory, String>> {
    let records = |key: &str| value[key].as_array().filter(|all| all.iter().all(Value::is_object));
    let machines: Vec<_> =
        match (value.as_array(), records("items"), records("nodes"), records("sinfo")) {
            (Some(instances), ..) => instances.iter().map(of_google).collect(),
            (_, Some(nodes), ..)
                if nodes
                    .iter()
                    .all(|node| node["kind"].as_str().is_none_or(|kind| kind == "Node")) =>
            {
                nodes.iter().map(of_kubernetes).collect()
            }
            (_, Some(_), ..) => {
                return Some(Err(format!("{name} lists other things than Kubernetes nodes")));
            }
            (.., Some(nodes), _) => nodes.iter().map(of_slurm_node).collect(),
            (.., Some(rows)) => rows.iter().flat_map(of_slurm_row).collect(),
            _ if value["kind"] == "Node" => vec![of_kubernetes(value)],
            _ => return None,
        };
    let mut inventory = Inventory::default();
    let entered = machines.into_iter().enumerate().try_for_each(|(index, machine)| {
        enter(&mut inventory, machine)
            .map_err(|cause| format!("{name}: machine {}: {cause}", index + 1))
    });
    Some(entered.map(|()| inventory))
}

pub fn has_blocks(text: &str) -> bool {
    re!(r"(?i)\bAvailableFeatures=|\bCPUAlloc=|(?m)^NAME: \S+\n+ZONE: |\A\s*node/\S").is_match(text)
}

/// A machine begins at `NodeName=`, `NAME:` or, from `kubectl get -o name`, `node/`.
pub fn read_blocks(name: &str, text: &str) -> Result<Inventory, String> {
    let mut machines = Vec::<(usize, Machine)>::new();
    for (index, line) in text
        .lines()
        .enumerate()
        .filter(|(_, line)| !re!(r"(?i)^\s*(reason|comment|extra)=").is_match(line))
    {
        for field in
            re!(r"(?i)(?:^|\s)(\w+)=(\S*)|^(\w+): *(\S*)|^(node)/(\S*)").captures_iter(line)
        {
            let [key, value] = field.extract().1;
            let list = || value.split([',', '+']).map(str::to_owned);
            match (key.to_lowercase().as_str(), machines.last_mut()) {
                ("nodename" | "name" | "node", _) => {
                    machines.push((index + 1, Machine { name: value.into(), ..Machine::default() }))
                }
                ("nodeaddr" | "internal_ip", Some((_, last))) => last.address = list().next(),
                ("partitions" | "availablefeatures" | "zone" | "machine_type", Some((_, last))) => {
                    last.groups.extend(list())
                }
                ("state" | "status", Some((_, last))) => last.states.extend(list()),
                _ => {}
            }
        }
    }
    let mut inventory = Inventory::default();
    for (line, machine) in machines {
        enter(&mut inventory, machine).map_err(|cause| format!("{name}:{line}: {cause}"))?;
    }
    Ok(inventory)
}
