//! Gaussian noise that depends on a trace's seed alone, bit for bit on every processor.
//!
//! Sixteen xoshiro128++ generators (Blackman and Vigna) give 16 random bits a sample, and an approximation of
//! the normal quantile turns those into noise. It is within 0.005 standard deviations, and ends at 4.3.

/// Samples that one turn of the generators serves.
pub(crate) const BLOCK: usize = 32;
const STREAMS: usize = BLOCK / 2;
const CHUNK: usize = 8 * BLOCK;

/// The quantile at (1 + x) / 2, over x, as a polynomial in `rough_log(1 - x²)`. A minimax fit of variance 1.
const QUANTILE: [f32; 5] = [1.657607e+00, -2.456154e-01, -9.061256e-05, 5.216302e-04, 2.067809e-05];

pub(crate) struct Noise {
    state: [[u32; STREAMS]; 4],
    /// A SplitMix64 generator, for jitter.
    spare: u64,
}

fn split_mix(state: &mut u64) -> u64 {
    *state = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let z = (*state ^ (*state >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ (z >> 31)
}

/// About 1.69 + log2(y), from the bits of `y`.
#[inline(always)]
fn rough_log(y: f32) -> f32 {
    let mantissa = f32::from_bits(y.to_bits() & 0x007F_FFFF | 0x3F80_0000);
    ((y.to_bits() >> 23) as i32 - 127) as f32 + (2.0398 - 0.3466 * mantissa) * mantissa
}

impl Noise {
    pub fn new(seed: &[u8]) -> Self {
        let mut spare = seed.iter().fold(0, |state, &byte| split_mix(&mut (state ^ u64::from(byte))));
        let state = std::array::from_fn(|_| std::array::from_fn(|_| split_mix(&mut spare) as u32));
        Self { state, spare }
    }

    /// From 0 up to 1.
    pub fn uniform(&mut self) -> f64 {
        (split_mix(&mut self.spare) >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Adds noise to whole blocks, saturating as an ADC would. `sigma` is below 2^19.
    #[inline(always)]
    pub fn add(&mut self, samples: &mut [i16], sigma: f32) {
        // Adding this leaves the rounded integer in the low bits.
        const ROUND: f32 = (3 << 22) as f32;
        let [c0, c1, c2, c3, c4] = QUANTILE.map(|c| c * sigma);
        let mut random = [0; 2 * CHUNK];
        for chunk in samples.chunks_mut(CHUNK) {
            self.fill(&mut random[..2 * chunk.len()]);
            for (sample, bits) in chunk.iter_mut().zip(random.as_chunks::<2>().0) {
                let x = (f32::from(i16::from_le_bytes(*bits)) + 0.5) * (1.0 / 32768.0);
                let w = rough_log(1.0 - x * x);
                let noise = x * (c0 + w * (c1 + w * (c2 + w * (c3 + w * c4))));
                let rounded = (noise + ROUND).to_bits().wrapping_sub(ROUND.to_bits()) as i32;
                *sample = sample.saturating_add(rounded.clamp(i16::MIN.into(), i16::MAX.into()) as i16);
            }
        }
    }

    #[inline(always)]
    fn fill(&mut self, bytes: &mut [u8]) {
        let [mut a, mut b, mut c, mut d] = self.state;
        for block in bytes.as_chunks_mut::<{ 4 * STREAMS }>().0 {
            for (i, word) in block.as_chunks_mut::<4>().0.iter_mut().enumerate() {
                *word = a[i].wrapping_add(d[i]).rotate_left(7).wrapping_add(a[i]).to_le_bytes();
                let (mixed_c, mixed_d) = (c[i] ^ a[i], d[i] ^ b[i]);
                c[i] = mixed_c ^ (b[i] << 9);
                d[i] = mixed_d.rotate_left(11);
                b[i] ^= mixed_c;
                a[i] ^= mixed_d;
            }
        }
        self.state = [a, b, c, d];
    }
}
