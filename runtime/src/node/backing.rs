//! The file behind a segment, which every rank of the node opens.

use std::fs::{self, File, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::transport::Transport;

/// What a guest leaves free in a directory for each rank. MPI's files there are sparse, so it needs
/// more than it seems to hold.
const ROOM_FOR_MPI: u64 = 64 << 20;

/// Where shared memory comes from.
pub struct Backing {
    /// The directory that the user chose.
    pub named: Option<PathBuf>,
    /// The program did not ask for the runtime, and may need all of `/dev/shm` for itself.
    pub is_guest: bool,
}

impl Backing {
    pub fn directory(&self) -> PathBuf {
        let usual =
            || if cfg!(target_os = "linux") { "/dev/shm".into() } else { std::env::temp_dir() };
        self.named.clone().unwrap_or_else(usual)
    }

    /// An empty file without a name. All of `members` call this, and all succeed or all fail.
    pub fn open(&self, transport: &dyn Transport, members: &[usize]) -> io::Result<File> {
        let is_first = members[0] == transport.rank();
        let token = RandomState::new().hash_one(0);
        let wants_unlisted = is_first && self.is_guest && self.named.is_none();
        let unlisted = wants_unlisted.then(|| create_unlisted(&name(token))).flatten();
        let [process, thread, descriptor] = unlisted.as_ref().map_or([0; 3], |it| it.1);
        let [token, process, thread, descriptor] =
            transport.collect(members, [token, process, thread, descriptor])[0];
        if process != 0 {
            let link = format!("/proc/{process}/task/{thread}/fd/{descriptor}");
            let own = unlisted.map_or_else(|| open_unlisted(&link, &name(token)), |it| Ok(it.0));
            // Ranks in separate containers cannot reach each other's descriptors.
            if let Ok(file) = all_or_none(transport, members, own) {
                return Ok(file);
            }
        }
        self.open_in_directory(transport, members, &name(token))
    }

    /// The file has a name only until everyone has opened it, and is empty until then, so no way of
    /// ending the job leaves memory behind.
    fn open_in_directory(
        &self,
        transport: &dyn Transport,
        members: &[usize],
        name: &str,
    ) -> io::Result<File> {
        let directory = self.directory();
        let path = directory.join(name);
        let mut options = OpenOptions::new();
        options.read(true).write(true).mode(0o600);
        let create = || {
            if self.is_guest {
                check_room(&directory, ROOM_FOR_MPI * members.len() as u64)?;
            }
            options.clone().create_new(true).open(&path)
        };
        let created = (members[0] == transport.rank()).then(create);
        let _name =
            matches!(created, Some(Ok(_))).then(|| tempfile::TempPath::try_from_path(&path));
        let created = all_or_none(transport, members, created.transpose())?;
        all_or_none(transport, members, created.map_or_else(|| options.open(&path), Ok))
    }
}

fn name(token: u64) -> String {
    format!("rankplan-{token:016x}")
}

fn check_room(directory: &Path, bytes: u64) -> io::Result<()> {
    let space = rustix::fs::statvfs(directory)?;
    // A tmpfs without a limit has no blocks at all.
    let has_room = space.f_blocks == 0 || space.f_bavail.saturating_mul(space.f_frsize) >= bytes;
    if has_room { Ok(()) } else { Err(rustix::io::Errno::NOSPC.into()) }
}

/// A file that counts against no file system, with the process, thread and descriptor that name it
/// in `/proc`. The process alone would not, once its first thread has ended.
#[cfg(target_os = "linux")]
fn create_unlisted(name: &str) -> Option<(File, [u64; 3])> {
    use std::os::fd::AsRawFd;

    let file = File::from(rustix::fs::memfd_create(name, rustix::fs::MemfdFlags::CLOEXEC).ok()?);
    let own = fs::read_link("/proc/thread-self").ok()?;
    let (process, thread) = own.to_str()?.split_once("/task/")?;
    let address = [process.parse().ok()?, thread.parse().ok()?, file.as_raw_fd() as u64];
    Some((file, address))
}

#[cfg(not(target_os = "linux"))]
fn create_unlisted(_: &str) -> Option<(File, [u64; 3])> {
    None
}

/// In another namespace the same numbers may lead to a stranger's file, so its name is checked.
fn open_unlisted(link: &str, name: &str) -> io::Result<File> {
    if !fs::read_link(link)?.to_string_lossy().contains(name) {
        return Err(io::ErrorKind::NotFound.into());
    }
    OpenOptions::new().read(true).write(true).open(link)
}

pub fn all_or_none<T>(
    transport: &dyn Transport,
    members: &[usize],
    own: io::Result<T>,
) -> io::Result<T> {
    let code = own.as_ref().err().map_or(0, |error| error.raw_os_error().unwrap_or(libc::ENOMEM));
    let failure = transport.collect(members, code).into_iter().find(|&code| code != 0);
    failure.map_or(own, |code| Err(io::Error::from_raw_os_error(code)))
}
