//! `capture`.

use std::path::Path;

use serde_json::json;

use super::exit::{Exit, Stop};
use super::task::Task;
use crate::base::text;
use crate::capture::{Capture, Site, Taking, anonymise};
use crate::engine::read::{self, Scope};
use crate::engine::{judge, planning};
use crate::journal;
use crate::plans::fixes;
use crate::plans::install::order::Order;
use crate::report::findings::{Rest, list, worst};

pub struct Wish<'a> {
    pub path: &'a Path,
    pub is_anonymous: bool,
    /// The repository that the fixes would install from.
    pub supply: &'a Order,
}

impl Task<'_> {
    /// A plan asks its hosts questions of its own.
    async fn rehearse_fixes(&self, supply: &Order) {
        judge::judge(self.engine);
        let findings = self.engine.state().findings.clone();
        for finding in
            findings.iter().filter(|each| each.fix.as_ref().is_some_and(fixes::is_install))
        {
            let _ = planning::plan_fix(self.engine, &[finding], supply).await;
        }
    }

    pub async fn capture(&self, taking: &Taking, wish: Wish<'_>) -> Result<Exit, Stop> {
        let engine = self.engine;
        engine.memory.begin_carrying();
        self.survey(Scope::HostsAndFabric).await;
        read::settle(engine).await;
        read::ask_who_is_busy(engine).await;
        self.rehearse_fixes(wish.supply).await;
        // It tells of a site's repositories and all its software, in a form that cannot be searched.
        if !wish.is_anonymous {
            crate::bundle::take_down_grounds(engine).await;
        }
        let demo = engine.state().header.demo.clone();
        let site = Site::of(&engine.fleet, &engine.settings, engine.time_at_site(), demo);
        let mut capture = Capture { site, memory: engine.memory.carried(), ..taking.finish() };
        capture.rewrite(|_, text| engine.recorder.masked(text));
        let unreached = self.findings(|finding| finding.check == "ssh.reach");
        let mut lines = list(&unreached, Rest::Passes);
        lines.push(format!(
            "wrote {}, with {}",
            wish.path.display(),
            text::count(capture.hosts.len(), "host")
        ));
        if wish.is_anonymous {
            let left = Vec::from_iter(anonymise::anonymise(&mut capture));
            lines.push(
                "Host names, users, addresses, GUIDs and serial numbers are replaced.".into(),
            );
            lines.extend((!left.is_empty()).then(|| {
                format!(
                    "These names are also words of the tools, and were left: {}.",
                    left.join(", ")
                )
            }));
            lines.push(anonymise::CAVEAT.into());
        }
        journal::private_file(wish.path).and_then(|file| capture.write(file)).map_err(|error| {
            format!("cannot write {}: {}", wish.path.display(), text::io_reason(&error))
        })?;
        self.report(&unreached, |_| json!({ "file": wish.path }), |_| lines)?;
        Ok(worst(&unreached).into())
    }
}
