//! What an image's environment says is inside it. The image is inspected, never run or pulled.

use super::{capture, probe};
use crate::assets::Image;
use crate::base::text::quote;
use crate::base::{re, version};
use crate::remote::Request;

pub fn request(name: &str) -> Request {
    let script = r#"
        for tool in docker podman; do has $tool && t 20 $tool image inspect -- "$image" 2>/dev/null && exit; done
        for tool in apptainer singularity; do has $tool && t 20 $tool inspect --environment -- "$image" 2>/dev/null && exit; done
        echo "no docker, podman or apptainer here has this image"; exit 1"#;
    probe("image", &format!("image={}{script}", quote(name))).with(name).within(90)
}

/// Reads `docker inspect` JSON, `env` output or apptainer's exports. The image's labels are not
/// used: its CUDA label says 9.0 whatever is inside.
pub fn parse(name: &str, text: &str) -> Option<Image> {
    let read =
        |pattern: &regex::Regex| capture(pattern, text).map(|found| version::truncate(found, 3));
    let image = Image {
        name: name.into(),
        cuda: read(re!(r#"\bCUDA_VERSION=[^\d\n]{0,24}(\d+\.[\d.]+)"#)),
        nccl: read(re!(r#"\bNCCL_VERSION=[^\d\n]{0,24}(\d+\.[\d.]+)"#)),
        hpcx: read(re!(r#"\bHPCX_VERSION=[^\d\n]{0,24}(\d+\.[\d.]+)"#)),
        min_compute: read(re!(r#"\bTORCH_CUDA_ARCH_LIST=[^\d\n]{0,32}(\d+\.\d+)"#)),
        ..Image::default()
    };
    (image.cuda.is_some() || image.nccl.is_some()).then_some(image)
}
