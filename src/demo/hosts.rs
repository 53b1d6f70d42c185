//! What a simulated host prints for each fact's script.

use std::fmt::Write;

use super::scenario::Scenario;
use super::world::{Machine, OPENSM_CONF, UFM_CONF, World};
use super::{hardware, jobs};
use crate::base::{hash, version};
use crate::facts::bench::{FLEET_WITH_SHARP, HOST};
use crate::facts::system::AWAITS_REBOOT;
use crate::facts::trial::Trial;
use crate::plans::environment;
use crate::remote::Request;

fn ports(world: &World, machine: &Machine) -> String {
    let is_cloud = world.scenario == Scenario::GibSkew;
    let mut text = String::new();
    for (rail, &guid) in world.ports_of(machine).iter().enumerate() {
        let gid = [48, 32, 16, 0].map(|shift| format!("{:04x}", guid >> shift & 0xffff)).join(":");
        let rate = if world.bad_port() == Some(guid) {
            "100 Gb/sec (1X NDR)"
        } else {
            "400 Gb/sec (4X NDR)"
        };
        let (layer, gid3) = if is_cloud {
            ("Ethernet", "0000:0000:0000:0000:0000:ffff:0a00:0001")
        } else {
            ("InfiniBand", "")
        };
        let flags = if machine.is_ipoib_down && rail == 0 { "0x1002" } else { "0x1003" };
        let _ = writeln!(
            text,
            "port=mlx5_{rail}|1|MT4129|28.47.1026|4: ACTIVE|5: \
             LinkUp|{rate}|{layer}|fe80:0000:0000:0000:{gid}|{gid3}|ib{rail}|{flags}"
        );
    }
    let number = machine.position.map_or(1, |position| position + 256);
    text + &format!(
        "@@ addresses\n4: ib0    inet 10.7.{}.{}/16 scope global ib0\n",
        number / 256,
        number % 256
    )
}

fn services(world: &World, machine: &Machine) -> String {
    if machine.position.is_some() {
        let slurmd = "process=slurmd|2101|0|86400|unlimited|/usr/sbin/slurmd -D\n";
        if world.scenario == Scenario::Nvl72 || !world.has_started(machine, "nvidia-fabricmanager")
        {
            return slurmd.into();
        }
        return format!(
            "{slurmd}process=nv-fabricmanage|1830|0|86400|8388608|nv-fabricmanager\nunit=nvidia-fabricmanager\n\
         @@ nvidia-fabricmanager\nLoadState=loaded\nUnitFileState=enabled\nActiveState=active\n"
        );
    }
    let sm = world.is_sm_running.then(|| {
        format!(
            "process=opensm|3301|0|86400|unlimited|/opt/ufm/opensm/sbin/opensm --config \
                 {OPENSM_CONF}\n"
        )
    });
    let am = world.am_started.map(|started| {
        format!(
            "process=sharp_am|3377|0|{}|unlimited|/opt/ufm/sharp2/bin/sharp_am\nlistening=17EE\n",
            (world.now - started) / 1000
        )
    });
    sm.into_iter().chain(am).collect::<String>() + "unit=ufmd\n"
}

fn libraries(machine: &Machine) -> String {
    let mut text = String::from("mlx5=yes\n");
    let mut environment = String::new();
    for (name, release) in &machine.packages {
        let upstream = version::upstream(release);
        let _ = match name.as_str() {
            "libnccl2" => {
                writeln!(
                    text,
                    "nccl=/usr/lib/x86_64-linux-gnu/libnccl.so.2|NCCL version {}",
                    release.replace("-1", "")
                )
            }
            "nccl-gib" => writeln!(
                text,
                "nccl=/usr/local/gib/lib64/libnccl.so.2|NCCL version {}",
                if upstream == "1.1.2" { "2.30.4+cuda13.0" } else { "2.27.5+cuda12.8" }
            ),
            "doca-ofed" => writeln!(text, "ofed=OFED-internal-25.10-1.7.1:"),
            "nccl-tests" => writeln!(text, "tests={release}"),
            "sharp" => writeln!(text, "sharp=/opt/mellanox/sharp|library|")
                .and(writeln!(environment, "HPCX_SHARP_DIR")),
            _ => Ok(()),
        };
        if name.contains("gib") {
            let _ = writeln!(text, "gib=/usr/local/gib|Initializing gIB v{upstream}");
        }
    }
    environment.extend(
        machine
            .files
            .contains_key(environment::GIB_PROFILE)
            .then_some(". /usr/local/gib/scripts/set_nccl_env.sh\n/usr/local/gib/lib64\n"),
    );
    format!("{text}@@ environment\n{environment}")
}

fn configs(machine: &Machine) -> String {
    let file = |(name, path): (&str, &str)| {
        format!(
            "@@ {name}\n{path}\n{}",
            machine
                .files
                .get(path)
                .map_or(String::new(), |text| format!("{}  -\n{text}\n", hash::sha256(text)))
        )
    };
    let files: String = [
        ("opensm", OPENSM_CONF),
        ("ufm", UFM_CONF),
        ("am", "/opt/ufm/files/conf/sharp/sharp_am.cfg"),
    ]
    .map(file)
    .concat();
    format!("opensm=OpenSM 5.25.1.MLNX20251030\nufm=6.22.1 build 4\nhostname=ufm1\n{files}")
}

fn all_reduce(world: &World, trial: &Trial) -> String {
    let positions: Vec<_> =
        trial.hosts.iter().filter_map(|name| world.machine(name)?.position).collect();
    let slow = [world.bad_cable, world.hardware.slow_rail, world.hardware.narrow_adapter];
    let is_slow = slow.iter().flatten().any(|(host, _)| positions.contains(host));
    if positions.len() > 2 {
        super::loads::carry(world, &positions, None);
    }
    let has_sharp = trial.kind == FLEET_WITH_SHARP && world.am_started.is_some();
    let peak = match trial.kind.as_str() {
        HOST => 478.0,
        _ => (if has_sharp { 520.0 } else { 368.0 }) * if is_slow { 0.6 } else { 1.0 },
    };
    let peak = peak * super::loads::noise(world, (&positions, &trial.kind));
    let network = if world.scenario == Scenario::GibSkew { "gIB" } else { "IBext_v8" };
    let mut text = String::new();
    for (host, rank) in
        trial.hosts.iter().flat_map(|host| (0..trial.gpus).map(move |rank| (host, rank)))
    {
        let _ =
            writeln!(text, "{host}:{}:1 [{rank}] NCCL INFO Using network {network}", 900 + rank);
        text.extend(has_sharp.then(|| {
            format!(
                "{host}:{}:1 [{rank}] NCCL INFO SHARP rank 0/2 initialized on mlx5_{rank}:1\n",
                900 + rank
            )
        }));
    }
    let _ = writeln!(
        text,
        "NCCL INFO AllReduce: 1073741824 Bytes -> Algo {} proto SIMPLE",
        if has_sharp { "COLLNET_DIRECT" } else { "RING" }
    );
    text += "#  size  count  type  redop  root  time  algbw  busbw  #wrong  time  algbw  busbw  \
             #wrong\n";
    for size in (23..=32).map(|power| 1u64 << power) {
        let bandwidth = peak * size as f64 / (size as f64 + 3e7);
        let half = format!(
            "{:.1}  {:.2}  {bandwidth:.2}  0",
            size as f64 / bandwidth / 500.0,
            bandwidth / 2.0
        );
        let _ = writeln!(text, "  {size}  {}  float  sum  -1  {half}  {half}", size / 4);
    }
    text + "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 300\n"
}

fn awaiting_a_reboot(machine: &Machine) -> String {
    let notes = machine.files.keys().filter_map(|path| path.strip_prefix(AWAITS_REBOOT));
    notes.map(|recipe| format!("awaits={recipe}\n")).collect()
}

pub fn answer(world: &World, host: &str, request: &Request) -> Option<(i32, String)> {
    let machine = world.machine(host)?;
    let printed = match request.operation {
        "system" => format!(
            "uname={host} 6.8.0-{}-generic x86_64\nid=ubuntu\nlike=debian\nrelease=24.04\n\
             boot={}\n{}{}memlock=unlimited\n",
            if machine.has_old_kernel { 51 } else { 85 },
            machine.reboots + 1,
            awaiting_a_reboot(machine),
            if world.scenario == Scenario::GibSkew { "vendor=Google\nvirtual=yes\n" } else { "" }
        ),
        "ports" => ports(world, machine),
        "services" => services(world, machine),
        "packages" => {
            let list: String = machine
                .packages
                .iter()
                .map(|(name, release)| {
                    format!(
                        "{}i  {name} {release}\n",
                        if machine.held.contains(name) { 'h' } else { 'i' }
                    )
                })
                .collect();
            format!("state={}\n@@ packages\n{list}", hash::short(&list))
        }
        "gpus" => machine
            .position
            .map(|position| hardware::gpus(world, machine, position))
            .unwrap_or_default(),
        "adapters" => hardware::adapters(world, machine),
        "optics" => hardware::optics(world, machine),
        "kernel.log" => hardware::KERNEL_LOG.into(),
        "runtimes" => "runtime=enroot\nhook=yes\nlibrary=yes\n".into(),
        "libraries" => libraries(machine),
        "configs" => configs(machine),
        "sinfo" => jobs::sinfo(world),
        "squeue" => jobs::squeue(world),
        "job" => jobs::scontrol(world, request.arguments.as_str()?),
        "job.output" => jobs::output(world, request.arguments[0].as_str()?),
        "imex" => "@@ unset\n".into(),
        "traces" => return Some((0, String::new())),
        "busy" => jobs::make_way(world),
        "firewall" | "cards" | "acs" | "nccl.log" => String::new(),
        "reach" => {
            return Some((
                0,
                format!(
                    "status={}\n",
                    u8::from(machine.is_ipoib_down || world.am_started.is_none())
                ),
            ));
        }
        "all_reduce_perf" if !world.has_tool(machine, "nccl-tests") => {
            return Some((127, crate::facts::launch::NOT_INSTALLED.into()));
        }
        "all_reduce_perf" => {
            return Some((
                0,
                all_reduce(world, &serde_json::from_value(request.arguments.clone()).ok()?),
            ));
        }
        _ => return None,
    };
    Some((0, printed + "@@ end\n"))
}
