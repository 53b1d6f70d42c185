//! A `.topo` file of ibutils or UFM: a line for each system, and under it one for each cable.

use super::{Plan, PlannedEnd};
use crate::base::re;

pub fn has_cables(text: &str) -> bool {
    re!(r"(?m)^\s*[\w/]+\s+-[\w.-]*>\s+\S+\s+\S+\s+\S").is_match(text)
}

pub fn read(plan: &mut Plan, name: &str, text: &str) -> Result<(), String> {
    let end = |node: &str, port: &str| PlannedEnd {
        node: node.into(),
        port: port.into(),
        ..PlannedEnd::default()
    };
    let mut system = None;
    for (number, line) in (1..).zip(text.lines()) {
        let words: Vec<_> = line.split('#').next().unwrap_or_default().split_whitespace().collect();
        let has_arrow = words.iter().any(|word| word.ends_with('>'));
        match (&words[..], system) {
            ([], _) => {}
            ([_, own, ..], _) if !has_arrow => system = Some(*own),
            ([port, _, _, peer, peer_port], Some(own)) => {
                plan.cables.push([end(own, port), end(peer, peer_port)])
            }
            (_, None) if !has_arrow => {}
            (_, None) => {
                return Err(format!("{name}:{number}: a cable comes before any line `TYPE NAME`"));
            }
            _ => {
                return Err(format!(
                    "{name}:{number}: expected `PORT -> TYPE NAME PORT`, found `{}`",
                    line.trim()
                ));
            }
        }
    }
    Ok(())
}
