//! Brings the ranks' flows to rank 0, which writes them.

use std::ffi::c_int;
use std::io;
use std::ops::Range;
use std::path::{self, Path, PathBuf};
use std::sync::OnceLock;

use mpi_sys as ffi;

use super::file::MatrixFile;
use super::flows::{self, Flows};
use crate::abi::{self, Result, check, output};
use crate::fault::abort;
use crate::group::Group;
use crate::settings::SETTINGS;
use crate::world::World;

/// Rank 0 holds so many pairs at once, or else one rank's.
const BATCH: usize = 1 << 20;

/// Only rank 0 has it. It is absolute, since the program may change its directory.
static PATH: OnceLock<PathBuf> = OnceLock::new();

/// A receiver and its bytes.
type Entry = [u64; 2];

pub struct Written {
    pub path: &'static Path,
    pub outcome: io::Result<Totals>,
}

#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub pairs: u64,
    pub bytes: u128,
}

/// All ranks call this. They follow rank 0, so that a stray variable on one host cannot part them.
pub fn begin(world: &World, everyone: &Group) -> Result<()> {
    // A spawned world has the same settings, and would replace its parent's file.
    // SAFETY: MPI is running.
    let is_spawned = unsafe { output(|it| ffi::PMPI_Comm_get_parent(it))? != ffi::RSMPI_COMM_NULL };
    let asked = SETTINGS.traffic.as_ref().filter(|_| everyone.rank == 0 && !is_spawned);
    if let Some(asked) = asked {
        let path = path::absolute(asked).unwrap_or_else(|_| asked.into());
        if let Err(error) = MatrixFile::check(PATH.get_or_init(|| path)) {
            abort(&format!("--preload-traffic cannot write {asked}: {error}"));
        }
    }
    if abi::poll(world.channel, [asked.is_some()])? != [0] {
        flows::want(everyone.size);
    }
    Ok(())
}

/// All ranks call this. Only rank 0 gets an answer, if a matrix is wanted.
pub fn finish(mut flows: Flows, world: &World, everyone: &Group) -> Result<Option<Written>> {
    if !flows::are_wanted() {
        return Ok(None);
    }
    hand_over_fetched(&mut flows, world, everyone.size)?;
    let sent = (0..).zip(flows.sent).map(Entry::from);
    let own: Vec<Entry> = sent.filter(|&[to, it]| to != everyone.rank as u64 && it > 0).collect();

    let lengths = gather_lengths(own.len(), world, everyone.size)?;
    // After a failure, rank 0 still takes part, or the others would wait for it.
    let mut writer = PATH.get().map(|path| Writer::new(path, everyone.size));
    for senders in batches(&lengths, BATCH) {
        let entries = gather_entries(&own, senders.clone(), &lengths, world, everyone.rank)?;
        let from = senders.flat_map(|rank| std::iter::repeat_n(rank as u64, lengths[rank]));
        writer = writer.map(|writer| from.zip(entries).try_fold(writer?, Writer::with_line));
    }
    let outcome = writer.map(|writer| writer?.finish());
    Ok(PATH.get().zip(outcome).map(|(path, outcome)| Written { path, outcome }))
}

/// Tells each rank what was read from its windows, so that it has all that came from it.
fn hand_over_fetched(flows: &mut Flows, world: &World, ranks: usize) -> Result<()> {
    if abi::poll(world.channel, [!flows.fetched.is_empty()])? == [0] {
        return Ok(());
    }
    flows.fetched.resize(ranks, 0);
    let mut given = vec![0_u64; ranks];
    let (from, to) = (flows.fetched.as_ptr().cast(), given.as_mut_ptr().cast());
    // SAFETY: both lists have a number for each rank.
    check(unsafe {
        let number = ffi::RSMPI_UINT64_T;
        ffi::PMPI_Alltoall(from, 1, number, to, 1, number, world.channel)
    })?;
    (0..).zip(given).for_each(|(reader, bytes)| flows::add(&mut flows.sent, reader, bytes));
    Ok(())
}

fn gather_lengths(own: usize, world: &World, ranks: usize) -> Result<Vec<usize>> {
    let mut all = vec![0_usize; ranks];
    let (from, to) = ((&raw const own).cast(), all.as_mut_ptr().cast());
    // SAFETY: the list has a number for each rank, and only 64-bit targets are built.
    check(unsafe {
        let number = ffi::RSMPI_UINT64_T;
        ffi::PMPI_Allgather(from, 1, number, to, 1, number, world.channel)
    })?;
    Ok(all)
}

/// Runs of ranks that have at most `most` entries together, or are one rank.
fn batches(lengths: &[usize], most: usize) -> Vec<Range<usize>> {
    let (mut batches, mut held) = (Vec::<Range<usize>>::new(), 0);
    for (rank, &length) in lengths.iter().enumerate() {
        match batches.last_mut().filter(|_| held + length <= most) {
            Some(batch) => (batch.end, held) = (rank + 1, held + length),
            None => {
                batches.push(rank..rank + 1);
                held = length;
            }
        }
    }
    batches
}

/// On rank 0, those of `senders` one after another.
fn gather_entries(
    own: &[Entry],
    senders: Range<usize>,
    lengths: &[usize],
    world: &World,
    rank: usize,
) -> Result<Vec<Entry>> {
    let numbers_of = |it: usize| if senders.contains(&it) { 2 * lengths[it] as c_int } else { 0 };
    let (mut counts, mut places, mut total) = (Vec::new(), Vec::new(), 0);
    for count in (0..lengths.len()).filter(|_| rank == 0).map(numbers_of) {
        counts.push(count);
        places.push(total);
        total += count;
    }
    // An empty list would have an address that MPI may take for one of its constants.
    let mut all = vec![[0; 2]; total as usize / 2 + 1];
    let from = if own.is_empty() { &[[0; 2]] } else { own }.as_ptr().cast();
    let (to, counts, places) = (all.as_mut_ptr().cast(), counts.as_ptr(), places.as_ptr());
    // SAFETY: this rank has the entries that it sends, and rank 0 has room for those of all.
    check(unsafe {
        let (number, sent) = (ffi::RSMPI_UINT64_T, numbers_of(rank));
        ffi::PMPI_Gatherv(from, sent, number, to, counts, places, number, 0, world.channel)
    })?;
    all.pop();
    Ok(all)
}

struct Writer {
    file: MatrixFile,
    totals: Totals,
    /// The job's last rank, until a line has named it.
    unnamed: Option<u64>,
}

impl Writer {
    fn new(path: &Path, ranks: usize) -> io::Result<Self> {
        let mut file = MatrixFile::create(path)?;
        file.write_line("from,to,bytes")?;
        Ok(Self { file, totals: Totals::default(), unnamed: Some(ranks as u64 - 1) })
    }

    fn with_line(mut self, (from, [to, bytes]): (u64, Entry)) -> io::Result<Self> {
        self.file.write_line(&format!("{from},{to},{bytes}"))?;
        self.totals.pairs += 1;
        self.totals.bytes += u128::from(bytes);
        self.unnamed.take_if(|last| *last == from.max(to));
        Ok(self)
    }

    /// A reader learns the job's size from the highest rank, even if that was silent.
    fn finish(mut self) -> io::Result<Totals> {
        if let Some(last) = self.unnamed {
            self.file.write_line(&format!("{last},{last},0"))?;
        }
        self.file.finish().map(|()| self.totals)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_is_within_the_limit_or_one_rank() {
        assert_eq!(batches(&[2, 2, 0, 1, 9, 0, 4], 4), [0..3, 3..4, 4..5, 5..7]);
    }
}
