//! Finds a program's shared libraries in the order of glibc's loader, which ld.so(8) gives.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::convert::Infallible;
use std::iter::{once, successors};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use itertools::Itertools;
use rankplan_model::once::OncePer;
use rankplan_model::system::System;

use crate::elf::Elf;
use crate::executable::Executable;

const LDCONFIG: [&str; 2] = ["/sbin/ldconfig", "/usr/sbin/ldconfig"];
const PATIENCE: Duration = Duration::from_secs(5);
const SYSTEM_FOLDERS: [&str; 4] = ["/lib64", "/usr/lib64", "/lib", "/usr/lib"];
/// The loader also looks in these below each folder, as far as the processor suits them.
const FOR_PROCESSORS: &str = "glibc-hwcaps/x86-64-v2 glibc-hwcaps/x86-64-v3 glibc-hwcaps/x86-64-v4 \
    glibc-hwcaps/power9 glibc-hwcaps/power10 tls haswell x86_64 aarch64 power9";
/// Of libraries, and of the folders for one. Real programs stay far below.
const MAX_COUNT: usize = 1000;

/// Reads each file once.
pub struct Loader<'a> {
    pub(crate) system: &'a dyn System,
    files: OncePer<PathBuf, Executable>,
    /// The loader's cache, by the libraries' names. Nothing if it cannot be read.
    cache: OnceCell<Option<HashMap<String, Vec<PathBuf>>>>,
}

/// What a program's surroundings tell the loader.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Search {
    /// Relative paths start here.
    pub working_folder: PathBuf,
    /// `LD_LIBRARY_PATH`.
    pub folders: Vec<PathBuf>,
    /// `LD_PRELOAD`.
    pub preloaded: Vec<String>,
    /// Those that a launcher may add.
    pub last_folders: Vec<PathBuf>,
}

impl Search {
    /// From the values of `LD_LIBRARY_PATH` and `LD_PRELOAD`.
    pub fn new(library_path: &str, preload: &str) -> Self {
        let folders = library_path.split([':', ';']).filter(|_| !library_path.is_empty());
        let preloaded = preload.split([':', ' ']).filter(|name| !name.is_empty());
        Self {
            folders: folders.map(PathBuf::from).collect(),
            preloaded: preloaded.map(str::to_owned).collect(),
            ..Self::default()
        }
    }
}

#[derive(Debug, Default)]
pub struct Libraries {
    /// The program first.
    pub(crate) loaded: Vec<Loaded>,
    /// Each is sure to stop the program on this host.
    pub lacks: Vec<Lack>,
}

#[derive(Debug)]
pub(crate) struct Loaded {
    pub path: PathBuf,
    pub elf: Rc<Elf>,
    /// By which it was asked for.
    names: Vec<String>,
    /// The position of the file that first needed it.
    parent: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Lack {
    pub library: String,
    /// The library is there, and is too old to define this.
    pub version: Option<String>,
    /// Nothing if the program itself needs it.
    pub needed_by: Option<String>,
    /// Where a file would be found, beside the system's own folders.
    pub places: Vec<PathBuf>,
}

impl<'a> Loader<'a> {
    pub fn new(system: &'a dyn System) -> Self {
        Self { system, files: OncePer::default(), cache: OnceCell::new() }
    }

    pub fn executable(&self, path: &Path) -> Executable {
        let read = || Ok::<_, Infallible>(Executable::read(self.system, path));
        let Ok(executable) = self.files.get(&path.to_owned(), read);
        executable
    }

    /// None unless `program` is an ELF file.
    pub fn libraries(&self, program: &Path, search: &Search) -> Libraries {
        let Executable::Elf(elf) = self.executable(program) else { return Libraries::default() };
        let path = self.system.absolute(program);
        let mut all = Libraries::default();
        all.loaded.push(Loaded { path, elf: Rc::clone(&elf), names: Vec::new(), parent: None });
        let Some(interpreter) = &elf.interpreter else { return all };
        // The loader passes over a library that it cannot preload.
        for name in search.preloaded.iter().chain([interpreter]) {
            self.load(name, 0, search, &mut all);
        }
        let mut next = 0;
        while let Some(file) = all.loaded.get(next).filter(|_| next < MAX_COUNT) {
            for name in Rc::clone(&file.elf).needed.iter().take(MAX_COUNT) {
                let lack = self.load(name, next, search, &mut all);
                all.lacks.extend(lack);
            }
            next += 1;
        }
        all.lacks.extend(all.old_versions());
        all.lacks = all.lacks.into_iter().unique_by(|lack| lack.library.clone()).collect();
        // Another loader, such as Nix's or musl's, has folders of its own.
        let is_usual = interpreter.starts_with("/lib") && !interpreter.contains("musl");
        if !all.lacks.is_empty() && (!is_usual || self.cache().is_none()) {
            all.lacks.clear();
        }
        all
    }

    fn load(
        &self,
        name: &str,
        parent: usize,
        search: &Search,
        all: &mut Libraries,
    ) -> Option<Lack> {
        if all.named(name).is_some() {
            return None;
        }
        let own: Option<Vec<PathBuf>> = match name.contains('/') {
            true => all.loaded[parent].expanded(name).map(|path| vec![path]),
            false => all.folders(parent, search).map(|folder| Some(folder?.join(name))).collect(),
        };
        let places = own?.iter().map(|path| search.working_folder.join(path)).collect_vec();
        let cached = once(()).flat_map(|()| self.cache()?.get(name)).flatten().cloned();
        let usual = SYSTEM_FOLDERS.iter().map(PathBuf::from).chain(self.loaders_folder(all));
        let last = usual.chain(search.last_folders.iter().cloned()).map(|folder| folder.join(name));
        let special = places.iter().filter_map(|place| place.parent()).flat_map(|folder| {
            FOR_PROCESSORS.split(' ').map(move |below| folder.join(below).join(name))
        });
        let others = cached.chain(last).chain(special).filter(|_| !name.contains('/'));
        let processor = all.loaded[0].elf.processor;
        let found = places.iter().cloned().chain(others).find_map(|path| {
            let Executable::Elf(elf) = self.executable(&path) else { return None };
            (elf.processor == processor).then_some((path, elf))
        });
        let Some((path, elf)) = found else {
            let (library, needed_by) = (name.to_owned(), all.loaded[parent].library_name());
            return Some(Lack { library, version: None, needed_by, places });
        };
        let names = once(name.to_owned()).chain(elf.soname.clone()).collect();
        all.loaded.push(Loaded { path, elf, names, parent: Some(parent) });
        None
    }

    /// Where the loader itself is, such as `/usr/lib/x86_64-linux-gnu`.
    fn loaders_folder(&self, all: &Libraries) -> impl Iterator<Item = PathBuf> {
        let interpreter = all.loaded[0].elf.interpreter.clone().into_iter();
        interpreter.filter_map(|it| Some(self.system.absolute(Path::new(&it)).parent()?.to_owned()))
    }

    fn cache(&self) -> Option<&HashMap<String, Vec<PathBuf>>> {
        let read = || {
            let list = |path| self.system.run_within(Path::new(path), &["-p"], PATIENCE).ok();
            let listing = LDCONFIG.into_iter().filter_map(list).find(|it| it.succeeded)?.stdout;
            // As in `libz.so.1 (libc6,x86-64) => /lib/libz.so.1`.
            let entries = listing.lines().filter_map(|line| {
                let (name, path) = line.split_once(" => ")?;
                Some((name.split_whitespace().next()?.to_owned(), path.into()))
            });
            Some(entries.into_group_map())
        };
        self.cache.get_or_init(read).as_ref()
    }
}

impl Libraries {
    pub(crate) fn named(&self, name: &str) -> Option<&Loaded> {
        self.loaded.iter().find(|file| file.names.iter().any(|own| own == name))
    }

    /// Those that come before the cache, for what the file at `position` needs. Nothing stands for
    /// one that only the running loader knows.
    fn folders<'a>(
        &'a self,
        position: usize,
        search: &'a Search,
    ) -> impl Iterator<Item = Option<PathBuf>> {
        let file = &self.loaded[position];
        let parents = successors(Some(file), |file| self.loaded.get(file.parent?));
        let inherited = parents.filter(|it| file.elf.runpath.is_none() && it.elf.runpath.is_none());
        let before = inherited.flat_map(|it| it.folders(it.elf.rpath.as_deref()));
        let given = search.folders.iter().cloned().map(Some);
        before.chain(given).chain(file.folders(file.elf.runpath.as_deref())).take(MAX_COUNT)
    }

    fn old_versions(&self) -> Vec<Lack> {
        let each = self.loaded.iter().flat_map(|file| {
            file.elf.versions_needed.iter().filter_map(|(version, name)| {
                let library = self.named(name)?;
                // Of a library with no versions at all, the loader only complains.
                let own = &library.elf.versions;
                (!own.is_empty() && !own.contains(version)).then(|| Lack {
                    library: name.clone(),
                    version: Some(version.clone()),
                    needed_by: file.library_name(),
                    places: vec![library.path.clone()],
                })
            })
        });
        each.collect()
    }
}

impl Loaded {
    fn library_name(&self) -> Option<String> {
        Some(self.names.first()?.rsplit('/').next()?.to_owned())
    }

    fn folders<'a>(&'a self, list: Option<&'a str>) -> impl Iterator<Item = Option<PathBuf>> {
        let list = list.filter(|list| !list.is_empty());
        list.into_iter().flat_map(|list| list.split(':')).map(|folder| self.expanded(folder))
    }

    /// Nothing if it has `$LIB` or `$PLATFORM`.
    fn expanded(&self, path: &str) -> Option<PathBuf> {
        let origin = self.path.parent()?.to_string_lossy();
        let is_open =
            ["$LIB", "${LIB}", "$PLATFORM", "${PLATFORM}"].iter().any(|it| path.contains(it));
        (!is_open).then(|| path.replace("${ORIGIN}", "$ORIGIN").replace("$ORIGIN", &origin).into())
    }
}
