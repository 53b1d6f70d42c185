//! Recipes: what each host should get, what is on offer to it, and the plan that follows.

pub mod driver;
pub mod holds;
pub mod order;
pub mod planner;
pub mod source;
mod special;
pub mod task;
mod wants;
