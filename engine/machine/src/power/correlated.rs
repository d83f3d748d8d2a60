//! Turns white noise into noise in which each sample is `correlation` times the last, plus something new.
//!
//! That recursion is unrolled until it reaches [`LAG`] samples back, so that as many are made side by side. Each
//! sample still takes the same operations in the same order, so every processor gets the same.

/// The most samples that are taken at a go.
pub(super) const MOST: usize = 256;
/// The standard deviation that the white noise must have.
pub(super) const WHITE: f32 = 4096.0;
const LAG: usize = 16;

pub(super) struct Correlated {
    /// The correlation to the powers 1, 2, 3, 4, 8, 12 and 16.
    powers: [f32; 7],
    scale: f32,
    /// The last values of each of the rows of [`Stages`].
    history: [[f32; LAG]; 3],
}

/// Space to work in: the white noise, its sums over four samples, and the result. Each starts with its history.
#[repr(align(64))]
pub(super) struct Stages([[f32; LAG + MOST]; 3]);

impl Default for Stages {
    fn default() -> Self {
        Self([[0.0; LAG + MOST]; 3])
    }
}

impl Correlated {
    /// Noise of deviation `sigma`. One white sample stands for all of its past, so that it starts at full strength.
    pub fn new(sigma: f32, correlation: f32, white: i16) -> Self {
        let fresh = (1.0 - correlation * correlation).sqrt();
        let mut past = [0.0; LAG];
        past[LAG - 1] = f32::from(white) / fresh;
        let powers =
            [1, 2, 3, 4, 8, 12, 16].map(|power| (0..power).fold(1.0, |product, _| product * correlation));
        // A power that is too small to matter would make slow, subnormal numbers.
        let powers = powers.map(|power: f32| if power < f32::EPSILON { 0.0 } else { power });
        Self { powers, scale: sigma * fresh / WHITE, history: [past; 3] }
    }

    /// Adds the noise to a multiple of [`LAG`] samples, saturating as an ADC would.
    #[inline(always)]
    pub fn add(&mut self, white: &[i16], samples: &mut [i16], stages: &mut Stages) {
        let (count, [p1, p2, p3, p4, p8, p12, p16]) = (samples.len().min(MOST), self.powers);
        for (row, history) in stages.0.iter_mut().zip(&self.history) {
            row[..LAG].copy_from_slice(history);
        }
        let [fresh, fours, noise] = &mut stages.0;
        for (place, &value) in fresh[LAG..].iter_mut().zip(white) {
            *place = value.into();
        }
        for i in LAG..LAG + count {
            fours[i] = (fresh[i] + p1 * fresh[i - 1]) + (p2 * fresh[i - 2] + p3 * fresh[i - 3]);
        }
        for i in LAG..LAG + count {
            let near = (fours[i] + p4 * fours[i - 4]) + (p8 * fours[i - 8] + p12 * fours[i - 12]);
            noise[i] = near + p16 * noise[i - LAG];
        }
        for (sample, &value) in samples.iter_mut().zip(&noise[LAG..]) {
            *sample = saturated(f32::from(*sample) + value * self.scale);
        }
        for (row, history) in stages.0.iter().zip(&mut self.history) {
            history.copy_from_slice(&row[count..][..LAG]);
        }
    }
}

/// The nearest `i16`, in a form that compilers turn into a few vector instructions.
#[inline(always)]
fn saturated(value: f32) -> i16 {
    // In a sum with this number, the last bit of an `f32` is worth 1.
    const ROUNDER: f32 = (3 << 22) as f32;
    (value.clamp(i16::MIN.into(), i16::MAX.into()) + ROUNDER).to_bits() as i16
}
