//! The image that is judged against each host.

use crate::assets;
use crate::assets::Image;
use crate::base::version;
use crate::checks::check::Observations;
use crate::checks::gap::{Gap, Judged, need};
use crate::checks::target::Host;
use crate::checks::view::View;

pub fn stated<'a>(value: &'a Option<String>, what: &str) -> Judged<&'a str> {
    value.as_deref().ok_or_else(|| Gap::Unknown(format!("{what} is not known")))
}

pub fn each(view: &View, judge: fn(&View, &Host, &Image) -> Judged) -> Judged<Observations> {
    let name = view.survey.image.as_ref().ok_or(Gap::Skip("no image was named"))?;
    let known = assets::get().known_image(name);
    let observations = view.compute.iter().map(|host| {
        let image = known.map_or_else(|| need(&host.image), Ok);
        (host.subject(), image.and_then(|image| judge(view, host, image)))
    });
    Ok(observations.collect())
}

/// The newest image on file that `suits`, of the same family if there is one.
pub fn instead_of(image: &Image, suits: impl Fn(&Image) -> bool) -> Option<&'static str> {
    let family = |image: &Image| image.name.split(':').next().map(str::to_owned);
    let fitting = assets::get().image.iter().filter(|other| suits(other));
    let best = fitting.max_by_key(|other| {
        (family(other) == family(image), other.cuda.as_deref().map(version::parts))
    });
    best.map(|other| other.name.as_str())
}
