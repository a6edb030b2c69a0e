//! `MPI_Comm_split_type` at a hardware level, with each rank in the domain of its first core.
//!
//! The plan says at which levels MPI would go wrong on this node. Everywhere else MPI splits.

use std::ffi::{CStr, c_int};

use mpi_sys::{self as ffi, MPI_Comm, MPI_Info};
use rankplan_settings::SplitLevel;

use crate::abi::{self, Owned, Result, check, is_null, output};
use crate::members::{in_a_session, is_within};
use crate::settings::SETTINGS;
use crate::world;

const RESOURCE: &CStr = c"mpi_hw_resource_type";

/// Each level with Open MPI's number and name for it, and the other names that MPICH takes.
const SPELLINGS: [(SplitLevel, c_int, &CStr, &[&str]); 7] = [
    (SplitLevel::Numa, 7, c"numanode", &["numa"]),
    (SplitLevel::Package, 6, c"socket", &["package"]),
    (SplitLevel::L3, 5, c"l3cache", &["l3ucache", "l3dcache"]),
    (SplitLevel::L2, 4, c"l2cache", &["l2ucache", "l2dcache"]),
    (SplitLevel::L1, 3, c"l1cache", &["l1ucache", "l1dcache"]),
    (SplitLevel::Core, 2, c"core", &["cpu"]),
    (SplitLevel::Hwthread, 1, c"hwthread", &["pu"]),
];

/// `MPI_COMM_TYPE_HW_UNGUIDED` and `_GUIDED` are not in the header of Open MPI 4, whose build of this
/// library also serves Open MPI 5. MPICH's second guided type is `MPI_COMM_TYPE_RESOURCE_GUIDED`.
const OPEN_MPI_UNGUIDED: c_int = 12;
const GUIDED: &[c_int] = if cfg!(open_mpi) { &[13] } else { &[2, 4] };

#[derive(Clone, Copy)]
pub struct Split {
    pub comm: MPI_Comm,
    pub split_type: c_int,
    pub key: c_int,
    pub info: MPI_Info,
}

#[derive(Clone, Copy)]
enum Request {
    At(SplitLevel),
    Unguided,
}

impl Split {
    /// The new communicator, or nothing if MPI is to make it.
    pub fn correct(self) -> Result<Option<MPI_Comm>> {
        // SAFETY: it is a constant.
        let is_void = is_null(self.comm, unsafe { ffi::RSMPI_COMM_NULL });
        if is_void || !were_started_together(self.comm)? {
            return Ok(None);
        }
        // SAFETY: they are constants.
        let (undefined, shared) = unsafe { (ffi::RSMPI_UNDEFINED, ffi::RSMPI_COMM_TYPE_SHARED) };
        let wrong = self.request().filter(|request| match request {
            Request::At(level) => SETTINGS.corrected.contains(level),
            Request::Unguided => !SETTINGS.corrected.is_empty(),
        });
        // A rank that stays out does not know what the others ask for, and nodes may differ.
        let takes_part = self.split_type != undefined;
        let [members, correcting] = abi::poll(self.comm, [takes_part, wrong.is_some()])?;
        if correcting == 0 {
            return Ok(None);
        }
        let split_type = if takes_part { shared } else { undefined };
        // SAFETY: it is a constant.
        let info = unsafe { ffi::RSMPI_INFO_NULL };
        let node = Self { split_type, info, ..self }.natively()?;
        if !takes_part {
            return Ok(Some(node.release()));
        }
        // SAFETY: the communicator is ours.
        let neighbours = unsafe { output(|it| ffi::PMPI_Comm_size(node.0, it)) }?;
        let is_unanimous = abi::poll(node.0, [wrong.is_none()])? == [0];
        let result = match wrong.zip(SETTINGS.domains).filter(|_| is_unanimous) {
            _ if matches!(self.request(), Some(Request::Unguided)) && neighbours < members => {
                self.labelled(node, c"mpi_shared_memory")?
            }
            None => Self { comm: node.0, ..self }.natively()?,
            Some((Request::At(level), domains)) => {
                self.hinted(Owned::split(node.0, domains[level as usize], 0)?)?
            }
            Some((Request::Unguided, domains)) => {
                self.first_to_divide(&node, neighbours, &domains)?
            }
        };
        Ok(Some(result.release()))
    }

    pub fn natively(self) -> Result<Owned> {
        let Self { comm, split_type, key, info } = self;
        // SAFETY: the handles are the caller's or ours.
        unsafe { output(|it| ffi::PMPI_Comm_split_type(comm, split_type, key, info, it)) }
            .map(Owned)
    }

    fn request(self) -> Option<Request> {
        if GUIDED.contains(&self.split_type) {
            return level_named(&self.resource()?).map(Request::At);
        }
        let level = SPELLINGS.iter().find(|spelling| spelling.1 == self.split_type);
        let unguided = (self.split_type == OPEN_MPI_UNGUIDED).then_some(Request::Unguided);
        level.map(|spelling| Request::At(spelling.0)).or(unguided).filter(|_| cfg!(open_mpi))
    }

    fn has_info(self) -> bool {
        // SAFETY: it is a constant.
        !is_null(self.info, unsafe { ffi::RSMPI_INFO_NULL })
    }

    fn resource(self) -> Option<String> {
        let (mut text, mut is_set) = ([0_u8; 64], 0);
        let (value, room) = (text.as_mut_ptr().cast(), text.len() as c_int - 1);
        // SAFETY: the handle is the caller's, and there is room for the value and its end.
        let get = || unsafe {
            ffi::PMPI_Info_get(self.info, RESOURCE.as_ptr(), room, value, &mut is_set)
        };
        check(self.has_info().then(get)?).ok()?;
        Some(CStr::from_bytes_until_nul(&text).ok()?.to_str().ok()?.to_owned())
            .filter(|_| is_set != 0)
    }

    /// Unlike Open MPI's, this search ends at the same level on all ranks.
    fn first_to_divide(self, node: &Owned, neighbours: c_int, domains: &[c_int]) -> Result<Owned> {
        for (level, _, name, _) in SPELLINGS {
            let part = Owned::split(node.0, domains[level as usize], 0)?;
            // SAFETY: the communicator is ours.
            if unsafe { output(|it| ffi::PMPI_Comm_size(part.0, it)) }? < neighbours {
                return self.labelled(part, name);
            }
        }
        // SAFETY: it is a constant.
        Ok(Owned(unsafe { ffi::RSMPI_COMM_NULL }))
    }

    /// An unguided split tells the caller which level it chose.
    fn labelled(self, part: Owned, name: &CStr) -> Result<Owned> {
        if self.has_info() {
            // SAFETY: the handle is the caller's.
            check(unsafe { ffi::PMPI_Info_set(self.info, RESOURCE.as_ptr(), name.as_ptr()) })?;
        }
        self.hinted(part)
    }

    fn hinted(self, part: Owned) -> Result<Owned> {
        if self.has_info() {
            // SAFETY: both handles are live.
            check(unsafe { ffi::PMPI_Comm_set_info(part.0, self.info) })?;
        }
        Ok(part)
    }
}

/// [`is_within`], also in a program that has sessions in place of `MPI_Init`.
fn were_started_together(comm: MPI_Comm) -> Result<bool> {
    match world::get() {
        Some(world) => is_within(comm, &world.everyone),
        None => in_a_session(|world| is_within(comm, world)).unwrap_or(Ok(false)),
    }
}

fn level_named(name: &str) -> Option<SplitLevel> {
    let name = name.to_ascii_lowercase();
    let name = name.strip_prefix("hwloc://").filter(|_| !cfg!(open_mpi)).unwrap_or(&name);
    let found = SPELLINGS.iter().find(|(_, _, own, others)| {
        own.to_bytes() == name.as_bytes() || !cfg!(open_mpi) && others.contains(&name)
    });
    found.map(|spelling| spelling.0)
}
