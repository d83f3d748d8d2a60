//! X25519, by curve25519-dalek.

use std::sync::LazyLock;

use curve25519_dalek::constants::ED25519_BASEPOINT_POINT;
use curve25519_dalek::{EdwardsPoint, MontgomeryPoint, Scalar};

pub type Bytes = [u8; 32];

/// How many bytes of a row choose its point. Two rows in about 2^32 share one.
const DIGITS: usize = 8;

/// Points that share one field inversion.
const BATCH: usize = 256;

/// Entry `256 i + d`, for digit `i` of value `d`, is `7^(1000 + 256 i + d)` times the base point.
static MULTIPLES: LazyLock<Vec<EdwardsPoint>> = LazyLock::new(|| {
    let first = (0..1000).fold(Scalar::ONE, |power, _| power * Scalar::from(7u8));
    let times_seven = |point: &EdwardsPoint| Some(point.mul_by_cofactor() - point);
    std::iter::successors(Some(ED25519_BASEPOINT_POINT * first), times_seven).take(DIGITS * 256).collect()
});

/// X25519 of RFC 7748. A point of low order gives zero.
pub fn x25519(key: Bytes, point: Bytes) -> Bytes {
    MontgomeryPoint(point).mul_clamped(key).0
}

/// One multiple of the base point for each row of random bytes.
///
/// A sum of table entries costs seven additions where a scalar multiplication costs hundreds. The discrete
/// logarithms are no secret, which does no harm: these points are public inputs, never keys.
pub fn random_points(rows: &[Bytes]) -> Vec<Bytes> {
    let sum = |row: &Bytes| {
        let entry = |digit: usize| &MULTIPLES[digit * 256 + usize::from(row[digit])];
        (1..DIGITS).fold(*entry(0), |total, digit| total + entry(digit))
    };
    rows.chunks(BATCH)
        .flat_map(|batch| EdwardsPoint::to_montgomery_batch(&batch.iter().map(sum).collect::<Vec<_>>()))
        .map(|point| point.0)
        .collect()
}
