//! `sm.onboard`

use super::start::can_start;
use crate::base::text;
use crate::checks::check::{Check, Judge, SHARP_SETUP};
use crate::checks::gap::{Gap, Judged, need};
use crate::checks::site::Site;
use crate::checks::view::View;
use crate::facts::value;
use crate::inventory::Role;
use crate::model::Fix;
use crate::model::verdict::{fail, pass, unknown};

pub const CHECK: Check = Check::new(
    "sm.onboard",
    &["sminfo", "ibnetdiscover", "switch"],
    Judge::Subnet(judge),
    SHARP_SETUP,
    "No switch runs its onboard subnet manager.",
)
.infiniband()
.step(1)
.remedy("starts the host's, then turns the switch's off");

fn judge(view: &View, site: &Site) -> Judged {
    site.sm().and(site.topology())?;
    let mut switches = site.onboard();
    let asked = view
        .survey
        .of_role(Role::Switch)
        .filter(|host| value(&host.facts.switch).is_some_and(|sm| sm.is_enabled));
    switches.extend(asked.map(|host| &*host.name).filter(|name| !site.onboard().contains(name)));
    if switches.is_empty() {
        for switch in view.survey.of_role(Role::Switch).filter(|switch| switch.is_reached()) {
            need(&switch.facts.switch).map_err(|gap| match gap {
                Gap::Unknown(why) => {
                    Gap::Unknown(format!("{} could not be asked: {why}", switch.name))
                }
                gap => gap,
            })?;
        }
        if site.sm()?.is_list_missing {
            return Ok(unknown("the master did not list the other subnet managers"));
        }
        return Ok(pass("no switch runs a subnet manager"));
    }
    let is_ours = |name: &&str| {
        view.survey.host(name).is_some_and(|host| value(&host.facts.switch).is_some())
    };
    let verdict = fail(
        "onboard",
        format!("the onboard subnet manager of {} is on", text::some_of(&switches, 3)),
    );
    Ok(
        if switches.iter().all(is_ours)
            && site.manager.is_some_and(|host| host.runs("opensm") || can_start(host))
        {
            verdict.fix(Fix::named("disable_switch_sm"))
        } else {
            verdict.advise(
                "Start the management host's subnet manager first. Then, on the switch: \
                     enable; configure terminal; no ib sm; configuration write. Name the switch \
                     with --switch to get this as a fix.",
            )
        },
    )
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Unknown, |s| subnet(s).sm.as_mut().unwrap().is_list_missing = true),
        (Unknown, |s| {
            s.hosts[0].stated = Some(Role::Switch);
            s.hosts[0].facts.switch = Some(Err("it hangs".into()))
        }),
        (Fail, |s| subnet(s).sm.as_mut().unwrap().standbys = vec![switch_guid(s)]),
        (Fail, |s| {
            (s.hosts[0].stated, s.hosts[0].facts.switch) =
                (Some(Role::Switch), known(OnboardSm { is_enabled: true }))
        }),
    ]
};
