//! The sizes of the groups, against the ranks and the width of the model.

use rankplan_model::job::{Trainer, WorkKey, WorkOptions};

use super::fault::{Factor, Fault};

pub fn faults(work: &WorkOptions, ranks: u64) -> Vec<Fault> {
    let (tp, pp) = (Factor::new(WorkKey::Tp, work.tp), Factor::new(WorkKey::Pp, work.pp));
    let (cp, ep) = (Factor::new(WorkKey::Cp, work.cp), Factor::new(WorkKey::Ep, work.ep));
    let trainer = Factor::new(WorkKey::RanksPerTrainer, work.ranks_per_trainer);
    // Several ranks may share one key-value head.
    let unshared = |size: u64| work.query_groups.filter(|&groups| !size.is_multiple_of(groups));
    let mut faults = vec![
        Fault::of_ranks(ranks, &[trainer.named("ranks per trainer")]),
        Fault::of_ranks(work.ranks_per_trainer.unwrap_or(ranks), &[tp, pp, cp]),
        of_expert_groups(work, ranks, ep, pp),
        Fault::of_division(work.heads, "heads", &[tp]),
        Fault::of_division(unshared(tp.size), "query groups", &[tp]),
        Fault::of_division(work.experts, "experts", &[ep]),
    ];
    if work.trainer() == Some(Trainer::DeepSpeed) {
        // Each rank takes a part of the sequence, and trades it for some of the heads.
        let parts = cp.named("sequence-parallel size");
        faults.extend([
            Fault::of_division(work.heads, "heads", &[parts]),
            Fault::of_division(unshared(cp.size), "query groups", &[parts]),
            Fault::of_division(work.sequence_length, "tokens", &[parts]),
        ]);
    } else if cp.size > 1 {
        let halves = Factor { name: "halves", size: 2, ..cp };
        faults.push(Fault::of_division(work.sequence_length, "tokens", &[halves, cp]));
    }
    faults.into_iter().flatten().collect()
}

fn of_expert_groups(work: &WorkOptions, ranks: u64, ep: Factor, pp: Factor) -> Option<Fault> {
    let (etp, tp) =
        (Factor::new(WorkKey::Etp, Some(work.expert_tensor_size())), work.tp.unwrap_or(1));
    // Otherwise they fit wherever the tensor groups do.
    if tp.is_multiple_of(etp.size * ep.size) && !ranks.is_multiple_of(tp * pp.size) {
        return None;
    }
    let mut fault = Fault::of_ranks(ranks, &[etp, ep, pp])?;
    if work.etp.is_none() && etp.size > 1 {
        fault.detail = Some("the expert tensor size, etp, defaults to tp");
    }
    Some(fault)
}
