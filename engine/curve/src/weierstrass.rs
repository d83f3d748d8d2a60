//! The curves y² = x³ − 3x + b of prime order, over primes of up to 256 bits. Nothing here runs in constant time.

use crypto_bigint::modular::{FixedMontyForm, FixedMontyParams};
use crypto_bigint::{Odd, U256};

type Element = FixedMontyForm<{ U256::LIMBS }>;
/// The projective X, Y and Z. The point at infinity is (0, 1, 0).
type Point = [Element; 3];

/// The first byte of a point that gives both x and y, in SEC 1.
const UNCOMPRESSED: u8 = 4;
/// A scalar is taken half a byte at a time.
const DIGIT_BITS: u32 = 4;

pub struct Weierstrass {
    /// The bytes of a coordinate.
    size: usize,
    p: U256,
    b: Element,
    zero: Element,
    one: Element,
}

fn integer(big_endian: &[u8]) -> U256 {
    let mut padded = [0; U256::BYTES];
    padded[U256::BYTES - big_endian.len()..].copy_from_slice(big_endian);
    U256::from_be_slice(&padded)
}

fn triple(x: Element) -> Element {
    x + x + x
}

impl Weierstrass {
    /// `p` and `b` are big-endian, and as long as a coordinate. It is `None` if they are unfit; that `p` is prime
    /// is taken on trust.
    pub fn new(p: &[u8], b: &[u8]) -> Option<Self> {
        let size = p.len();
        if size > U256::BYTES || b.len() != size || integer(p) <= U256::from_u8(3) {
            return None;
        }
        let field = FixedMontyParams::new_vartime(Odd::new(integer(p)).into_option()?);
        let (zero, one) = (Element::zero(&field), Element::one(&field));
        Some(Self { size, p: integer(p), b: Element::new(&integer(b), &field), zero, one })
    }

    /// The length of an uncompressed point.
    pub fn point_bytes(&self) -> usize {
        1 + 2 * self.size
    }

    /// A big-endian `key` times an uncompressed `point`. It is (0, 0) for the point at infinity, and if `point` is
    /// not on the curve.
    pub fn multiple(&self, key: &[u8], point: &[u8]) -> Vec<u8> {
        let [x, y] = self.decode(point);
        if y.square() != self.y_squared(x) {
            return self.encode([self.zero; 2]);
        }
        let infinity = [self.zero, self.one, self.zero];
        let next = |multiple: &Point| Some(self.add(multiple, &[x, y, self.one]));
        let table: Vec<Point> = std::iter::successors(Some(infinity), next).take(1 << DIGIT_BITS).collect();
        let digits = key.iter().flat_map(|byte| [byte >> DIGIT_BITS, byte % (1 << DIGIT_BITS)]);
        let [x, y, z] = digits.fold(infinity, |total, digit| {
            let shifted = (0..DIGIT_BITS).fold(total, |total, _| self.add(&total, &total));
            self.add(&shifted, &table[usize::from(digit)])
        });
        let inverse = z.pow_vartime(&self.p.wrapping_sub(&U256::from_u8(2)));
        self.encode([x * inverse, y * inverse])
    }

    /// For each uncompressed row, the point with the curve's first x from the row's x on, whose y has the lowest
    /// bit of the row's y.
    pub fn next_points<'a>(&self, rows: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
        let upwards = |from: Element| std::iter::successors(Some(from), |x| Some(x + self.one));
        let non_square = upwards(self.one).find(|&x| !self.is_square(x)).expect("the numbers do not end");
        let unit = non_square.pow_vartime(&self.p.shr_vartime(self.twos()));
        let next_point = |row: &[u8]| {
            let x = upwards(self.decode(row)[0]).find(|&x| self.is_square(self.y_squared(x)));
            let x = x.expect("the numbers do not end");
            let y = self.square_root(self.y_squared(x), unit);
            let is_wanted = y.retrieve().bit_vartime(0) == (row[row.len() - 1] & 1 == 1);
            self.encode([x, if is_wanted { y } else { -y }])
        };
        rows.flat_map(next_point).collect()
    }

    fn decode(&self, point: &[u8]) -> [Element; 2] {
        [1, 1 + self.size].map(|start| Element::new(&integer(&point[start..][..self.size]), self.b.params()))
    }

    fn encode(&self, coordinates: [Element; 2]) -> Vec<u8> {
        let mut bytes = vec![UNCOMPRESSED];
        for coordinate in coordinates {
            bytes.extend(&coordinate.retrieve().to_be_bytes()[U256::BYTES - self.size..]);
        }
        bytes
    }

    fn y_squared(&self, x: Element) -> Element {
        x.square() * x - triple(x) + self.b
    }

    /// The sum of any two points, equal or not: algorithm 4 of Renes, Costello and Batina, "Complete addition
    /// formulas for prime order elliptic curves".
    fn add(&self, &[x1, y1, z1]: &Point, &[x2, y2, z2]: &Point) -> Point {
        let (xx, yy, zz) = (x1 * x2, y1 * y2, z1 * z2);
        let xy = (x1 + y1) * (x2 + y2) - xx - yy;
        let yz = (y1 + z1) * (y2 + z2) - yy - zz;
        let xz = (x1 + z1) * (x2 + z2) - xx - zz;
        let u = triple(xz - self.b * zz);
        let v = triple(self.b * xz - triple(zz) - xx);
        let w = triple(xx - zz);
        let (sum, difference) = (yy + u, yy - u);
        [sum * xy - yz * v, sum * difference + w * v, difference * yz + xy * w]
    }

    fn is_square(&self, x: Element) -> bool {
        x.pow_vartime(&self.p.shr_vartime(1)) != -self.one
    }

    /// How often 2 divides p − 1.
    fn twos(&self) -> u32 {
        self.p.wrapping_sub(&U256::ONE).trailing_zeros_vartime()
    }

    /// A root of a square, by the method of Tonelli and Shanks. `unit` has the order 2 ^ [`Self::twos`].
    fn square_root(&self, square: Element, mut unit: Element) -> Element {
        let mut twos = self.twos();
        let half = square.pow_vartime(&self.p.shr_vartime(twos + 1));
        let (mut root, mut excess) = (half * square, half.square() * square);
        let squarings = |from: Element| std::iter::successors(Some(from), |x| Some(x.square()));
        // The root's square is `square` times the excess, whose order is a power of two that each round lowers.
        while let Some(order @ 1..) = squarings(excess).take(twos as usize).position(|x| x == self.one) {
            let factor = squarings(unit).nth(twos as usize - order - 1).expect("the squarings do not end");
            (twos, unit) = (order as u32, factor.square());
            (root, excess) = (root * factor, excess * unit);
        }
        root
    }
}
