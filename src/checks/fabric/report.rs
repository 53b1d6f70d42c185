//! What `ibdiagnet` said about a subnet.

use crate::checks::gap::{Gap, Judged};
use crate::checks::site::Site;
use crate::facts::fabric::diagnosis::Diagnosis;

pub fn report<'a>(site: &Site<'a>) -> Judged<&'a Diagnosis> {
    site.subnet()?
        .diagnosis
        .as_ref()
        .map_err(|reason| Gap::Unknown(reason.clone()))?
        .as_ref()
        .ok_or(Gap::Skip("needs NVIDIA's ibdiagnet (the ibutils2 recipe)"))
}
