//! The list of sources, and everything that they tell about one host.

use std::collections::BTreeMap;

use super::{
    Context, Fact, Known, Pace, acs, adapters, appliance, busy, cards, firewall, gpu, imex,
    libraries, logs, managers, optics, packages, ports, reach, services, switch, system, ufm,
};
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
    /// Stores the reply, or forgets the fact, and says whether its value changed.
    pub store: fn(&mut Facts, Option<&Reply>, Context) -> bool,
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
                let new = reply.map(|reply| reply.whole().and_then(|output| <$type>::parse(output, context)));
                std::mem::replace(&mut facts.$field, new) != facts.$field
            },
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
