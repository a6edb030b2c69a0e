//! What hostfiles and rankfiles have in common.

use rankplan_model::source::{Place, Text};

use super::stop::{ListFault, Reason, Stop};
use crate::call::Call;

/// A file whose text is known.
pub struct ListFile {
    pub path: String,
    pub text: Text,
}

impl ListFile {
    /// `what` is `hostfile` or `rankfile`.
    pub fn read(call: &Call, what: &str, path: &Text) -> Result<Self, Stop> {
        let unreadable = || Reason::NotModelled(format!("the {what} `{path}` cannot be read here"));
        let text = (call.read_file)(path.known()?).ok_or_else(|| unreadable().at(path))?;
        text.known()?;
        Ok(Self { path: path.to_string(), text })
    }

    /// What mpirun reads of each line.
    pub fn lines(&self) -> impl Iterator<Item = Result<&str, Stop>> {
        self.text.known_start().split_inclusive('\n').map(|line| {
            let (content, comment) = split_comment(line);
            let (fault, blamed) = match content.matches(|c| c == '\r' || !char::is_ascii(&c)).next()
            {
                Some("\r") => (ListFault::CarriageReturn, content.trim()),
                Some("\u{feff}") => (ListFault::ByteOrderMark, content.trim()),
                Some(other) => (ListFault::Character(other.to_owned()), other),
                None if comment.is_empty() || comment.ends_with('\n') => return Ok(content.trim()),
                None => (ListFault::OpenComment, comment),
            };
            // An empty line has only its ending to point at.
            Err(self.fault(fault, if blamed.is_empty() { content } else { blamed }))
        })
    }

    pub fn place_of(&self, piece: &str) -> Place {
        self.text.place_of(piece)
    }

    pub fn fault(&self, fault: ListFault, piece: &str) -> Stop {
        Reason::InFile { path: self.path.clone(), fault }.at(self.place_of(piece))
    }
}

/// A line's content, and its comment.
pub fn split_comment(line: &str) -> (&str, &str) {
    line.split_at(line.find('#').into_iter().chain(line.find("//")).min().unwrap_or(line.len()))
}

/// Each `=` is a word, with or without spaces round it.
pub fn words(content: &str) -> impl Iterator<Item = &str> {
    let pieces = content.split_whitespace().flat_map(|word| word.split_inclusive('='));
    let halves = pieces.map(|piece| piece.split_at(piece.find('=').unwrap_or(piece.len())));
    halves.flat_map(<[&str; 2]>::from).filter(|word| !word.is_empty())
}

/// All of `line` from its piece `first` to its piece `last`.
pub fn between<'a>(line: &'a str, first: &str, last: &str) -> &'a str {
    let offset = |piece: &str| piece.as_ptr().addr().wrapping_sub(line.as_ptr().addr());
    line.get(offset(first)..offset(last).wrapping_add(last.len())).unwrap_or(line)
}

/// The number in a host such as `+n3`, which is a node of the allocation.
pub fn relative_node(host: &str) -> Option<usize> {
    host.strip_prefix("+n")?.parse().ok()
}
