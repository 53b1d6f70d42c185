//! Step 5: the SHARP library on each compute host, and what `sharp_hello` said on each rail.

use super::finding::*;
use super::{Check, Host, Judge, SHARP_MANUAL, SHARP_SETUP, Verdicts, View};
use crate::assets::{self, Ability};
use crate::base::{majority, text};
use crate::facts::hello::{Hello, TreeType};
use crate::facts::ports::Port;
use crate::facts::value;

const fn sharp(
    id: &'static str,
    facts: &'static [&'static str],
    judge: Judge,
    source: &'static str,
    rule: &'static str,
) -> Check {
    Check::new(id, facts, judge, source, rule).infiniband().step(5)
}

pub const CHECKS: &[Check] = &[
    sharp("sharp.hello", &["sharp_hello"], Judge::Fleet(|view| hello(view, false)), SHARP_MANUAL, "`sharp_hello` creates a job on every active rail. If every host fails alike, the aggregation manager is blamed.").rung(3),
    sharp("sharp.hello_sat", &["sharp_hello"], Judge::Fleet(|view| hello(view, true)), SHARP_MANUAL, "With `SHARP_COLL_ENABLE_SAT=1` it also gets a streaming tree. Skipped on ConnectX-5."),
    sharp("sharp.quota", &["sharp_hello"], Judge::Fleet(quota), SHARP_MANUAL, "No rail is granted less than the usual quota."),
    sharp("sharp.library", &["libraries"], Judge::Host(library), SHARP_SETUP, "libsharp is there, from HPC-X or OFED, once. UFM brings only sharp_am, and no DOCA profile brings it.").rung(1).remedy("installs the sharp recipe"),
    sharp("sharp.environment", &["libraries"], Judge::Host(environment), SHARP_SETUP, "`HPCX_SHARP_DIR` is set for logins, and `OMPI_HOME` where there is an MPI beside it.").remedy("adds a file to /etc/profile.d"),
    Check::new("sharp.path", &["libraries"], Judge::Fleet(path), SHARP_SETUP, "Every host sees SHARP at the same path, as a launcher expects.").infiniband(),
];

fn library(view: &View, host: &Host) -> Judged {
    let libraries = need(&host.facts.libraries)?;
    let Some(sharp) = libraries.usable_sharp() else {
        return Ok(fail("the SHARP library is missing").fix(install(
            "sharp",
            view.wanted("sharp").filter(|_| !view.usual.contains_key("hpcx")),
        )));
    };
    let origin = sharp.hpcx.as_ref().map_or("OFED".into(), |release| format!("HPC-X {release}"));
    Ok(
        match libraries
            .sharp
            .iter()
            .find(|other| other.folder != sharp.folder && other.version != sharp.version)
        {
            Some(other) => {
                warn(format!("two SHARP installs: {} and {}", sharp.folder, other.folder))
                    .advise("A job that mixes them fails. Remove one, or set HPCX_SHARP_DIR.")
            }
            None => pass(format!("libsharp from {origin}")),
        },
    )
}

fn environment(_: &View, host: &Host) -> Judged {
    let libraries = need(&host.facts.libraries)?;
    let sharp = libraries.usable_sharp().ok_or(Gap::Skip("no SHARP library"))?;
    Ok(if !libraries.sharp_variable {
        warn("HPCX_SHARP_DIR is not set").fix(Fix::SharpEnvironment)
    } else if !libraries.mpi_variable && (sharp.hpcx.is_some() || libraries.mpi_folder.is_some()) {
        warn("OMPI_HOME is not set").fix(Fix::SharpEnvironment)
    } else {
        pass("SHARP's variables are set")
    })
}

fn path(view: &View) -> Verdicts {
    let folder = |host: &'_ Host| -> Judged<String> {
        Ok(need(&host.facts.libraries)?
            .usable_sharp()
            .ok_or(Gap::Skip("no SHARP library"))?
            .folder
            .clone())
    };
    let usual =
        majority(view.compute.iter().filter_map(|host| folder(host).ok())).unwrap_or_default();
    let judge = |found: String| {
        if found == usual {
            pass(format!("SHARP is in {found}"))
        } else {
            warn(format!("SHARP is in {found}; most hosts have it in {usual}"))
        }
    };
    view.compute.iter().map(|host| (host.name.clone(), folder(host).map(judge))).collect()
}

pub fn can_stream(port: &Port) -> bool {
    port.hardware().is_none_or(|device| device.sharp != Some(Ability::LowLatency))
}

pub fn hello_verdict(hello: &Hello) -> Verdict {
    let advice = hello
        .cause
        .as_ref()
        .and_then(|cause| assets::get().cause("hello", cause))
        .map(|signature| signature.fix.as_str());
    match (hello.passed, &hello.cause) {
        (true, _) => pass("a SHARP job was created"),
        (_, None) => unknown("sharp_hello ended without a verdict"),
        _ => fail(hello.reason()).advise(advice.unwrap_or(
            "The earlier steps found no cause. Read the raw output, or open a shell on the host.",
        )),
    }
}

fn hello(view: &View, streaming: bool) -> Verdicts {
    let judge = |host: &Host| {
        need(&host.facts.libraries)?.usable_sharp().ok_or(Gap::Skip("no SHARP library"))?;
        need(&host.facts.ports)?;
        let rails: Vec<_> =
            view.survey.rails(host).filter(|port| port.is_infiniband && port.is_active()).collect();
        only_if(!rails.is_empty(), "no InfiniBand rail is active")?;
        only_if(
            !streaming || rails.iter().any(|port| can_stream(port)),
            "ConnectX-5 does low latency only",
        )?;
        let results: Vec<_> = rails
            .iter()
            .filter_map(|port| {
                Some((port.name(), host.facts.hello.get(&(port.spec(), streaming))?))
            })
            .collect();
        only_if(!streaming || !results.is_empty(), "streaming was not tested")?;
        let verdicts = results.iter().map(|(rail, result)| match result {
            Ok(hello)
                if hello.passed
                    && streaming
                    && !hello.trees.iter().any(|tree| tree.kind == TreeType::Sat) =>
            {
                (rail, warn("no streaming tree was granted"))
            }
            Ok(hello) => (rail, hello_verdict(hello)),
            Err(reason) => (rail, unknown(reason)),
        });
        let verdicts: Vec<_> = verdicts.collect();
        match verdicts.iter().map(|(_, verdict)| verdict).max_by_key(|verdict| verdict.status) {
            Some(worst) if worst.status > Status::Pass => {
                let rails: Vec<_> = verdicts
                    .iter()
                    .filter(|(_, verdict)| verdict == worst)
                    .map(|(rail, _)| rail.as_str())
                    .collect();
                Ok(worst.clone().details([format!("{}: {}", host.name, rails.join(" "))]))
            }
            _ if !streaming && results.len() < rails.len() => Err(Gap::Pending),
            _ => Ok(pass(if streaming {
                "every rail got a streaming tree"
            } else {
                "every rail created a job"
            })),
        }
    };
    let mut verdicts: Verdicts =
        view.compute.iter().map(|host| (host.name.clone(), judge(host))).collect();
    let given: Vec<_> = verdicts.iter().filter_map(|(_, judged)| judged.as_ref().ok()).collect();
    let is_shared = given.len() > 1
        && given
            .iter()
            .all(|verdict| verdict.status == Status::Fail && verdict.summary == given[0].summary);
    let none_passed = view
        .compute
        .iter()
        .flat_map(|host| host.facts.hello.values())
        .all(|result| !result.as_ref().is_ok_and(|hello| hello.passed));
    if is_shared && none_passed {
        let blamed = view.sites[0]
            .manager
            .map_or("sharp_am".into(), |host| format!("sharp_am on {}", host.name));
        for verdict in verdicts.iter_mut().filter_map(|(_, judged)| judged.as_mut().ok()) {
            (verdict.summary, verdict.details) = (
                format!("every host fails alike, so look at {blamed}: {}", verdict.summary),
                Vec::new(),
            );
        }
    }
    // A management host is named so that nobody tests from it by hand.
    let of_manager = |host: &Host| {
        only_if(
            host.may_be_a_client(),
            "sharp_am refuses clients on management hosts unless ignore_sm_guids is FALSE",
        )?;
        only_if(
            view.survey.fleet.named.contains(&host.name),
            "a management host is tested only when -w names it",
        )?;
        judge(host)
    };
    let managers = view.sites.iter().filter_map(|site| site.manager);
    let managers = managers.filter(|host| !streaming && value(&host.facts.services).is_some());
    verdicts.extend(managers.map(|host| (host.name.clone(), of_manager(host))));
    verdicts
}

fn quota(view: &View) -> Verdicts {
    let granted = |host: &'_ Host| -> Vec<u64> {
        host.facts
            .hello
            .iter()
            .filter(|((_, streaming), _)| !streaming)
            .filter_map(|(_, result)| result.as_ref().ok()?.osts())
            .collect()
    };
    let usual = majority(view.compute.iter().flat_map(|host| granted(host))).unwrap_or(0);
    let judge = |host: &Host| match granted(host).into_iter().min() {
        Some(least) if least < usual => Ok(warn(format!(
            "a quota of {}, where most rails get {usual}",
            text::count(least as usize, "OST")
        ))
        .advise("Other jobs share these switches.")),
        Some(least) => Ok(pass(format!("a quota of {}", text::count(least as usize, "OST")))),
        None => Err(host
            .facts
            .hello
            .values()
            .find_map(|result| result.clone().err())
            .map_or(Gap::Skip("no quota was granted"), Gap::Unknown)),
    };
    view.compute.iter().map(|host| (host.name.clone(), judge(host))).collect()
}
