//! Every copy of NCCL, gIB, OFED, HPC-X and SHARP on a host, whether or not a package brought it.

use super::{Context, Fact, Sections, capture, probe};
use crate::assets;
use crate::base::text::quote;
use crate::base::{re, version, worded};
use crate::remote::Request;

worded! {
    pub enum Origin { System = "system", Gib = "gIB", Python = "pip" }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Nccl {
    pub path: String,
    pub origin: Origin,
    /// From the string inside the library, which can differ from its package's version.
    pub version: Option<String>,
    pub cuda: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sharp {
    pub folder: String,
    pub has_library: bool,
    pub hpcx: Option<String>,
    pub version: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Libraries {
    /// The one that a job gets comes first: the fleet file's, else that on a login's library path,
    /// else the loader's.
    pub nccl: Vec<Nccl>,
    pub gib_folder: Option<String>,
    /// The version in the plugin itself.
    pub gib: Option<String>,
    pub gib_script_sourced: bool,
    pub gib_on_library_path: bool,
    /// Whether a command that reads no profile has `NCCL_NET=gIB`.
    pub gib_in_environment: bool,
    pub ofed: Option<String>,
    pub has_mlx5: bool,
    /// Whether a ConnectX card is on the bus, with or without a driver.
    pub has_adapter: bool,
    /// Whether the running kernel has an mlx5 module that did not come with it.
    pub has_built_driver: bool,
    pub has_kernel_headers: bool,
    pub has_secure_boot: bool,
    pub has_nouveau: bool,
    /// The GPU driver came from NVIDIA's .run file.
    pub has_run_file_driver: bool,
    pub has_nvcc: bool,
    /// The version that the recipe nccl-tests has put there.
    pub nccl_tests: Option<String>,
    /// Whether NCCL would find a network plugin without help.
    pub loader_has_plugin: bool,
    /// The one that the environment names comes first.
    pub sharp: Vec<Sharp>,
    pub sharp_variable: bool,
    /// What a login sets `HPCX_SHARP_DIR` to, if there is no such folder.
    pub dangling_sharp: Option<String>,
    pub mpi_variable: bool,
    pub mpi_folder: Option<String>,
}

impl Libraries {
    pub fn request(context: Context) -> Option<Request> {
        let script = r#"
            seen=; once() { r=$(readlink -f "$1"); case "$seen" in *"|$r|"*) return 1;; esac; seen="$seen|$r|"; }
            py=$(command -v python3); w='lib/python3*/*-packages/nvidia/nccl/lib/libnccl.so.2'
            cache=$(ldconfig -p 2>/dev/null); loader=
            case $cache in *libnccl.so.2*) loader=$(echo "$cache" | sed -n 's/^.libnccl\.so\.2 .*=> //p');; esac
            set -- /usr/lib/libnccl-net*.so /usr/lib/*-linux-gnu/libnccl-net*.so /usr/lib64/libnccl-net*.so
            for f; do [ ! -e "$f" ] || echo plugin=yes; done; case $cache in *libnccl-net*) echo plugin=yes;; esac
            login=$LD_LIBRARY_PATH
            if has bash && grep -qsE '^[^#]*(LD_LIBRARY_PATH|module load)' /etc/profile /etc/profile.d/*.sh ~/.profile ~/.bash_profile ~/.bashrc; then
              login=$(t 10 bash -lc 'echo "$LD_LIBRARY_PATH" >&3' 3>&1 >/dev/null 2>&1 </dev/null)
            fi
            set -- "$stated/libnccl.so.2"; IFS=:; for d in $login; do set -- "$@" "$d/libnccl.so.2"; done; unset IFS
            for f in "$@" $loader /usr/lib/*-linux-gnu/libnccl.so.2 /usr/lib64/libnccl.so.2 /usr/local/lib/libnccl.so.2 /usr/local/cuda/lib64/libnccl.so.2 \
              /usr/local/gib/lib64/libnccl.so.2 /var/lib/gib/lib64/libnccl.so.2 "${py%/bin/*}"/$w /usr/$w /usr/local/$w /opt/*/$w ~/.local/$w ~/.venv/$w ~/*/$w; do
              [ -f "$f" ] && [ -s "$f" ] && once "$f" && echo "nccl=$f|$(t 10 grep -aom1 'NCCL version [0-9][0-9.]*[.A-Z0-9]*+cuda[0-9.]*' "$f" | head -1)"
            done
            for d in /usr/local/gib /var/lib/gib /home/kubernetes/bin/gib; do
              [ -f "$d/lib64/libnccl-net.so" ] && echo "gib=$d|$(t 10 grep -aom1 'Initializing gIB v[0-9][0-9.]*' "$d/lib64/libnccl-net.so")"
            done
            [ "$NCCL_NET" != gIB ] || echo net=gib
has ofed_info && echo "ofed=$(t 5 ofed_info -s 2>/dev/null)"
            [ -d /sys/module/mlx5_ib ] && echo mlx5=yes
            [ -d /sys/module/nouveau ] && echo nouveau=yes; [ -e /usr/bin/nvidia-uninstall ] && echo runfile=yes
            [ -x /usr/local/cuda/bin/nvcc ] && echo nvcc=yes; get /opt/nccl-tests/VERSION; [ -z "$x" ] || echo "tests=$x"
            modules=/lib/modules/$(uname -r); [ -d "$modules/build/" ] && echo headers=yes
            for d in "$modules/updates" "$modules/extra"; do [ ! -d "$d" ] || find "$d" -name 'mlx5_core.ko*' | sed 's/^/built=/'; done
            for f in /sys/firmware/efi/efivars/SecureBoot-*; do [ ! -r "$f" ] || echo "secure=$(od -An -tu1 -j4 -N1 "$f")"; done
            grep -qsx 0x15b3 /sys/bus/pci/devices/*/vendor && echo adapter=yes
            env=$(grep -hsE '^[^#]*(HPCX_SHARP_DIR|OMPI_HOME|hpcx_load|set_nccl_env|gib/lib64)' /etc/environment /etc/profile.d/*.sh /etc/ld.so.conf.d/*.conf)
            named=; [ -z "$env" ] || named=$(echo "$env" | sed -n 's/.*HPCX_SHARP_DIR=["'\'']\{0,1\}\([^ "'\'']*\).*/\1/p')
            for d in $named; do case $d in *[\$\`]*) ;; /*) [ -d "$d" ] || echo "dangling=$d";; esac; done
            for d in $HPCX_SHARP_DIR $named /opt/hpcx*/sharp /usr/local/hpcx/sharp /opt/mellanox/sharp; do
              [ -x "$d/bin/sharp_hello" ] && once "$d" || continue
              set -- "$d"/lib*/libsharp_coll.so*; [ -s "$1" ] && lib=library || lib=
              echo "sharp=$d|$lib|$(grep -hsE '^(HPC-X|sharp-)' "$d/../VERSION" | tr '\n' ' ')"
            done
            for d in /usr/mpi/gcc/openmpi*; do [ -d "$d" ] && echo "mpi=$d"; done
            echo '@@ environment'; echo "$env"; echo "${HPCX_SHARP_DIR:+HPCX_SHARP_DIR} ${OMPI_HOME:+OMPI_HOME}"
            echo '@@ end'"#;
        let stated = quote(context.nccl_path.unwrap_or_default());
        context
            .role
            .has_shell()
            .then(|| probe(Self::ID, &format!("stated={stated}{script}")).within(55))
    }
}

impl Fact for Libraries {
    const ID: &'static str = "libraries";

    fn parse(output: &str, _: Context) -> Result<Self, String> {
        let sections = Sections::complete(output)?;
        let found = |pattern: &regex::Regex, text: &str| capture(pattern, text).map(str::to_owned);
        let nccl =
            sections.values("nccl").filter_map(|line| line.rsplit_once('|')).map(|(path, mark)| {
                Nccl {
                    path: path.into(),
                    origin: if path.contains("-packages/") {
                        Origin::Python
                    } else if path.contains("/gib/") {
                        Origin::Gib
                    } else {
                        Origin::System
                    },
                    version: found(re!(r"NCCL version (\d+\.\d+\.\d+)"), mark),
                    cuda: found(re!(r"\+cuda(\d+\.\d+)"), mark),
                }
            });
        let sharp = sections.values("sharp").filter_map(|line| {
            let [folder, library, versions] = line.split('|').collect::<Vec<_>>()[..] else {
                return None;
            };
            let hpcx = found(re!(r"HPC-X v(\d[\d.]*)"), versions);
            let bundled =
                || assets::get().hpcx_sharp.get(&version::truncate(hpcx.as_ref()?, 2)).cloned();
            let version = found(re!(r"sharp-\w+\s+(\d[\d.]*)"), versions).or_else(bundled);
            Some(Sharp { folder: folder.into(), has_library: !library.is_empty(), hpcx, version })
        });
        let gib = sections.value("gib").and_then(|line| line.split_once('|'));
        let mentions = |word| {
            sections.section("environment").is_some_and(|environment| environment.contains(word))
        };
        Ok(Self {
            nccl: nccl.collect(),
            gib_folder: gib.map(|(folder, _)| folder.into()),
            gib: gib.and_then(|(_, mark)| found(re!(r"gIB v(\d[\d.]*)"), mark)),
            gib_script_sourced: mentions("set_nccl_env"),
            gib_on_library_path: mentions("gib/lib64"),
            gib_in_environment: sections.value("net").is_some(),
            has_nouveau: sections.value("nouveau").is_some(),
            has_run_file_driver: sections.value("runfile").is_some(),
            has_nvcc: sections.value("nvcc").is_some(),
            nccl_tests: sections.text("tests"),
            ofed: sections.value("ofed").map(|name| name.trim_end_matches(':').to_owned()),
            has_mlx5: sections.value("mlx5").is_some(),
            has_adapter: sections.value("adapter").is_some(),
            has_built_driver: sections.value("built").is_some(),
            has_kernel_headers: sections.value("headers").is_some(),
            has_secure_boot: sections.value("secure") == Some("1"),
            loader_has_plugin: sections.value("plugin").is_some(),
            sharp: sharp.collect(),
            dangling_sharp: sections.text("dangling"),
            sharp_variable: mentions("HPCX_SHARP_DIR") || mentions("hpcx_load"),
            mpi_variable: mentions("OMPI_HOME") || mentions("hpcx_load"),
            mpi_folder: sections.text("mpi"),
        })
    }
}

impl Libraries {
    pub fn usable_sharp(&self) -> Option<&Sharp> {
        self.sharp.iter().find(|sharp| sharp.has_library)
    }
}
