//! What the kernel makes of a file that it is told to run.

use std::io::Read;
use std::path::Path;
use std::rc::Rc;

use object::ReadCache;
use rankplan_model::system::System;

use crate::elf::Elf;

/// Linux reads no more of a script.
const FIRST_LINE_BYTES: u64 = 256;
/// How the programs of other systems start.
const FOREIGN: [(&[u8], &str); 3] =
    [(b"\xcf\xfa\xed\xfe", "macOS"), (b"\xca\xfe\xba\xbe", "macOS"), (b"MZ\x90\0", "Windows")];

#[derive(Clone, Debug)]
pub enum Executable {
    Elf(Rc<Elf>),
    Script(Shebang),
    /// It has no `#!` line, so only a shell runs it.
    Text,
    ForOtherSystem(&'static str),
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shebang {
    /// With any carriage return, as the kernel takes it.
    pub interpreter: String,
    pub argument: Option<String>,
}

impl Executable {
    pub(crate) fn read(system: &dyn System, path: &Path) -> Self {
        let mut start = Vec::new();
        // Opening a pipe would wait for its other end.
        let file = system.is_file(path).then(|| system.open_binary(path).ok()).flatten();
        let Some(mut file) = file else { return Self::Unknown };
        if file.by_ref().take(FIRST_LINE_BYTES).read_to_end(&mut start).is_err() {
            return Self::Unknown;
        }
        if let Some(&(_, name)) = FOREIGN.iter().find(|(mark, _)| start.starts_with(mark)) {
            return Self::ForOtherSystem(name);
        }
        if start.starts_with(b"#!") {
            return Shebang::of(&String::from_utf8_lossy(&start))
                .map_or(Self::Unknown, Self::Script);
        }
        match Elf::parse(&ReadCache::new(file)) {
            Some(elf) => Self::Elf(Rc::new(elf)),
            None if start.contains(&0) => Self::Unknown,
            None => Self::Text,
        }
    }
}

impl Shebang {
    pub fn of(script: &str) -> Option<Self> {
        const BLANKS: [char; 2] = [' ', '\t'];
        let line = script.strip_prefix("#!")?.split('\n').next()?.trim_matches(BLANKS);
        let (interpreter, rest) = line.split_once(BLANKS).unwrap_or((line, ""));
        let argument = Some(rest.trim_matches(BLANKS).to_owned()).filter(|it| !it.is_empty());
        (!interpreter.is_empty()).then(|| Self { interpreter: interpreter.to_owned(), argument })
    }

    /// The program that `env` is to look for on PATH.
    pub fn through_env(&self) -> Option<&str> {
        let argument = self.argument.as_deref().filter(|_| self.interpreter.ends_with("/env"))?;
        let program = match argument.strip_prefix("-S") {
            Some(words) => words.split_whitespace().next()?,
            None => argument,
        };
        (!program.starts_with('-') && !program.contains(['=', '$'])).then_some(program)
    }
}
