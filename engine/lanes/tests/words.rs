//! Every kind of word against plain integers, and the taint rules against trying the secrets out.

use lanes::{BitWeight, Level, One, Tainted, WithWord, Word, transpose};

struct Random(u64);

impl Random {
    /// Random words, with the edges of the range far more often than chance gives them.
    fn word(&mut self) -> u32 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let edges = [0, 1, u32::MAX, 1 << 31, u32::MAX >> 1, 0xFF];
        edges.get((self.0 >> 28) as usize % 16).copied().unwrap_or((self.0 >> 32) as u32)
    }
}

fn operations<W: Word>(a: W, b: W, n: u32) -> [W; 17] {
    let (low, high) = a.mul_wide(b);
    let logic = [a & b, a | b, a ^ b, !a, a.lt(b), a.is_zero(), a.bit(n).select(a, b)];
    let arithmetic = [a + b, a - b, a * b, low, high];
    let shifts = [a << n, a >> n, a.sar(n), a.rotate_right(n), a.sign_extend(n + 1)];
    let mut all = logic.into_iter().chain(arithmetic).chain(shifts);
    std::array::from_fn(|_| all.next().unwrap())
}

fn expected(a: u32, b: u32, n: u32) -> Vec<u32> {
    let product = u64::from(a) * u64::from(b);
    let logic =
        [a & b, a | b, a ^ b, !a, (a < b).into(), (a == 0).into(), if a >> n & 1 == 1 { a } else { b }];
    let arithmetic =
        [a.wrapping_add(b), a.wrapping_sub(b), product as u32, product as u32, (product >> 32) as u32];
    let extended = ((a << (31 - n)) as i32 >> (31 - n)) as u32;
    [&logic[..], &arithmetic, &[a << n, a >> n, (a as i32 >> n) as u32, a.rotate_right(n), extended]].concat()
}

struct AgainstIntegers;

impl WithWord for AgainstIntegers {
    type Output = ();

    fn call<W: Word>(self) {
        let mut random = Random(1);
        for round in 0..640 {
            let (a, b, n) = (W::from_fn(|_| random.word()), W::from_fn(|_| random.word()), round % 32);
            let results = operations(a, b, n);
            let mut sums = vec![0; W::LANES];
            W::splat(0)
                .weigh(a, &BitWeight::new(n as u8))
                .weigh(b, &BitWeight::new(31 - n as u8))
                .total(-7, &mut sums);
            for (lane, &sum) in sums.iter().enumerate() {
                assert_eq!(results.map(|word| word.lane(lane))[..], expected(a.lane(lane), b.lane(lane), n));
                assert_eq!(
                    sum,
                    (a.lane(lane).count_ones() * n + b.lane(lane).count_ones() * (31 - n)) as i16 - 7
                );
            }
            let (mut counts, mut dots) = (vec![0; W::LANES], vec![0; W::LANES]);
            let factors = [random.word() as i16, random.word() as i16];
            W::splat(0).dot(a.count_in_halves(), [-3, -3]).narrow(&mut counts);
            b.dot(a, factors).sar(n).narrow(&mut dots);
            for lane in 0..W::LANES {
                let (a, b) = (a.lane(lane), b.lane(lane));
                let product = |half: u32, factor| i64::from(half as i16) * i64::from(factor);
                let dot = (i64::from(b) + product(a, factors[0]) + product(a >> 16, factors[1])) as i32;
                assert_eq!(counts[lane], -3 * a.count_ones() as i16);
                assert_eq!(i32::from(dots[lane]), (dot >> n).clamp(-32768, 32767));
            }
            let odd_one = round as usize % W::LANES;
            assert!(W::splat(a.first()).is_uniform());
            assert_eq!(W::from_fn(|lane| u32::from(lane == odd_one) << n).is_uniform(), W::LANES == 1);
        }
    }
}

#[test]
fn every_word_computes_what_integers_do() {
    AgainstIntegers.call::<One>();
    AgainstIntegers.call::<Tainted>();
    for level in Level::ALL {
        level.with_word(AgainstIntegers);
    }
}

#[test]
fn a_public_bit_never_changes_with_a_secret() {
    let mut random = Random(2);
    for round in 0..20_000 {
        let values = [random.word(), random.word()];
        let secrets = [random.word() & random.word(), random.word() & random.word()];
        let [a, b] = [0, 1].map(|i| Tainted::splat(values[i]).with_secret_bits(secrets[i]));
        let results = operations(a, b, round % 32);
        for _ in 0..8 {
            let [a, b] = [0, 1].map(|i| values[i] ^ (random.word() & secrets[i]));
            for (i, (result, other)) in results.iter().zip(expected(a, b, round % 32)).enumerate() {
                assert_eq!((result.first() ^ other) & !result.secret_bits(), 0, "operation {i}");
            }
        }
    }
}

#[test]
fn masking_a_secret_away_makes_it_public() {
    let (secret, zero) = (Tainted::splat(0x5A).with_secret_bits(0xFF), Tainted::splat(0));
    for public in
        [secret & zero, secret >> 8, secret | 0xFF, secret * zero, (secret + 1) >> 9, (secret | 1).is_zero()]
    {
        assert_eq!(public.secret_bits(), 0);
    }
}

#[test]
fn tiles_of_any_shape_are_transposed() {
    for (lanes, cycles) in [(1, 5), (8, 0), (8, 8), (16, 27), (32, 250)] {
        let tile: Vec<i16> = (0..lanes * cycles).map(|i| i as i16).collect();
        for level in Level::ALL {
            let mut rows = vec![-1; lanes * 300];
            transpose(level, &tile, &mut rows.chunks_mut(300).collect::<Vec<_>>());
            for (i, &value) in rows.iter().enumerate() {
                let (lane, cycle) = (i / 300, i % 300);
                assert_eq!(value, if cycle < cycles { tile[cycle * lanes + lane] } else { -1 });
            }
        }
    }
}
