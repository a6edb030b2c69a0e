//! Everything that happens between nodes.

use std::rc::Rc;

use crate::claim::Claim;
use crate::cluster::Cluster;
use crate::kernel::{Fold, Store};
use crate::scratch::Scratch;
use crate::span::{Span, SpanMut, windows};
use crate::transport::Transport;

const CLAIM: usize = size_of::<Claim>();

pub struct Network {
    pub transport: Rc<dyn Transport>,
    /// The most data in one message.
    pub chunk: usize,
    outgoing: Scratch,
    incoming: Scratch,
}

impl Network {
    pub fn new(transport: Rc<dyn Transport>, chunk: usize) -> Self {
        let [outgoing, incoming] = [CLAIM + chunk; 2].map(Scratch::new);
        Self { transport, chunk, outgoing, incoming }
    }

    /// Sends and receives messages of any layout, whose lengths both ends know. The two may be the
    /// same memory.
    pub fn transfer(&self, send: Option<(usize, Span)>, receive: Option<(usize, SpanMut)>) {
        let (to, source) = send.unwrap_or((0, Span::EMPTY));
        let (from, target) = receive.unwrap_or((0, SpanMut::EMPTY));
        for window in windows(source.len().max(target.len()), self.chunk) {
            let (mut source, target) = (source.clip(window.clone()), target.clip(window));
            let landing =
                if target.is_contiguous() { target } else { self.incoming.first(target.len()) };
            if !source.is_contiguous() || source.address() == landing.address() {
                let packed = self.outgoing.first(source.len());
                packed.copy_from(source, Store::Cached);
                source = *packed;
            }
            self.transport.exchange(
                (!source.is_empty()).then_some((to, source)),
                (!target.is_empty()).then_some((from, landing)),
            );
            target.copy_from(*landing, Store::Cached);
        }
    }

    /// Merges the node leaders' claims and reduces their `values`, by recursive doubling. Both
    /// partners of a step put the lower node's values first, so both get the same bits.
    pub fn allreduce(&self, cluster: &Cluster, claim: Claim, fold: Fold, values: SpanMut) -> Claim {
        let own = self.outgoing.first(CLAIM + values.len());
        // A leader that disagrees may send more than this one has.
        let room = self.incoming.first(CLAIM + self.chunk);
        let [own_values, their_values] = [own, room].map(|it| it.clip(CLAIM..own.len()));
        own.write(claim);
        own_values.copy_from(*values, Store::Cached);

        let (node, nodes) = (cluster.seat().node, cluster.node_count());
        let send = |to: usize| Some((cluster.leader_of(to), *own));
        let receive = |from: usize| Some((cluster.leader_of(from), room));
        let absorb = |other: usize| {
            own.write(own.read::<Claim>().merge(room.read()));
            let (ours, theirs) = (*own_values, *their_values);
            let in_order = if node < other { [ours, theirs] } else { [theirs, ours] };
            fold.apply(in_order, [own_values], Store::Cached);
        };

        // Each node past a power of two leaves the work to one below it.
        let paired = 1 << nodes.ilog2();
        if node >= paired {
            self.transport.exchange(send(node - paired), receive(node - paired));
            values.copy_from(*their_values, Store::Cached);
            return room.read();
        }
        let extra = Some(node + paired).filter(|&extra| extra < nodes);
        if let Some(extra) = extra {
            self.transport.exchange(None, receive(extra));
            absorb(extra);
        }
        for partner in (0..nodes.ilog2()).map(|bit| node ^ 1 << bit) {
            self.transport.exchange(send(partner), receive(partner));
            absorb(partner);
        }
        self.transport.exchange(extra.and_then(send), None);
        values.copy_from(*own_values, Store::Cached);
        own.read()
    }

    /// Sends `data` down a binomial tree, from `root` to the leader of every other node.
    pub fn broadcast(&self, cluster: &Cluster, data: SpanMut, root: usize) {
        let (nodes, first) = (cluster.node_count(), cluster.seat_of(root).node);
        let rank_at = |it| if it == 0 { root } else { cluster.leader_of((first + it) % nodes) };
        let position = (cluster.seat().node + nodes - first) % nodes;
        let subtree = match position {
            0 => nodes.next_power_of_two(),
            _ => 1 << position.trailing_zeros(),
        };
        if position > 0 {
            self.transfer(None, Some((rank_at(position - subtree), data)));
        }
        let children = (0..subtree.ilog2()).rev().map(|bit| position + (1 << bit));
        for child in children.filter(|&child| child < nodes) {
            self.transfer(Some((rank_at(child), *data)), None);
        }
    }
}
