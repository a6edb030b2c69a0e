//! The rounds in which the ranks of a node meet, and the collectives that take only one or two.

use std::cell::Cell;
use std::rc::Rc;

use super::mail::Mail;
use super::pool::{Location, Pool};
use super::rounds::Rounds;
use super::segment::Segment;
use super::slots::{Slots, Summary};
use crate::claim::{Claim, Routes};
use crate::error::Result;
use crate::host::Process;
use crate::kernel::{Fold, Reduction, Store};
use crate::options::Domain;
use crate::span::{Span, SpanMut};
use crate::table;
use crate::transport::Transport;

pub const LINE: usize = 64;
/// The size of the widest element. No window ends inside one.
pub const WORD: usize = 8;

#[derive(Clone, Copy)]
pub struct Neighbour {
    pub rank: usize,
    pub domain: Domain,
    pub process: Process,
}

/// This rank's part in the collectives among the ranks of its node.
pub struct Intranode {
    pub pool: Pool,
    /// The most that a rank stages in one round.
    pub chunk: usize,
    pub(super) transport: Rc<dyn Transport>,
    pub(super) neighbours: Vec<Neighbour>,
    pub(super) slots: Slots,
    pub(super) rounds: Rounds,
    pub(super) mail: Mail,
    /// The bytes of each message that one round carries, if a rank has one for each other.
    pub(super) share: usize,
    pub(super) spins: u32,
    pub(super) notices: Cell<u32>,
    /// This rank's claim to the present call, which every round carries.
    pub(super) claim: Cell<Claim>,
    /// The ranks have wanted different routes in this call, so all now stage.
    pub(super) must_stage: Cell<bool>,
    /// What this rank adds to the tally of every round, and the sum of the last.
    pub tally: Cell<u64>,
    pub tallied: Cell<u64>,
}

impl Intranode {
    /// The shared memory that each of `ranks` needs.
    pub fn region_len(chunk: usize, ranks: usize) -> usize {
        Slots::region_len(Self::capacity(chunk, ranks))
    }

    fn capacity(chunk: usize, ranks: usize) -> usize {
        chunk.next_multiple_of(LINE).max(LINE * ranks)
    }

    pub fn new(
        transport: Rc<dyn Transport>,
        neighbours: Vec<Neighbour>,
        segment: Segment,
        chunk: usize,
        is_crowded: bool,
    ) -> Self {
        let local = neighbours.partition_point(|it| it.rank < transport.rank());
        let domains: Vec<Domain> = neighbours.iter().map(|it| it.domain).collect();
        Self {
            pool: Pool::default(),
            chunk,
            slots: Slots::new(segment, domains.len(), Self::capacity(chunk, domains.len())),
            rounds: Rounds::new(local, &domains),
            mail: Mail::default(),
            share: whole_words(chunk / domains.len()),
            spins: spins(is_crowded),
            notices: Cell::new(0),
            claim: Cell::new(bytemuck::Zeroable::zeroed()),
            must_stage: Cell::new(false),
            tally: Cell::new(0),
            tallied: Cell::new(0),
            transport,
            neighbours,
        }
    }

    pub fn size(&self) -> usize {
        self.neighbours.len()
    }

    pub fn local(&self) -> usize {
        self.rounds.local
    }

    /// Whether no rank speaks for another.
    pub fn is_flat(&self) -> bool {
        self.rounds.roots.len() == self.size()
    }

    pub fn begin(&self, claim: Claim) {
        self.claim.set(claim);
        self.must_stage.set(false);
    }

    /// This rank stages what it sends for the rest of the call, and so the others do too.
    pub fn refuse_loans(&self) {
        self.must_stage.set(true);
    }

    /// Whether the other ranks could use these bytes where they are.
    pub fn can_lend(&self, span: Span) -> bool {
        span.len() >= table::LEND_FROM.min(self.chunk)
            && self.pool.locate(self.local(), span).is_some()
    }

    /// Where this rank puts a body of `len` bytes for the next round.
    pub fn outbox(&self, len: usize) -> SpanMut<'_> {
        self.slots.slot(self.local(), self.rounds.filling()).body(len)
    }

    /// The body that a rank put there for the last round.
    pub fn inbox(&self, local: usize, len: usize) -> Span<'_> {
        *self.slots.slot(local, self.rounds.reading()).body(len)
    }

    /// Where the message from a neighbour is, and where the next one for it goes.
    #[inline]
    pub(super) fn cell_for(&self, other: usize) -> SpanMut<'_> {
        self.slots.cell(self.mail.held(self.local(), other), self.share.next_multiple_of(LINE))
    }

    /// One round, which returns the claims of all ranks, merged.
    #[inline]
    pub(super) fn round(
        &self,
        claim: Claim,
        cell: usize,
        finish: impl FnOnce(),
        meanwhile: impl FnOnce(),
    ) -> Claim {
        let (own, side) = (Summary { claim, tally: self.tally.get() }, self.rounds.filling());
        let summary_of = |&local: &usize| self.slots.slot(local, side).summary();
        let mut all = own;
        let post = || {
            finish();
            all = self.rounds.children.iter().map(summary_of).fold(own, Summary::merge);
            self.slots.slot(self.local(), side).post(all, cell);
        };
        self.rounds.meet(self, post, meanwhile);
        // Reading its own slot would make a root wait for the line that the others have just taken.
        let of_root = |root: &usize| if *root == self.local() { all } else { summary_of(root) };
        let all = self.rounds.roots.iter().map(of_root).reduce(Summary::merge);
        let Summary { claim, tally } = all.expect("there is a root");
        self.tallied.set(tally);
        claim
    }

    /// A round that returns all the claims, merged.
    pub fn meet(&self, claim: Claim) -> Claim {
        self.round(claim, 0, || (), || ())
    }

    /// A round that asks for a route other than staging, and says whether all ranks did.
    pub fn propose(&self, route: Routes) -> Result<bool> {
        let is_unanimous = self.meet(self.claim.get().by(route)).verdict()?.allow(route);
        self.must_stage.set(!is_unanimous);
        Ok(is_unanimous)
    }

    /// A whole reduction in one round, of an input that fits a slot and is too short to lend.
    #[inline]
    pub fn reduce_short(&self, fold: Fold, input: Span, output: SpanMut) -> Result<()> {
        self.outbox(input.len()).copy_from(input, Store::Cached);
        self.meet(self.claim.get()).verdict()?;
        let from = |it| if it == self.local() { input } else { self.inbox(it, input.len()) };
        fold.apply((0..self.size()).map(from), [output], Store::Cached);
        Ok(())
    }

    /// A round in which the inputs are reduced up the tree. [`Self::total`] gives the result.
    pub fn combine(&self, claim: Claim, reduction: &Reduction, input: Span) -> Claim {
        let (side, len) = (self.rounds.filling(), reduction.widening.output_len(input.len()));
        let own = self.outbox(len);
        reduction.widening.apply([input], [own], Store::Cached);
        let add_children = || {
            let children = self.rounds.children.iter();
            let partial = children.map(|&child| *self.slots.slot(child, side).body(len));
            if partial.len() > 0 {
                reduction.wide.apply([*own].into_iter().chain(partial), [own], Store::Cached);
            }
        };
        self.round(claim, 0, add_children, || ())
    }

    /// Folds the roots' partial results, of `len` bytes each.
    pub fn total(&self, fold: Fold, len: usize, output: SpanMut) {
        let partial = self.rounds.roots.iter().map(|&root| self.inbox(root, len));
        fold.apply(partial, [output], Store::Cached);
    }

    /// If every rank's input and output are in shared buffers, each rank reduces its share of all
    /// inputs straight into all outputs, and every byte is read once and written once.
    pub fn allreduce_pooled(&self, fold: Fold, input: Span, output: SpanMut) -> Result<bool> {
        let locate = |span| self.pool.locate(self.local(), span);
        let Some((from, to)) = locate(input).zip(locate(*output)) else { return Ok(false) };
        let posted = size_of::<[Location; 2]>();
        self.outbox(posted).write([from, to]);
        if !self.propose(Routes::POOLED)? {
            return Ok(false);
        }
        let len = input.len().div_ceil(self.size()).next_multiple_of(LINE);
        let share = self.local() * len..(self.local() + 1) * len;
        let share_of = |local: usize, which: usize| {
            let location = self.inbox(local, posted).read::<[Location; 2]>()[which];
            // SAFETY: every rank has lent both buffers until the round below, and uses only its
            // own share of any of them.
            unsafe { self.pool.resolve(local, location, input.len()) }.clip(share.clone())
        };
        let (own_input, own_output) = (input.clip(share.clone()), output.clip(share.clone()));
        let is_own = |local| local == self.local();
        fold.apply(
            (0..self.size()).map(|it| if is_own(it) { own_input } else { *share_of(it, 0) }),
            (0..self.size()).map(|it| if is_own(it) { own_output } else { share_of(it, 1) }),
            table::store_over(input, output),
        );
        self.meet(self.claim.get());
        Ok(true)
    }
}

/// Whole lines if there is room for one.
pub fn whole_words(room: usize) -> usize {
    if room >= LINE { room / LINE * LINE } else { (room / WORD * WORD).max(WORD) }
}

/// How often a rank looks before it yields: some microseconds' worth if it has a core to itself,
/// and hardly at all if the rank that it waits for may need this core.
fn spins(is_crowded: bool) -> u32 {
    if is_crowded { 4 } else { 512 }
}
