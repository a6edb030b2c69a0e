//! What the loader reads in one ELF file.

use std::fmt;

use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, SectionTable, Sym};
use object::{Endianness, FileKind, ReadRef};

/// Only symbols with these starts are kept, in any case.
const OF_MPI: [&str; 6] =
    ["mpi_init", "mpi_session_init", "pmpi_init", "pmpi_get_lib", "mpir_dup", "ompi_mpi_comm_w"];
/// Only Intel MPI's symbols start so.
pub(crate) const OF_INTEL_MPI: &str = "I_MPI_";

/// ELF's number, whether it has 64 bits, and its name in `uname -m`.
const PROCESSORS: [(u16, bool, &str); 8] = [
    (elf::EM_X86_64, true, "x86_64"),
    (elf::EM_AARCH64, true, "aarch64"),
    (elf::EM_PPC64, true, "ppc64le"),
    (elf::EM_RISCV, true, "riscv64"),
    (elf::EM_S390, true, "s390x"),
    (elf::EM_LOONGARCH, true, "loongarch64"),
    (elf::EM_386, false, "i686"),
    (elf::EM_ARM, false, "arm"),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Processor {
    machine: u16,
    has_64_bits: bool,
}

impl Processor {
    /// By its name in `uname -m`.
    pub fn named(name: &str) -> Option<Self> {
        let &(machine, has_64_bits, _) = PROCESSORS.iter().find(|it| it.2 == name)?;
        Some(Self { machine, has_64_bits })
    }

    pub fn of_this_host() -> Option<Self> {
        Self::named(&std::env::consts::ARCH.replace("powerpc64", "ppc64le"))
    }

    pub fn runs(self, program: Self) -> bool {
        let older = [(elf::EM_X86_64, elf::EM_386), (elf::EM_AARCH64, elf::EM_ARM)];
        self.machine == program.machine || older.contains(&(self.machine, program.machine))
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match PROCESSORS.iter().find(|it| it.0 == self.machine) {
            Some((.., name)) => f.write_str(name),
            None => write!(f, "ELF machine {}", self.machine),
        }
    }
}

#[derive(Debug, Default)]
pub struct Elf {
    pub processor: Processor,
    /// An object file or a core dump is not.
    pub is_linked: bool,
    pub interpreter: Option<String>,
    pub(crate) soname: Option<String>,
    pub(crate) needed: Vec<String>,
    pub(crate) rpath: Option<String>,
    pub(crate) runpath: Option<String>,
    /// Each with the library that must define it.
    pub(crate) versions_needed: Vec<(String, String)>,
    pub(crate) versions: Vec<String>,
    /// Those that tell of an MPI.
    pub(crate) defined: Vec<String>,
    pub(crate) imported: Vec<String>,
}

type Sections<'a, Header, R> = SectionTable<'a, Header, R>;

impl Elf {
    /// Nothing unless it starts as an ELF file does. Of a damaged one, what precedes the damage is kept.
    pub(crate) fn parse<'a>(data: impl ReadRef<'a>) -> Option<Self> {
        match FileKind::parse(data).ok()? {
            FileKind::Elf32 => Self::of(FileHeader32::<Endianness>::parse(data).ok()?, data),
            FileKind::Elf64 => Self::of(FileHeader64::<Endianness>::parse(data).ok()?, data),
            _ => None,
        }
    }

    fn of<'a, Header: FileHeader, R: ReadRef<'a>>(header: &'a Header, data: R) -> Option<Self> {
        let endian = header.endian().ok()?;
        let segments = header.program_headers(endian, data).unwrap_or_default();
        let mut file = Self {
            processor: Processor {
                machine: header.e_machine(endian),
                has_64_bits: header.is_type_64(),
            },
            is_linked: [elf::ET_EXEC, elf::ET_DYN].contains(&header.e_type(endian)),
            interpreter: segments
                .iter()
                .find_map(|it| it.interpreter(endian, data).ok()?)
                .map(text),
            ..Self::default()
        };
        if let Ok(sections) = header.sections(endian, data) {
            file.read_dynamic(&sections, endian, data)
                .and_then(|()| file.read_versions(&sections, endian, data))
                .and_then(|()| file.read_symbols(&sections, endian, data))
                .ok();
        }
        Some(file)
    }

    fn read_dynamic<'a, Header: FileHeader, R: ReadRef<'a>>(
        &mut self,
        sections: &Sections<'a, Header, R>,
        endian: Header::Endian,
        data: R,
    ) -> object::Result<()> {
        let table = sections.dynamic_table(endian, data)?;
        for entry in &table {
            let value = || table.string(entry).map(text);
            match entry.tag {
                elf::DT_NEEDED => self.needed.push(value()?),
                elf::DT_SONAME => self.soname = Some(value()?),
                elf::DT_RPATH => self.rpath = Some(value()?),
                elf::DT_RUNPATH => self.runpath = Some(value()?),
                _ => {}
            }
        }
        Ok(())
    }

    fn read_versions<'a, Header: FileHeader, R: ReadRef<'a>>(
        &mut self,
        sections: &Sections<'a, Header, R>,
        endian: Header::Endian,
        data: R,
    ) -> object::Result<()> {
        if let Some((mut libraries, link)) = sections.gnu_verneed(endian, data)? {
            let strings = sections.strings(endian, data, link)?;
            while let Some((library, mut versions)) = libraries.next()? {
                let library = text(library.file(endian, strings)?);
                while let Some(version) = versions.next()? {
                    if version.vna_flags.get(endian) & elf::VER_FLG_WEAK == 0 {
                        let name = text(version.name(endian, strings)?);
                        self.versions_needed.push((name, library.clone()));
                    }
                }
            }
        }
        if let Some((mut versions, link)) = sections.gnu_verdef(endian, data)? {
            let strings = sections.strings(endian, data, link)?;
            while let Some((_, mut names)) = versions.next()? {
                if let Some(name) = names.next()? {
                    self.versions.push(text(name.name(endian, strings)?));
                }
            }
        }
        Ok(())
    }

    fn read_symbols<'a, Header: FileHeader, R: ReadRef<'a>>(
        &mut self,
        sections: &Sections<'a, Header, R>,
        endian: Header::Endian,
        data: R,
    ) -> object::Result<()> {
        let symbols = sections.symbols(endian, data, elf::SHT_DYNSYM)?;
        // One read for all names, since a library may have a hundred thousand.
        let names = sections.section(symbols.string_section())?.data(endian, data)?;
        for symbol in symbols.iter() {
            let rest = names.get(symbol.st_name(endian) as usize..).unwrap_or_default();
            let starts = |start: &&str| {
                rest.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start.as_bytes()))
            };
            if OF_MPI.iter().chain([&OF_INTEL_MPI]).any(starts) {
                let name = text(rest.split(|&byte| byte == 0).next().unwrap_or_default());
                match symbol.is_undefined(endian) {
                    true => self.imported.push(name),
                    false => self.defined.push(name),
                }
            }
        }
        Ok(())
    }

    pub(crate) fn defines(&self, symbol: &str) -> bool {
        self.defined.iter().any(|own| own == symbol)
    }

    /// Whether the name of a library that it needs has one of these starts.
    pub(crate) fn needs_any(&self, starts: &[&str]) -> bool {
        self.needed.iter().any(|name| starts.iter().any(|start| name.starts_with(start)))
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
