//! Recipes: what each host should get, what is on offer to it, and the plan that follows.

pub mod driver;
pub mod effect;
pub mod holds;
pub mod nccl_tests;
pub mod offer;
pub mod order;
pub mod planner;
pub mod query;
mod rehearsal;
pub mod source;
pub mod special;
pub mod supply;
pub mod task;
pub mod wants;
