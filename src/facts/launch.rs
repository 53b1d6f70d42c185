//! The shell that starts `all_reduce_perf`: in the environment that a job would have, on one host
//! or through a launcher.

use crate::base::text::quote;
use crate::base::worded;
use crate::inventory::NodeSet;

worded! {
    #[derive(Default)]
    pub enum Launcher { #[default] Auto = "auto", Srun = "srun", Mpirun = "mpirun" }
}

/// A plain SSH command reads no profile, and HPC-X puts nothing on the paths until `hpcx_load` is
/// called.
const JOB_ENVIRONMENT: &str = r#"
init=${HPCX_SHARP_DIR:+${HPCX_SHARP_DIR%/*}/hpcx-init.sh}; if [ -r "$init" ]; then trusted "$init"; else init=; fi
path=$PATH
! has bash || eval "$(t 20 bash -lc '[ -z "$0" ] || [ -n "$HPCX_DIR" ] || { . "$0"; hpcx_load; }; exec sh -c "export -p" >&3' "$init" 3>&1 >/dev/null 2>&1 </dev/null)"
PATH=$PATH:$path; unset NCCL_DEBUG_FILE
"#;

/// A step gets only the GPUs that it asks for, and Open MPI cannot start under Slurm's default of
/// no MPI plugin. Slurm also lists a plugin whose library is missing.
const SRUN: &str = r#"
nodes=$(t 20 sinfo -ahN -n "$hosts" -o '%P %G' 2>/dev/null)
partition=$(echo "$nodes" | awk -v all="$count" '++seen[$1] == all && (!chosen || $1 ~ /\*$/) { chosen = $1 } END { sub(/\*$/, "", chosen); print chosen }')
flags="--immediate=30 --exclusive --mem=0 --export=ALL ${partition:+--partition=$partition}"
case $nodes in *[\ ,]gpu:*) flags="$flags --gres=gpu:$gpus";; esac
if [ -z "$SLURM_MPI_TYPE" ] && t 20 scontrol show config 2>/dev/null | grep -qE '^MpiDefault *= *(none|\(null\))'; then
  for mpi in pmix pmi2; do
    srun --mpi=list 2>&1 | grep -qw $mpi && ! t 10 srun --mpi=$mpi --test-only true 2>&1 | grep -q 'Invalid MPI type' || continue
    flags="$flags --mpi=$mpi"; break
  done
fi
t 600 srun $flags -N "$count" -w "$hosts" --ntasks-per-node="$gpus" "$@" 2>&1"#;

/// mpirun logs in to the other hosts, whose keys this one may never have seen. It is lent, for
/// this run alone, those that have the fingerprints that the hosts showed us.
const LEND_HOST_KEYS: &str = r#"
if [ -n "$prints" ] && [ -z "$OMPI_MCA_plm_rsh_args" ] && has ssh-keyscan &&
  t 20 ssh -n -o BatchMode=yes "${hosts##*,}" true 2>&1 | grep -q 'Host key verification failed' && known=$(mktemp); then
  trap 'rm -f "$known"' EXIT
  cat /etc/ssh/ssh_known_hosts >"$known" 2>/dev/null
  echo "$hosts" | tr , '\n' | t 60 ssh-keyscan -f - 2>/dev/null | while read -r name key; do
    print=$(echo "$name $key" | ssh-keygen -lf - | cut -d' ' -f2)
    case " $prints " in *" $name=$print "*) echo "$name $key";; esac
  done >>"$known"
  export OMPI_MCA_plm_rsh_args="-o GlobalKnownHostsFile=$known" OMPI_MCA_plm_rsh_no_tree_spawn=1
fi"#;

/// mpirun sends the other hosts no variable that it is not told to, except its own.
const MPIRUN: &str = r#"
flags="--allow-run-as-root --bind-to none -x LD_LIBRARY_PATH $(env | sed -nE 's/^((NCCL|SHARP|UCX)_[A-Za-z0-9_]*)=.*/-x \1/p')"
[ -z "$HPCX_MPI_DIR" ] || set -- --prefix "$HPCX_MPI_DIR" "$@"
t 600 mpirun $flags -np $((count * gpus)) -H "$(echo "$hosts" | sed "s/,/:$gpus,/g"):$gpus" "$@" 2>&1"#;

pub const NOT_INSTALLED: &str = "all_reduce_perf was not found; the recipe nccl-tests brings it, or give its path with --program";

pub struct AllReduce<'a> {
    pub hosts: &'a NodeSet,
    /// Each as `host=SHA256:…`.
    pub host_keys: &'a [String],
    /// On each host.
    pub gpus: usize,
    pub with_sharp: bool,
    pub program: Option<&'a str>,
    pub launcher: Launcher,
    pub launcher_arguments: &'a [String],
}

impl AllReduce<'_> {
    fn start(&self) -> String {
        let gpus = self.gpus;
        // The published marks are for 8 or 16 GiB. The program lowers the size to what the GPUs can
        // hold.
        if self.hosts.len() == 1 {
            return format!("t 600 \"$x\" -g {gpus} -b 8M -e 16G -f 2 -n 5 -w 1 2>&1");
        }
        let extra: Vec<_> = self.launcher_arguments.iter().map(|word| quote(word)).collect();
        format!(
            r#"launcher={} count={} gpus={gpus} hosts={} prints={}
set -- {} "$x" -g 1 -b 8M -e 4G -f 2 -n 5 -w 1
if [ $launcher = auto ]; then
  launcher=mpirun; if has srun && {{ ! has mpirun || t 20 sinfo -ahN -n "$hosts" 2>/dev/null | grep -q .; }}; then launcher=srun; fi
fi
has $launcher || {{ echo "$launcher is not there to launch with"; exit 127; }}
if [ $launcher = srun ]; then{SRUN}
else{LEND_HOST_KEYS}{MPIRUN}
fi"#,
            self.launcher,
            self.hosts.len(),
            quote(&self.hosts.iter().collect::<Vec<_>>().join(",")),
            quote(&self.host_keys.join(" ")),
            extra.join(" ")
        )
    }

    /// NVLink between hosts is off, or those of one NVL72 rack would pass without the network.
    pub fn script(&self) -> String {
        format!(
            r#"{JOB_ENVIRONMENT}x={}; for x in "${{x:-all_reduce_perf}}" "${{x:-/opt/nccl-tests/build/all_reduce_perf}}" "${{x:-/opt/nccl-tests/all_reduce_perf}}"; do x=$(command -v "$x") && break; done
[ -x "$x" ] || {{ echo "{NOT_INSTALLED}"; exit 127; }}; trusted "$x"
export NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,NET,TUNING NCCL_MNNVL_ENABLE=0 NCCL_COLLNET_ENABLE={} LD_LIBRARY_PATH="$LD_LIBRARY_PATH"
{}"#,
            quote(self.program.unwrap_or_default()),
            u8::from(self.with_sharp),
            self.start()
        )
    }
}
