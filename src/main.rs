#![allow(dead_code, unused_imports)]
mod assets;
mod base;
mod facts;
mod inventory;
mod remote;
mod settings;
fn main() {}
