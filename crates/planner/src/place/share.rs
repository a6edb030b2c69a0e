//! Shares ranks among domains by their size.

/// One of the domains that ranks are shared among.
#[derive(Clone, Copy, Debug)]
pub struct Bin {
    pub size: usize,
    pub least: usize,
    pub most: usize,
}

/// Gives each rank in turn to the bin that leaves its ranks the most room (D'Hondt's method).
/// Equal bins then differ by at most one, the fuller ones first. Ranks that fit nowhere are left out.
pub fn share(ranks: usize, bins: &[Bin]) -> Vec<usize> {
    let mut shares: Vec<usize> = bins.iter().map(|bin| bin.least).collect();
    for _ in shares.iter().sum()..ranks {
        let open = (0..bins.len()).filter(|&bin| shares[bin] < bins[bin].most);
        let roomiest = open.min_by(|&a, &b| {
            let crowding = ((shares[a] + 1) * bins[b].size).cmp(&((shares[b] + 1) * bins[a].size));
            crowding.then(shares[a].cmp(&shares[b]))
        });
        let Some(bin) = roomiest else { break };
        shares[bin] += 1;
    }
    shares
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shared(ranks: usize, sizes: &[usize]) -> Vec<usize> {
        share(
            ranks,
            &sizes.iter().map(|&size| Bin { size, least: 0, most: size }).collect::<Vec<_>>(),
        )
    }

    #[test]
    fn equal_bins_differ_by_one_and_unequal_ones_follow_their_size() {
        assert_eq!(shared(8, &[8, 8, 8]), [3, 3, 2]);
        assert_eq!(shared(6, &[4, 8]), [2, 4]);
        assert_eq!(shared(2, &[4, 8]), [1, 1]);
    }
}
