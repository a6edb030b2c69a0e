//! An allreduce between the only two ranks of a node, which each sum all of it.

use super::intranode::{Intranode, LINE};
use super::stream::Fan;
use crate::claim::Routes;
use crate::error::Result;
use crate::kernel::{Fold, Store};
use crate::span::{Span, SpanMut, windows};

/// The bytes that are summed before as many are staged. Past the caches they are so few that the
/// processor fetches the next input while it still writes this result.
fn step(store: Store) -> usize {
    if store == Store::Cached { 8 << 10 } else { 1 << 10 }
}

impl Intranode {
    /// Each window of the input is staged in the same pass that sums the one before it.
    pub fn allreduce_pair(
        &self,
        fold: Fold,
        input: Span,
        output: SpanMut,
        store: Store,
    ) -> Result<()> {
        let (other, size) = (1 - self.local(), self.window(Fan::Each));
        let sum = |own: Span, cell: SpanMut, result: SpanMut, store: Store| {
            let theirs = *cell.clip(0..own.len());
            fold.apply(if other == 1 { [own, theirs] } else { [theirs, own] }, [result], store);
        };
        let first = input.clip(0..size);
        self.cell_for(other).clip(0..first.len()).copy_from(first, Store::Cached);
        for window in windows(input.len(), size) {
            // The other rank may first propose its shared buffers.
            while !self.meet(self.claim.get().by(Routes::STAGED)).verdict()?.allow(Routes::STAGED) {
            }
            self.mail.swap();
            let (cell, next) = (self.cell_for(other), input.clip(window.end..window.end + size));
            let (own, result) = (input.clip(window.clone()), output.clip(window));
            if next.is_empty() {
                sum(own, cell, result, store);
                break;
            }
            // Steps end with the result's lines, since a part of one cannot be streamed.
            let lag = result.address().addr() % LINE;
            for step in windows(lag + size, step(store)) {
                let step = step.start.saturating_sub(lag)..step.end - lag;
                let cell = cell.clip(step.clone());
                sum(own.clip(step.clone()), cell, result.clip(step.clone()), store.unfenced());
                cell.copy_piece_from(next.clip(step));
            }
            store.fence();
        }
        Ok(())
    }
}
