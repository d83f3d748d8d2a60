//! Machine words that hold one value for each of several runs.
//!
//! A core is written once against [`Word`]. With a vector word it runs many traces in lock-step, with
//! [`One`] it is the plain scalar machine, and with [`Tainted`] it follows secrets.

mod detect;
pub mod gaussian;
mod level;
mod one;
mod portable;
mod tainted;
mod transpose;
mod word;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use level::{Level, WithWord};
pub use one::One;
pub use portable::LANES as PORTABLE_LANES;
pub use tainted::Tainted;
pub use transpose::transpose;
pub use word::{BitWeight, Word};

/// Starts to bring `values` into the cache.
#[inline]
pub fn prefetch(values: &[i16]) {
    for _line in values.chunks(32) {
        // SAFETY: a prefetch has no effect on memory.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(_line.as_ptr().cast());
        }
    }
}
