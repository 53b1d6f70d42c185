//! The list of sources, and everything that they tell about one host.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::{
    Context, Fact, Known, Pace, acs, adapters, appliance, busy, cards, firewall, gpu, imex,
    libraries, logs, managers, optics, packages, ports, reach, runtimes, services, switch, system,
    ufm,
};
use crate::inventory::Role;
use crate::remote::{Reply, Request};

pub struct Source {
    pub id: &'static str,
    /// Its field among the facts, and the fields that its request is made from.
    field: &'static str,
    needs: &'static [&'static str],
    #[cfg(test)]
    pub show: fn(&Facts) -> String,
    pub pace: Pace,
    pub request: fn(&Facts, Context) -> Option<Request>,
    pub is_known: fn(&Facts) -> bool,
    /// Stores the reply, or forgets the fact.
    pub store: fn(&mut Facts, Option<&Reply>, Context),
    /// From the first to the second. It says whether the value changed.
    copy: fn(&Facts, &mut Facts) -> bool,
}

/// All that a fact's value depends on within a session.
type Said = (Role, Option<Result<String, String>>);

/// Parses replies. Hosts are mostly alike, so one that says what the last did gets the same value.
#[derive(Default)]
pub struct Parser {
    last_said: HashMap<&'static str, Said>,
    last: Facts,
}

impl Parser {
    /// Returns whether the fact changed.
    pub fn take(
        &mut self,
        source: &Source,
        reply: Option<&Reply>,
        context: Context,
        facts: &mut Facts,
    ) -> bool {
        let said = (context.role, reply.map(|reply| reply.whole().map(str::to_owned)));
        if self.last_said.get(source.id) != Some(&said) {
            (source.store)(&mut self.last, reply, context);
            self.last_said.insert(source.id, said);
        }
        (source.copy)(&self.last, facts)
    }
}

impl Source {
    /// The round trip that it is read in, from 0: the one after all that it needs.
    pub fn round(&self) -> usize {
        let needed = SOURCES.iter().filter(|other| self.needs.contains(&other.field));
        needed.map(|other| other.round() + 1).max().unwrap_or(0)
    }
}

macro_rules! facts {
    ($($field:ident: $type:ty $([$($need:ident),+])?),+ $(,)?) => {
        /// Everything known about one host.
        #[derive(Clone, Default)]
        pub struct Facts {
            $(pub $field: Known<$type>,)+
            /// Whether each site check held.
            pub site: BTreeMap<String, Result<bool, String>>,
        }

        /// Slow tools come last, so that one that hangs costs no other fact.
        pub const SOURCES: &[Source] = &[$(Source {
            id: <$type>::ID,
            field: stringify!($field),
            needs: &[$($(stringify!($need)),+)?],
            #[cfg(test)]
            show: |facts| format!("{:#?}", facts.$field),
            pace: <$type>::PACE,
            request: |_facts, context| <$type>::request(context $($(, &_facts.$need)+)?),
            is_known: |facts| matches!(facts.$field, Some(Ok(_))),
            store: |facts, reply, context| {
                let parse = |output| <$type>::parse(output, context).map(Rc::new);
                facts.$field = reply.map(|reply| reply.whole().and_then(parse));
            },
            copy: |from, to| std::mem::replace(&mut to.$field, from.$field.clone()) != from.$field,
        }),+];
    };
}

facts! {
    system: system::System,
    ports: ports::Ports,
    services: services::Services,
    packages: packages::Packages,
    gpus: gpu::Gpus,
    libraries: libraries::Libraries,
    runtimes: runtimes::Runtimes,
    switch: switch::OnboardSm,
    appliance: appliance::Appliance,
    cards: cards::Cards [ports],
    configs: managers::Configs [services],
    firewall: firewall::Firewall [services],
    sm_log: logs::opensm::SmLog [services, configs],
    am_log: logs::sharp_am::AmLog [services, configs],
    nccl_log: logs::nccl::NcclLog,
    acs: acs::Acs [system, gpus],
    adapters: adapters::Adapters [ports],
    kernel_log: logs::kernel::KernelLog [gpus, ports],
    imex: imex::Imex [gpus],
    optics: optics::Optics [ports],
    ufm: ufm::Ufm [services, configs],
    reach: reach::Reach [ports],
    busy: busy::Busy [services],
}
