//! The randomness of one trace, which depends on its seed alone.

use lanes::Level;
use lanes::gaussian::{self, BLOCK};

use super::channel::Probe;
use super::correlated::{self, Correlated, Stages};

/// Blocks that are made at a go.
const CHUNK: usize = correlated::MOST / BLOCK;

pub(crate) struct Noise {
    /// One xoshiro128++ generator (Blackman and Vigna) for each sample of a block.
    state: [[u32; BLOCK]; 4],
    /// A SplitMix64 generator, for jitter.
    spare: u64,
    sigma: f32,
    correlated: Option<Correlated>,
}

fn split_mix(state: &mut u64) -> u64 {
    *state = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let z = (*state ^ (*state >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ (z >> 31)
}

impl Noise {
    pub fn new(seed: &[u8], probe: &Probe) -> Self {
        let mut spare = seed.iter().fold(0, |state, &byte| split_mix(&mut (state ^ u64::from(byte))));
        let state = std::array::from_fn(|_| std::array::from_fn(|_| split_mix(&mut spare) as u32));
        let mut noise = Self { state, spare, sigma: probe.sigma, correlated: None };
        if probe.correlation != 0.0 && probe.sigma != 0.0 {
            let (mut random, mut white) = ([[0; 4 * BLOCK]], [[0; BLOCK]]);
            noise.fill(&mut random);
            gaussian::add(Level::detected(), &random, &mut white, correlated::WHITE);
            noise.correlated = Some(Correlated::new(probe.sigma, probe.correlation, white[0][0]));
        }
        noise
    }

    /// From 0 up to 1.
    pub fn uniform(&mut self) -> f64 {
        (split_mix(&mut self.spare) >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Adds noise to whole blocks of samples.
    #[inline(always)]
    pub fn add(&mut self, level: Level, samples: &mut [i16], scratch: &mut Scratch) {
        for chunk in samples.as_chunks_mut::<BLOCK>().0.chunks_mut(CHUNK) {
            self.fill(&mut scratch.random[..chunk.len()]);
            let Some(correlated) = &mut self.correlated else {
                gaussian::add(level, &scratch.random, chunk, self.sigma);
                continue;
            };
            scratch.white = [[0; BLOCK]; CHUNK];
            gaussian::add(level, &scratch.random, &mut scratch.white[..chunk.len()], correlated::WHITE);
            correlated.add(scratch.white.as_flattened(), chunk.as_flattened_mut(), &mut scratch.stages);
        }
    }

    #[inline(always)]
    fn fill(&mut self, blocks: &mut [[u8; 4 * BLOCK]]) {
        let [mut a, mut b, mut c, mut d] = self.state;
        for block in blocks {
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

/// Space to work in.
#[repr(C, align(64))]
pub(crate) struct Scratch {
    random: [[u8; 4 * BLOCK]; CHUNK],
    white: [[i16; BLOCK]; CHUNK],
    stages: Stages,
}

impl Default for Scratch {
    fn default() -> Self {
        Self { random: [[0; 4 * BLOCK]; CHUNK], white: [[0; BLOCK]; CHUNK], stages: Stages::default() }
    }
}
