//! A gather, scatter or broadcast of serde values.

use rankplan_model::job::Op;
use serde::{Deserialize, Serialize};

use super::Trial;
use super::pattern::{PERIOD, Pattern};
use crate::error::{Error, Result};
use crate::team::Team;

const PAGE: usize = 1 << 20;

#[derive(Default, Serialize, Deserialize)]
struct Book {
    owner: usize,
    pages: Vec<String>,
}

pub struct Serialized {
    op: Op,
    bytes: usize,
    /// The owners of the books that this rank sends, and of those that it receives.
    owners: [Vec<usize>; 2],
    books: Vec<Book>,
    sample: usize,
}

impl Serialized {
    /// Nothing if the runtime has no such collective for values. The root is rank 0.
    pub fn new(team: &Team, op: Op, bytes: usize) -> Option<Self> {
        let at_root = |count| (0..if team.is_first() { count } else { 0 }).collect();
        let owners = match op {
            Op::Bcast => [at_root(1), vec![0]],
            Op::Gather => [vec![team.rank()], at_root(team.size())],
            Op::Scatter => [at_root(team.size()), vec![team.rank()]],
            _ => return None,
        };
        Some(Self { op, bytes, owners, books: Vec::new(), sample: 0 })
    }

    fn pages(&self, owner: usize) -> impl Iterator<Item = String> {
        let letter = |byte: &u8| char::from(b'a' + byte % 26);
        let line: String =
            Pattern::message(owner, self.sample).period(0).iter().map(letter).collect();
        let (text, bytes) = (line.repeat(self.bytes.min(PAGE) / PERIOD + 2), self.bytes);
        let page = move |start: usize| text[start % PERIOD..][..PAGE.min(bytes - start)].to_owned();
        (0..bytes).step_by(PAGE).map(page)
    }
}

impl Trial for Serialized {
    fn prepare(&mut self) -> Result<()> {
        self.sample += 1;
        self.books.clear();
        // Pages are taken one by one, and the system would kill the rank sooner than refuse one.
        let held = self.bytes.saturating_mul(self.owners[0].len().max(self.owners[1].len()));
        Vec::<u8>::new().try_reserve_exact(held).or(Err(Error::Memory(held as u64)))?;
        let book = |&owner: &usize| Book { owner, pages: self.pages(owner).collect() };
        self.books = self.owners[0].iter().map(book).collect();
        Ok(())
    }

    fn run(&mut self, team: &mut Team) -> Result<()> {
        let (mut own, ranks) = (std::mem::take(&mut self.books), &mut team.runtime);
        self.books = match self.op {
            Op::Bcast => vec![ranks.broadcast_value(own.pop(), 0)?],
            Op::Gather => {
                ranks.gather_values(own.pop().unwrap_or_default(), 0)?.unwrap_or_default()
            }
            _ => vec![ranks.scatter_values(own, 0)?],
        };
        Ok(())
    }

    fn wrong(&self) -> u64 {
        let is_right = |index: usize, owner: usize| {
            let book = self.books.get(index).filter(|book| book.owner == owner);
            book.is_some_and(|book| self.pages(owner).eq(book.pages.iter().map(String::as_str)))
        };
        self.owners[1].iter().enumerate().filter(|&(index, &owner)| !is_right(index, owner)).count()
            as u64
    }
}
