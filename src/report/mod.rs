//! A session's state without a screen: as text, JSON, CSV and HTML.

pub mod acceptance;
pub mod blame;
pub mod certificate;
pub mod csv;
pub mod decision;
pub mod diff;
pub mod fabric;
pub mod findings;
pub mod fleet_file;
pub mod history;
mod host_parts;
pub mod html;
pub mod image;
pub mod job;
pub mod json;
pub mod junit;
mod markup;
pub mod net;
pub mod prometheus;
pub mod slurm_topology;
pub mod text;
pub mod wiring;
pub mod work_order;
