//! Picks the vector instructions at run time, so that one build runs anywhere.

use std::sync::LazyLock;

use crate::detect::widest_level;
use crate::portable::Portable;
#[cfg(target_arch = "x86_64")]
use crate::x86;
use crate::{One, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Baseline,
    Avx2,
    Avx512,
    /// AVX-512 with its bit count and dot product, as from Ice Lake and Zen 4 on.
    Vnni,
}

/// The one level that has a word, if the build script has left the others out.
const ONLY: Option<Level> = match option_env!("LANES_ONLY_LEVEL") {
    Some(digit) => Some(Level::ALL[(digit.as_bytes()[0] - b'0') as usize]),
    None => None,
};

/// Work that is generic over the word.
pub trait WithWord {
    type Output;
    fn call<W: Word>(self) -> Self::Output;
}

impl Level {
    pub const ALL: [Self; 4] = [Self::Baseline, Self::Avx2, Self::Avx512, Self::Vnni];

    /// The widest that this processor has.
    #[inline]
    pub fn detected() -> Self {
        static LEVEL: LazyLock<Level> = LazyLock::new(|| Level::ALL[widest_level()]);
        *LEVEL
    }

    /// The widest that this processor has and `LADDERLAB_SIMD` allows.
    pub fn best() -> Self {
        let wanted = std::env::var("LADDERLAB_SIMD").unwrap_or_default();
        let allowed = Self::ALL.into_iter().find(|level| level.name().eq_ignore_ascii_case(wanted.trim()));
        allowed.unwrap_or(Self::Vnni).min(Self::detected())
    }

    pub fn name(self) -> &'static str {
        ["baseline", "avx2", "avx512", "avx512-vnni"][self as usize]
    }

    /// Calls `work`, an `#[inline(always)]` closure of plain loops, compiled for this level.
    #[inline]
    pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
        match self.min(Self::detected()) {
            // SAFETY: the processor has the instructions.
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 | Self::Vnni => unsafe { x86::with_avx512(work) },
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => unsafe { x86::with_avx2(work) },
            _ => work(),
        }
    }

    /// The level whose word does this level's work. None if the build has no word that is narrow enough.
    pub fn of_word(self) -> Option<Self> {
        self.min(Self::detected()).among(ONLY)
    }

    fn among(self, only: Option<Self>) -> Option<Self> {
        only.map_or(Some(self), |only| (only <= self).then_some(only))
    }

    const fn is_built(self) -> bool {
        match ONLY {
            Some(only) => only as u8 == self as u8,
            None => true,
        }
    }

    /// Calls `work` with this level's vector word, or else with the scalar one.
    pub fn with_word<T: WithWord>(self, work: T) -> T::Output {
        // The constant guards keep the compiler from generating code for the words that are left out.
        match self.of_word() {
            #[cfg(target_arch = "x86_64")]
            Some(Self::Vnni) if const { Self::Vnni.is_built() } => work.call::<x86::Vnni>(),
            #[cfg(target_arch = "x86_64")]
            Some(Self::Avx512) if const { Self::Avx512.is_built() } => work.call::<x86::Avx512>(),
            #[cfg(target_arch = "x86_64")]
            Some(Self::Avx2) if const { Self::Avx2.is_built() } => work.call::<x86::Avx2>(),
            Some(Self::Baseline) if const { Self::Baseline.is_built() } => work.call::<Portable>(),
            _ => work.call::<One>(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Level::{Avx2, Avx512, Baseline};

    #[test]
    fn a_native_build_never_uses_instructions_that_the_processor_lacks() {
        assert_eq!(
            [Baseline, Avx2, Avx512].map(|level| level.among(Some(Avx2))),
            [None, Some(Avx2), Some(Avx2)]
        );
        assert_eq!(Avx512.among(None), Some(Avx512));
    }
}
