//! Picks the vector instructions at run time, so that one build runs anywhere.

use std::sync::LazyLock;

use crate::Word;
use crate::portable::Portable;
#[cfg(target_arch = "x86_64")]
use crate::x86;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Baseline,
    Avx2,
    Avx512,
    /// AVX-512 with its bit count and dot product, as from Ice Lake and Zen 4 on.
    Vnni,
}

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
        static LEVEL: LazyLock<Level> = LazyLock::new(Level::detect);
        *LEVEL
    }

    fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! has {
                ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
            }
            let steps = [
                has!("avx2" "bmi1" "bmi2" "popcnt"),
                has!("avx512f" "avx512bw" "avx512dq" "avx512vl"),
                has!("avx512vpopcntdq" "avx512vnni"),
            ];
            Self::ALL[steps.iter().take_while(|&&has| has).count()]
        }
        #[cfg(not(target_arch = "x86_64"))]
        Self::Baseline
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

    /// Calls `work` with this level's vector word.
    pub fn with_word<T: WithWord>(self, work: T) -> T::Output {
        match self.min(Self::detected()) {
            #[cfg(target_arch = "x86_64")]
            Self::Vnni => work.call::<x86::Vnni>(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => work.call::<x86::Avx512>(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => work.call::<x86::Avx2>(),
            _ => work.call::<Portable>(),
        }
    }
}
