//! Confidence intervals from ranks alone. They assume no shape of the noise, so a slow run
//! cannot stretch them far.

use itertools::Itertools;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Interval {
    pub estimate: f64,
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub(crate) const ONE: Self = Self { estimate: 1.0, low: 1.0, high: 1.0 };

    /// The median, and its 95% interval. Fewer than six values have none, and give their range.
    pub(crate) fn of_median(values: &[f64]) -> Option<Self> {
        let half = |chances: Vec<f64>, _| {
            let sums = [0.0].iter().chain(&chances).chain(&[0.0]).tuple_windows();
            sums.map(|(below, above)| (below + above) / 2.0).collect()
        };
        let binomial = (0..values.len()).fold(vec![1.0], half);
        Self::trimmed(values.to_vec(), outliers(&binomial, 0.05).unwrap_or(0))
    }

    /// How many times larger `numerators` are than `denominators`, by Hodges and Lehmann. It misses
    /// the truth with a chance of at most `risk`, and is nothing if there are too few values for that.
    pub(crate) fn of_ratio(numerators: &[f64], denominators: &[f64], risk: f64) -> Option<Self> {
        let ratios = numerators.iter().cartesian_product(denominators).map(|(a, b)| a / b);
        let chances = mann_whitney(numerators.len(), denominators.len());
        Self::trimmed(ratios.collect(), outliers(&chances, risk)?)
    }

    fn trimmed(mut values: Vec<f64>, at_each_end: usize) -> Option<Self> {
        values.sort_by(f64::total_cmp);
        let last = values.len().checked_sub(1)?;
        let estimate = values[last / 2].midpoint(values[last.div_ceil(2)]);
        Some(Self { estimate, low: values[at_each_end], high: values[last - at_each_end] })
    }
}

/// The most values that may be left out at each end. `chances` has, for each count, the chance
/// that so many lie below the truth.
fn outliers(chances: &[f64], risk: f64) -> Option<usize> {
    let tails = chances.iter().scan(0.0, |sum, chance| {
        *sum += 2.0 * chance;
        Some(*sum)
    });
    tails.take_while(|&tail| tail <= risk).count().checked_sub(1)
}

/// For two samples of one distribution, the chance of each number of pairs in which the first wins.
fn mann_whitney(first: usize, second: usize) -> Vec<f64> {
    // The orders are counted by the product of (1 - q^(second + i)) / (1 - q^i).
    let mut orders = vec![0.0; first * second + 1];
    orders[0] = 1.0;
    for i in 1..=first {
        (second + i..orders.len()).rev().for_each(|u| orders[u] -= orders[u - second - i]);
        (i..orders.len()).for_each(|u| orders[u] += orders[u - i]);
    }
    let total: f64 = orders.iter().sum();
    orders.into_iter().map(|count| count / total).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_critical_values_are_those_of_the_published_tables() {
        let critical = |first, second, risk| outliers(&mann_whitney(first, second), risk);
        let at_5_percent = [3, 4, 6, 8, 10, 11].map(|size| critical(size, size, 0.05));
        assert_eq!(at_5_percent, [None, Some(0), Some(5), Some(13), Some(23), Some(30)]);
        assert_eq!([critical(6, 6, 0.01), critical(5, 9, 0.05)], [Some(2), Some(7)]);
    }

    #[test]
    fn a_median_leaves_out_the_extremes_from_nine_values_on() {
        let bounds = |count| {
            let interval = Interval::of_median(&(1..=count).map(f64::from).collect_vec());
            interval.map(|it| [it.low, it.estimate, it.high])
        };
        let expected = [None, Some([1.0, 1.5, 2.0]), Some([1.0, 4.5, 8.0]), Some([2.0, 5.0, 8.0])];
        assert_eq!([0, 2, 8, 9].map(bounds), expected);
    }
}
