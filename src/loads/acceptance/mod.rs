//! The loads that only `accept` runs, and the order of all that it does.

mod diagnostic;
mod pairing;
mod soak;
mod tests_in_order;
mod transfers;

pub use tests_in_order::{Options, Spread, Test, tests};

#[cfg(test)]
pub fn transfers_for_tests() -> Box<dyn super::Load> {
    Box::new(transfers::Transfers { kinds: &transfers::BETWEEN_HOSTS, seconds: 1 })
}
