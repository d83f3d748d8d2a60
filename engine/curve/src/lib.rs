//! The curves on the host, in bulk: reference results, and random points for the target to multiply.

mod weierstrass;
mod x25519;

pub use weierstrass::Weierstrass;
pub use x25519::{Bytes, random_points, x25519};
