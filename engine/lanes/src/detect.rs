//! Asks the processor for its vector instructions. The build script uses this too.

/// An index into `Level::ALL`.
pub fn widest_level() -> usize {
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
        steps.iter().take_while(|&&has| has).count()
    }
    #[cfg(not(target_arch = "x86_64"))]
    0
}
