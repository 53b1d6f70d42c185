//! The kinds of saved output: how each is recognised, and what reads it.

use serde_json::json;

use super::reading::Reading;
use super::{diagnostics, drivers, fabric, gpus, links, managers, nccl, sharp, software};
use crate::base::{re, worded};
use crate::facts::container;
use crate::facts::logs::nccl::NcclLog;
use crate::facts::logs::nccl_tests;

worded! {
    /// In the order in which they are tried.
    pub enum Kind {
        NcclTests = "nccl_tests", NcclLog = "nccl_log", SharpAmLog = "sharp_am_log", SharpCollTest = "sharp_coll_test", SharpHello = "sharp_hello", SharpTrees = "sharp_trees",
        Ibdiagnet = "ibdiagnet", Ibnetdiscover = "ibnetdiscover", Ibqueryerrors = "ibqueryerrors", Ibstat = "ibstat",  OpensmLog = "opensm_log", UfmConf = "ufm_conf",
        OpensmConf = "opensm_conf", SharpAmConf = "sharp_am_conf", NvidiaSmi = "nvidia_smi", NvlinkStatus = "nvlink_status", Imex = "imex",
        Mlxlink = "mlxlink", Lspci = "lspci", Perftest = "perftest", DcgmDiag = "dcgm_diag", GpuBurn = "gpu_burn", KernelLog = "kernel_log",
        Container = "container", PackageLog = "package_log", Unknown = "unknown",
    }
}

impl Kind {
    pub(super) fn fits(self, text: &str) -> bool {
        match self {
            Self::NcclTests => (re!(r"algbw\s+busbw|# nThread \d|# nccl-tests version|Avg bus bandwidth").is_match(text) || nccl_tests::shows_a_failure(text)) && !text.contains("NCCL WARN"),
            Self::NcclLog => re!(r"NCCL (INFO|WARN|[Ee]rror|communicator was)|NCCL version \d|ncclUnhandled|nccl\w+Error|ncclInvalid|ProcessGroupNCCL|Watchdog caught|Dist(Backend|Network|Store)Error|\[c10d\]|torch\.distributed\.elastic|Error: CUDA|CUDA (error|out of memory|initialization)|Cuda failure|NET/(IB\w*|Socket|OFI|Plugin|gIB|UCX) ?:|Call to ibv_\w+ failed|socket(StartConnect|Progress\w*|PollConnect\w*): |Duplicate GPU detected|Bootstrap ?: |libnccl\S*: (cannot open|undefined)").is_match(text),
            Self::SharpAmLog => re!(r"job_id_sharp:|FabricProvider|topology type according to routing engine|sharp_am(\[\d+\]|\.service:|: error)").is_match(text),
            Self::SharpHello => re!(r"Test Passed\.|sharp_coll_init|sharp_hello|tree_type:|tree_info:|SHA[Rr]PD|no AM service record|unable to connect to AM|SHA[Rr]P [Jj]ob|port is used by SM|INFO job \(ID|lock SAT tree|unique id \d+\]|:\d+:\d+ - \w+\.c:\d+\]|\[LOG_CAT_[A-Z]+\]").is_match(text),
            Self::Ibdiagnet => re!(r"Fabric Summary|IB Aggregation Nodes|-I- Stage|ibdiagnet2|IBDIAGNET|Total Nodes\s*:|Fabric Discover|Master SM\s*:|-[EW]- (Link: |lid=0x|.* finished with errors)").is_match(text),
            Self::Ibqueryerrors => re!(r"GUID 0x\w+ port \w+: \[|## Summary: \d+ nodes checked").is_match(text),
            Self::SharpTrees => re!(r"TreeID:\s*\w+, Max Radix").is_match(text),
            Self::Ibnetdiscover => re!(r#"(?m)^\s*(Switch|Ca)\s+\d+ "[SH]-"#).is_match(text),
            Self::Ibstat => re!(r"(?m)^\s*(CA '|Infiniband device ')").is_match(text),
            Self::OpensmLog => re!(r"-> OpenSM \d|\] 0x\d\d -> |Error from osm_|Exiting SM|No local ports detected|osm_\w+: ERR |tables configured on all|Entering (MASTER|STANDBY|DISCOVERING) state|SUBNET UP").is_match(text),
            Self::UfmConf => re!(r"(?mi)^\s*\[sharp\]").is_match(text),
            Self::OpensmConf => re!(r"(?mi)^\s*(routing_engine|sharp_enabled|sm_priority|sweep_interval)\s+[^=\s]").is_match(text),
            Self::SharpCollTest => text.contains("Avg BW(Gb/s)"),
            Self::SharpAmConf => re!(r"(?m)^\s*(smx_\w+|dynamic_tree_\w+|max_trees_to_build|ignore_sm_guids|ib_port_guid)[\s=]+\S").is_match(text),
            Self::NvidiaSmi => re!(r"<nvidia_smi_log>|<gpu id=|=NVSMI LOG=").is_match(text) || drivers::smi_failure(text).is_some(),
            Self::NvlinkStatus => re!(r"\(UUID: GPU-.*\s+(Link \d+: ([\d.]+ GB/s|<)|NVML: Unable to retrieve NVLink)").is_match(text),
            Self::Imex => re!(r"Connectivity Table Legend|Domain State: ").is_match(text),
            Self::Mlxlink => re!(r"Operational Info|Raw Physical BER").is_match(text),
            Self::Lspci => re!(r"(?m)^([0-9a-f]{4,}:)?[0-9a-f]{2}:[0-9a-f]{2}\.\d .*(controller|[Bb]ridge).*: ").is_match(text),
            Self::Perftest => re!(r"(BW|Latency) Test|#bytes +#iterations|Completion with error at|Failed status[ -]|Couldn't (allocate MR|create IB resources)|Connect the HCA's|init the socket connection|Waiting for client to connect|Infiniband/RoCE device|run_iter_\w+ function|modify QP \d+ to RTR").is_match(text),
            Self::DcgmDiag => re!(r#""DCGM (GPU )?Diagnostic"|\| Diagnostic +\| Result"#).is_match(text),
            Self::GpuBurn => re!(r"proc'd: |Tested \d+ GPUs").is_match(text),
            Self::KernelLog => re!(r"NVRM: |Xid \((PCI|\d)|mlx5_core(:| \w+:)|detected NVSwitch").is_match(text),
            Self::Container => container::parse("", text).is_some(),
            Self::PackageLog => re!(r"(?m)Reading package lists|^(Err|Hit|Get):\d|^[EW]: |^dpkg: |Dependencies resolved|metadata expiration check|metadata for repo|^No match for argument|^Error: (Unable to find a m|Failed to d|Transaction|GPG|Package|This command)|^ ?Problem( \d+)?: |unmet dependencies|none of the providers|- (nothing provides|conflicting requests|cannot install both)|but it is not (installable|going to be)|NO_PUBKEY|script subprocess|scriptlet failed|Errors were encountered while|conflicts with file from|trying to overwrite|Setting up \S+ \(|DKMS|/var/lib/dkms/|^Error! |MLNX_OFED_LINUX\.\d+\.logs|Failed to (install|build) \S+ (DEB|RPM)").is_match(text),
            Self::Unknown => true,
    }
    }

    /// Whether it is a text of its own beside one of the kind `lead`, whose reader may take in its
    /// lines, or whose lines may look like it.
    pub(super) fn stands_beside(self, lead: Self, text: &str) -> bool {
        match (self, lead) {
            _ if self == lead => false,
            (Self::Unknown | Self::Container | Self::NcclLog | Self::NcclTests, _) => false,
            (Self::SharpTrees, Self::Ibdiagnet) | (Self::SharpAmConf, Self::OpensmConf) => false,
            (Self::SharpHello, _) => {
                re!(r"Test (Passed|Failed)|sharp_coll_init failed").is_match(text)
            }
            (Self::PackageLog, _) => {
                re!(r"Reading package lists|metadata expiration|DKMS").is_match(text)
            }
            _ => true,
        }
    }

    pub fn of(text: &str) -> Self {
        Self::ALL.iter().copied().find(|kind| kind.fits(text)).unwrap_or(Self::Unknown)
    }

    pub fn read(self, text: &str) -> Reading {
        match self {
            Self::NcclTests => nccl::tests(text),
            Self::NcclLog => nccl::log_with_table(&NcclLog::read(text), text),
            Self::SharpAmLog => managers::am_log(text),
            Self::SharpHello => sharp::hello(text),
            Self::SharpCollTest => sharp::coll_test(text),
            Self::SharpAmConf => sharp::am_conf(text),
            Self::Ibdiagnet => fabric::ibdiagnet(text, None, None),
            Self::SharpTrees => fabric::sharp_trees(text),
            Self::Ibnetdiscover => fabric::ibnetdiscover(text),
            Self::Ibqueryerrors => links::ibqueryerrors(text),
            Self::Ibstat => fabric::ibstat(text),
            Self::OpensmLog => managers::opensm_log(text),
            Self::UfmConf => managers::ufm_conf(text),
            Self::OpensmConf => managers::opensm_conf(text),
            Self::NvidiaSmi => drivers::nvidia_smi(text),
            Self::NvlinkStatus => gpus::nvlink_status(text),
            Self::Imex => gpus::imex(text),
            Self::KernelLog => drivers::kernel_log(text),
            Self::Mlxlink => links::mlxlink(text),
            Self::Lspci => links::lspci(text),
            Self::Perftest => diagnostics::perftest(text),
            Self::DcgmDiag => diagnostics::dcgm(text),
            Self::GpuBurn => diagnostics::gpu_burn(text),
            Self::Container => software::image(text),
            Self::PackageLog => software::package_log(text),
            Self::Unknown => (json!({}), Vec::new()),
        }
    }
}
