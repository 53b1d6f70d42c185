//! `container.compute`

use crate::assets::Image;
use crate::base::version;
use crate::checks::check::Check;
use crate::checks::check::Judge;
use crate::checks::check::NGC_NOTES;
use crate::checks::gap::Gap;
use crate::checks::gap::Judged;
use crate::checks::gap::need;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::verdict::fail;
use crate::model::verdict::pass;
use super::image::each;
use super::image::stated;

pub const CHECK: Check = Check::new("container.compute", &["image", "gpus"], Judge::Fleet(|view| each(view, judge)), NGC_NOTES, "With `--image`: the GPUs' compute capability is one that the image supports.").optional();

/// The first CUDA release that runs on Blackwell, whose compute capability is 10.
const BLACKWELL_CUDA: &str = "12.8";

fn judge(_: &View, host: &Host, image: &Image) -> Judged {
    let gpu = need(&host.facts.gpus)?.gpus.first().ok_or(Gap::Skip("no GPU"))?;
    let (found, cuda) = (
        stated(&gpu.compute, "the GPU's compute capability")?,
        stated(&image.cuda, "the image's CUDA")?,
    );
    Ok(match image.min_compute.as_deref() {
        Some(floor) if !version::at_least(found, floor) => {
            fail("old_gpu", format!("compute capability {found} is below the image's {floor}"))
        }
        _ if version::major(found) >= 10 && !version::at_least(cuda, BLACKWELL_CUDA) => fail("old_cuda", 
            format!("compute capability {found} needs CUDA {BLACKWELL_CUDA}; the image has {cuda}"),
        ),
        _ => pass(format!("compute capability {found} suits the image")),
    })
}



#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

&[(Fail, |s| image(s).min_compute = Some("10.0".into()))]
};
