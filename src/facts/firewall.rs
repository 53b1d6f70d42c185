//! Which firewall guards a management host.

use serde::{Deserialize, Serialize};

use super::services::Services;
use super::{Context, Fact, Known, Sections, probe};
use crate::base::re;
use crate::inventory::Role;
use crate::remote::Request;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Firewall {
    None,
    Firewalld,
    Ufw,
    /// The input chains, each as family, table and name. A packet must pass all of them.
    Nftables(Vec<[String; 3]>),
}

impl Firewall {
    /// It waits for the services, which tell a management host. `firewall-cmd` is slow to start, so
    /// it is run only where its daemon is.
    pub fn request(context: Context, _: &Known<Services>) -> Option<Request> {
        let script = r#"
            grep -qsx firewalld /proc/[0-9]*/comm && t 5 firewall-cmd --state >/dev/null 2>&1 && echo active=firewalld
            has ufw && t 5 ufw status 2>/dev/null | grep -q 'Status: active' && echo active=ufw
            echo '@@ chains'; has nft && nft list chains
            echo '@@ end'"#;
        (context.role == Role::Management).then(|| probe(Self::ID, script).by_root())
    }
}

impl Fact for Firewall {
    const ID: &'static str = "firewall";

    fn parse(output: &str, _: Context) -> Result<Self, String> {
        let sections = Sections::complete(output)?;
        let mut chains = Vec::new();
        for table in re!(r"(?ms)^table (inet|ip) (\S+) \{(.*?)^\}")
            .captures_iter(sections.section("chains").unwrap_or_default())
        {
            let inputs = re!(r"chain (\S+) \{\s*type filter hook input").captures_iter(&table[3]);
            chains.extend(
                inputs.map(|chain| [table[1].to_owned(), table[2].to_owned(), chain[1].to_owned()]),
            );
        }
        Ok(match sections.value("active") {
            Some("firewalld") => Self::Firewalld,
            Some(_) => Self::Ufw,
            None if chains.is_empty() => Self::None,
            None => Self::Nftables(chains),
        })
    }
}
