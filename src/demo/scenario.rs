//! The scenarios, and what is wrong in each.

use crate::base::worded;

worded! {
    #[derive(Default)]
    pub enum Scenario {
        #[default] Bringup = "bringup", Healthy = "healthy", SharpDisabled = "sharp-disabled", SwitchSm = "switch-sm",
        BadRouting = "bad-routing", MissingAn = "missing-an", AmDown = "am-down", IpoibDown = "ipoib-down",
        NoLibsharp = "no-libsharp", GibSkew = "gib-skew",
Bare = "bare",
SlowRail = "slow-rail",
BadGpu = "bad-gpu",
DirtyOptic = "dirty-optic",
Miscabled = "miscabled",
Nvl72 = "nvl72",
    }
}

impl Scenario {
    pub fn about(self) -> &'static str {
        match self {
            Self::Bringup => {
                "several faults at once, version drift, two dead hosts and a bad cable"
            }
            Self::Healthy => "nothing is wrong; jobs come and go",
            Self::SharpDisabled => "SHARP is off in UFM",
            Self::SwitchSm => "a switch's onboard subnet manager is master",
            Self::BadRouting => "ftree is configured, but minhop is active",
            Self::MissingAn => "one switch has old firmware and no aggregation node",
            Self::AmDown => "sharp_am is not running",
            Self::IpoibDown => "IPoIB is down on some hosts",
            Self::NoLibsharp => "some hosts have no SHARP library",
            Self::GibSkew => "a RoCE cloud fleet with two gIB versions",
            Self::Bare => "nothing is installed",
            Self::SlowRail => {
                "one adapter's PCIe link is narrow, and another rail is slow with no other sign"
            }
            Self::BadGpu => "one GPU awaits a row remap, and another throttles only under load",
            Self::DirtyOptic => "one leaf-to-spine cable has errors only under load",
            Self::Miscabled => {
                "two cables are swapped and one uplink is absent; it brings its plan"
            }
            Self::Nvl72 => "GB200 racks; one host is outside its NVLink domain",
        }
    }
}
