#![allow(dead_code, unused_imports)]
mod base;
mod inventory;
mod remote;
fn main() {}
