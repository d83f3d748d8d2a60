//! Welch's t from exact sums.
//!
//! Whatever would cancel is subtracted in integers first, so a DC offset costs no precision.

/// Stands for an infinite t, which JSON cannot hold: two groups that are constant and differ.
pub const CERTAIN: f64 = 1e15;

/// The same value as `as f64`, which for 128 bits is a slow library call.
#[inline]
pub fn float(value: i128) -> f64 {
    #[cold]
    #[inline(never)]
    fn wide(value: i128) -> f64 {
        value as f64
    }
    i64::try_from(value).map_or_else(|_| wide(value), |narrow| narrow as f64)
}

#[inline]
fn ratio(difference: f64, variance: f64) -> f64 {
    if difference == 0.0 { 0.0 } else { (difference / variance.sqrt()).clamp(-CERTAIN, CERTAIN) }
}

/// n² times the variance, exactly.
#[inline]
pub fn spread(n: u32, first: i128, second: i128) -> i128 {
    i128::from(n) * second - first * first
}

/// Compares the means.
#[inline]
pub fn first_order(counts: [u32; 2], sums: [[i128; 2]; 2]) -> f64 {
    let [n0, n1] = counts.map(f64::from);
    let difference = float(sums[0][0] * i128::from(counts[1]) - sums[1][0] * i128::from(counts[0]));
    let [spread0, spread1] = [0, 1].map(|g| float(spread(counts[g], sums[g][0], sums[g][1])));
    // Both terms are scaled by n0·n1, which leaves one division for each sample.
    ratio(difference, spread0 * (n1 * n1 / (n0 - 1.0)) + spread1 * (n0 * n0 / (n1 - 1.0)))
}

/// Compares the means of (x - its group's mean)².
#[inline]
pub fn second_order(counts: [u32; 2], sums: [[i128; 4]; 2]) -> f64 {
    let (mean0, error0) = centred_squares(counts[0], &sums[0]);
    let (mean1, error1) = centred_squares(counts[1], &sums[1]);
    let difference = mean0 - mean1;
    if difference.abs() <= 4.0 * f64::EPSILON * mean0 { 0.0 } else { ratio(difference, error0 + error1) }
}

/// The mean of the centred squares, and the variance of that mean.
#[inline(always)]
fn centred_squares(count: u32, &[s1, s2, s3, s4]: &[i128; 4]) -> (f64, f64) {
    let (n, whole) = (f64::from(count), i128::from(count));
    // The sums about c, an integer next to the mean.
    let c = i128::from((float(s1) / n + 32768.5) as i32 - 32768);
    let t1 = s1 - c * whole;
    let t2 = s2 - c * (s1 + t1);
    let t3 = s3 - c * (3 * s2 - c * (2 * s1 + t1));
    let t4 = s4 - c * (4 * s3 - c * (6 * s2 - c * (3 * s1 + t1)));
    let [m1, m2, m3, m4] = [t1, t2, t3, t4].map(|sum| float(sum) / n);
    let second = float(spread(count, t1, t2)) / (n * n);
    let fourth = m4 - m1 * (4.0 * m3 - m1 * (6.0 * m2 - 3.0 * m1 * m1));
    (second, (fourth - second * second).max(0.0) / (n - 1.0))
}
