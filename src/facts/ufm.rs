//! UFM's alarms, events and ports, over its REST interface, by `curl` on its own host. The secret
//! goes there on standard input, and on to `curl` through a pipe.

use std::collections::BTreeSet;

use serde_json::Value;

use super::managers::Configs;
use super::services::Services;
use super::{Context, Fact, Known, Sections, capture, probe, value};
use crate::base::text::quote;
use crate::base::{re, text};
use crate::inventory::Role;
use crate::remote::{Lane, Request};
use crate::settings::expand_home;

/// A token is sent as it is, and has a prefix of its own. `-q` keeps a `.curlrc` from turning
/// checks off or tracing on.
const SCRIPT: &str = r#"
    given=$(head -c $size | tr -d '\r\n' | sed 's/["\\]/\\&/g')
    has curl || { echo 'trouble=curl is not installed'; echo '@@ end'; exit; }
    case $given in *:*) prefix=ufmRest form='user = "%s"\n';; *) prefix=ufmRestV3 form='header = "Authorization: Basic %s"\n';; esac
    echo "since=$(date -d '1 day ago' '+%F %T')"
    ask() {
      echo "@@ $1"
      printf "$form" "$given" | t 40 curl -q -K - -sS --proto =https --noproxy '*' ${pin:+-k --pinnedpubkey "$pin"} ${ca:+--cacert "$ca"} -w '\nstatus %{http_code}\n' "$url/$prefix/$2" 2>&1
    }
    first=$(ask alarms app/alarms); printf '%s\n' "$first"
    case $first in *'status 200') ask events app/events; ask ports 'resources/ports?high_ber_only=true';; esac
    echo '@@ end'"#;

/// Symbol errors, a link downed, receive errors, a port held unhealthy, and bit errors.
const CABLE_EVENTS: [u64; 8] = [110, 112, 113, 702, 915, 916, 917, 918];
/// Relay errors and discards, which congestion and rerouting cause.
const CONGESTION: [u64; 2] = [115, 116];
const LINK_DOWN: u64 = 329;
/// A host's reboot takes its link down too.
const FLAPS: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Complaint {
    /// The GUID of the node that it names, and the port.
    pub about: Option<(u64, Option<u16>)>,
    pub is_critical: bool,
    pub source: &'static str,
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ufm(pub BTreeSet<Complaint>);

/// `0002c90300001234`, or with its port `0002c90300001234_5`.
fn object(name: &Value) -> Option<(u64, Option<u16>)> {
    let parts = re!(r"^(?:0x)?([0-9a-f]{16})(?:_(\d+))?").captures(name.as_str()?)?;
    let port = parts.get(2).and_then(|port| port.as_str().parse().ok());
    Some((u64::from_str_radix(&parts[1], 16).ok()?, port))
}

/// It has been a number and a string, in either of two fields.
fn code(item: &Value) -> u64 {
    let number = |field: &Value| field.as_u64().or_else(|| field.as_str()?.parse().ok());
    number(&item["event_type"]).or(number(&item["type"])).unwrap_or(0)
}

fn words(item: &Value, key: &str) -> String {
    text::shorten(item[key].as_str().unwrap_or_default(), 160)
}

fn list(sections: &Sections, name: &str) -> Result<Vec<Value>, String> {
    let said = sections.section(name).unwrap_or_default();
    let (body, status) = said.trim_end().rsplit_once("\nstatus ").unwrap_or((said, ""));
    match status {
        "200" => {}
        "401" => return Err("UFM refuses the secret in ufm_secret_file".into()),
        "403" => return Err("the role of UFM's user may not read this".into()),
        "000" | "" => {
            let why = capture(re!(r"curl: \(\d+\) (.*)"), body).unwrap_or("no answer");
            return Err(format!("UFM was not asked: {why}"));
        }
        status => return Err(format!("UFM answers {status} for its {name}")),
    }
    let reply: Value = serde_json::from_str(body).unwrap_or_default();
    let items = reply.as_array().or(reply["data"].as_array());
    items.cloned().ok_or(format!("UFM's {name} are not a list"))
}

fn of_alarm(alarm: &Value) -> Option<Complaint> {
    let counts = alarm["severity"] != "Info" && !CONGESTION.contains(&code(alarm));
    counts.then(|| Complaint {
        about: object(&alarm["related_object_name"]),
        is_critical: alarm["severity"] == "Critical",
        source: "alarm",
        name: words(alarm, "name"),
    })
}

fn of_events(events: &[&Value]) -> Vec<Complaint> {
    let flaps = |event: &Value| {
        let is_alike = |other: &&&Value| {
            code(other) == LINK_DOWN && other["object_name"] == event["object_name"]
        };
        code(event) == LINK_DOWN && events.iter().filter(is_alike).nth(FLAPS - 1).is_some()
    };
    let notable = events.iter().filter(|event| CABLE_EVENTS.contains(&code(event)) || flaps(event));
    let complaints = notable.map(|event| Complaint {
        about: object(&event["object_name"]),
        is_critical: false,
        source: "event",
        name: words(event, "name"),
    });
    complaints.collect()
}

fn of_port(port: &Value) -> Option<Complaint> {
    let severity = words(port, "high_ber_severity").to_lowercase();
    ["warning", "error"].contains(&severity.as_str()).then(|| Complaint {
        about: object(&port["name"]),
        is_critical: severity == "error",
        source: "port",
        name: "High bit error rate".into(),
    })
}

impl Ufm {
    /// Of an HA pair, only the master answers.
    pub fn request(
        context: Context,
        services: &Known<Services>,
        configs: &Known<Configs>,
    ) -> Option<Request> {
        let settings = context.settings;
        value(services)?.ufm.as_ref()?;
        if context.role != Role::Management
            || value(configs).is_some_and(|configs| configs.is_standby)
        {
            return None;
        }
        let file = expand_home(Some(&settings.ufm_secret_file).filter(|file| !file.is_empty())?);
        // The script must take exactly what is sent, or the shell would run the rest.
        let Some(size) = file.metadata().ok().filter(|file| file.is_file()).map(|file| file.len())
        else {
            return Some(probe(
                Self::ID,
                "echo 'trouble=ufm_secret_file names no file'; echo '@@ end'",
            ));
        };
        let [url, pin, ca] =
            [settings.ufm_url.trim_end_matches('/'), &settings.ufm_pin, &settings.ufm_ca]
                .map(quote);
        let script = format!("size={size} url={url} pin={pin} ca={ca}{SCRIPT}");
        Some(Request {
            lane: Lane::Upload(file),
            cap: 32 << 20,
            ..probe(Self::ID, &script).within(130)
        })
    }
}

impl Fact for Ufm {
    const ID: &'static str = "ufm.rest";

    fn parse(output: &str, _: Context) -> Result<Self, String> {
        let sections = Sections::complete(output)?;
        if let Some(trouble) = sections.text("trouble") {
            return Err(trouble);
        }
        let mut complaints: BTreeSet<_> =
            list(&sections, "alarms")?.iter().filter_map(of_alarm).collect();
        // UFM's times have no zone, so its own host says when the last day began.
        let since = sections.value("since").unwrap_or_default();
        let events = list(&sections, "events")?;
        let recent = events.iter().filter(|event| event["timestamp"].as_str() >= Some(since));
        complaints.extend(of_events(&Vec::from_iter(recent)));
        complaints.extend(list(&sections, "ports")?.iter().filter_map(of_port));
        Ok(Self(complaints))
    }
}
