//! Messages of any length between the ranks of a node, a window in each round.

use std::ops::Range;

use super::intranode::{Intranode, LINE, WORD, whole_words};
use super::pool::Location;
use super::slots::INLINE;
use crate::claim::Routes;
use crate::error::Result;
use crate::kernel::{Fold, Store};
use crate::span::{Span, SpanMut};

/// Who reads what a rank sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fan {
    /// One message, for every rank.
    All,
    /// One message, for this rank.
    To(usize),
    /// A message for each rank.
    Each,
}

#[derive(Clone, Copy, Debug)]
pub struct Flow {
    pub fan: Fan,
    pub store: Store,
    /// Not if the rank overwrites what it sends, since the others would read it too late.
    pub may_lend: bool,
}

impl Flow {
    pub fn new(fan: Fan, store: Store) -> Self {
        Self { fan, store, may_lend: true }
    }

    pub fn lending(self, may_lend: bool) -> Self {
        Self { may_lend, ..self }
    }
}

/// The same window of every message to this rank.
struct Arrivals<'a> {
    node: &'a Intranode,
    fan: Fan,
    window: Range<usize>,
    are_lent: bool,
}

impl Arrivals<'_> {
    /// The window, of `len` bytes, of the message from a neighbour.
    #[inline]
    fn from(&self, local: usize, len: usize) -> Span<'_> {
        let node = self.node;
        let slot = node.slots.slot(local, node.rounds.reading());
        let (size, index) = (slot.cell(), if self.fan == Fan::Each { node.local() } else { 0 });
        if size == 0 {
            return *node.cell_for(local).clip(0..len);
        }
        let cell = slot.body(size * node.cells(self.fan)).clip(index * size..(index + 1) * size);
        if self.are_lent {
            // SAFETY: the bytes are only read, and `stream` ends the loan after `self` is gone.
            *unsafe { node.pool.resolve(local, cell.read(), len) }
        } else {
            *cell.clip(0..len)
        }
    }
}

impl Intranode {
    /// Copies `outgoing(j)` of each rank `i` to `incoming(i)` of rank `j`, where that is not empty.
    #[inline]
    pub fn deliver<'a, 'b>(
        &self,
        flow: Flow,
        outgoing: impl Fn(usize) -> Span<'a>,
        incoming: impl Fn(usize) -> SpanMut<'b>,
    ) -> Result<()> {
        let (own_source, own_target) = (outgoing(self.local()), incoming(self.local()));
        let keep_own = |window: Range<usize>| {
            // This runs before the ranks know whether they agree.
            if own_source.len() == own_target.len() {
                own_target.clip(window.clone()).copy_from(own_source.clip(window), flow.store);
            }
        };
        self.stream(flow, &outgoing, keep_own, |arrivals| {
            for local in self.others() {
                let target = incoming(local).clip(arrivals.window.clone());
                if !target.is_empty() {
                    target.copy_from(arrivals.from(local, target.len()), flow.store);
                }
            }
        })
    }

    /// Folds `outgoing(j)` of all ranks, in their order, into the `output` of rank `j`, where that
    /// is not empty.
    #[inline]
    pub fn reduce<'a>(
        &self,
        flow: Flow,
        fold: Fold,
        outgoing: impl Fn(usize) -> Span<'a>,
        output: SpanMut,
    ) -> Result<()> {
        let fold_window = |arrivals: &Arrivals| {
            let own = outgoing(self.local()).clip(arrivals.window.clone());
            let from = |it| if it == self.local() { own } else { arrivals.from(it, own.len()) };
            let output = output.clip(fold.output_range(&arrivals.window));
            fold.apply((0..self.size()).map(from), [output], flow.store);
        };
        self.stream(flow, &outgoing, |_| (), fold_window)
    }

    /// The bytes of each message that one round carries.
    pub fn window(&self, fan: Fan) -> usize {
        if self.goes_by_mail(fan) { self.share } else { whole_words(self.chunk) }
    }

    /// Whether each message has one reader, with which its sender can swap cells.
    fn goes_by_mail(&self, fan: Fan) -> bool {
        fan == Fan::Each || self.size() == 2
    }

    fn cells(&self, fan: Fan) -> usize {
        if fan == Fan::Each { self.size() } else { 1 }
    }

    /// Starting after this rank, so that the ranks do not all read the same slot at once.
    fn others(&self) -> impl Iterator<Item = usize> {
        (self.local() + 1..self.size()).chain(0..self.local())
    }

    /// The cells that this rank fills, each with a rank that reads it.
    fn readers(&self, fan: Fan) -> impl Iterator<Item = (usize, usize)> {
        let readers = match fan {
            Fan::All => self.others().next().map_or(0..0, |other| other..other + 1),
            Fan::To(reader) => reader..reader + 1,
            Fan::Each => 0..self.size(),
        };
        let others = readers.filter(|&reader| reader != self.local());
        others.map(move |reader| (if fan == Fan::Each { reader } else { 0 }, reader))
    }

    #[inline]
    fn stream<'a>(
        &self,
        flow: Flow,
        outgoing: &impl Fn(usize) -> Span<'a>,
        meanwhile: impl Fn(Range<usize>),
        receive: impl Fn(&Arrivals),
    ) -> Result<()> {
        let Flow { fan, may_lend, .. } = flow;
        let sent = || self.readers(fan).map(|(_, reader)| outgoing(reader));
        let longest_sent = sent().map(Span::len).max().unwrap_or(0);
        let longest = longest_sent.max(outgoing(self.local()).len());
        let mut lends = may_lend
            && !self.must_stage.get()
            && sent().any(|it| self.can_lend(it))
            && sent().all(|it| self.pool.locate(self.local(), it).is_some());

        let step = self.window(fan);
        let mut window = 0..step;
        loop {
            let (cell, routes) = match (lends, longest_sent.saturating_sub(window.start)) {
                (true, _) => (self.lend(fan, outgoing), Routes::LENT),
                (false, 0) => (0, Routes::STAGED_OR_LENT),
                (false, rest) => {
                    (self.stage(fan, outgoing, &window, rest.min(step)), Routes::STAGED)
                }
            };
            // Idle swaps would hand each rank the lines that its partner has.
            let has_mail = cell == 0 && longest_sent > window.start;
            let routes = routes.with(Routes::NO_MAIL, !has_mail);
            let claim = self.claim.get().by(routes.with(Routes::LAST, longest <= window.end));
            let routes = self.round(claim, cell, || (), || meanwhile(window.clone())).verdict()?;
            if routes.allow(Routes::STAGED) {
                if !routes.allow(Routes::NO_MAIL) {
                    self.mail.swap();
                }
                receive(&Arrivals { node: self, fan, window: window.clone(), are_lent: false });
                if routes.allow(Routes::LAST) {
                    return Ok(());
                }
                window = window.end..window.end + step;
            } else if routes.allow(Routes::LENT) {
                receive(&Arrivals { node: self, fan, window: 0..usize::MAX, are_lent: true });
                meanwhile(window.end..usize::MAX);
                self.meet(self.claim.get());
                return Ok(());
            } else {
                self.must_stage.set(true);
                lends = false;
            }
        }
    }

    /// Copies a window of each message into its cell, and returns the size of the slot's cells: 0
    /// if it went into those for pairs.
    #[inline]
    fn stage<'a>(
        &self,
        fan: Fan,
        outgoing: &impl Fn(usize) -> Span<'a>,
        window: &Range<usize>,
        longest: usize,
    ) -> usize {
        let is_inline = longest.next_multiple_of(WORD) * self.cells(fan) <= INLINE;
        let size = match is_inline {
            true => longest.next_multiple_of(WORD),
            false if self.goes_by_mail(fan) => 0,
            false => longest.next_multiple_of(LINE),
        };
        let body = self.outbox(size * self.cells(fan));
        for (index, reader) in self.readers(fan) {
            let cell =
                if size == 0 { self.cell_for(reader) } else { body.clip(index * size..usize::MAX) };
            let source = outgoing(reader).clip(window.clone());
            cell.clip(0..source.len()).copy_from(source, Store::Cached);
        }
        size
    }

    /// Puts the location of each message into its cell, and returns the size of the cells.
    fn lend<'a>(&self, fan: Fan, outgoing: &impl Fn(usize) -> Span<'a>) -> usize {
        let size = size_of::<Location>();
        let body = self.outbox(size * self.cells(fan));
        for (cell, reader) in self.readers(fan) {
            let location = self.pool.locate(self.local(), outgoing(reader));
            body.clip(cell * size..usize::MAX).write(location.expect("it was located before"));
        }
        size
    }
}
