//! Which language a script is in.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// bash or sh.
    Bash,
    /// zsh or ksh, which are followed as far as they read like bash.
    LikeBash(String),
    /// csh or tcsh, of which simple commands and variables are followed.
    Csh(String),
    /// Such as python.
    Other(String),
}

impl Dialect {
    pub fn of(script: &str) -> Self {
        let first = script.trim_start_matches(['\u{feff}', ' ', '\n']).lines().next();
        let named = first.and_then(|line| line.strip_prefix("#!")).and_then(interpreter);
        // PBS and Grid Engine start the shell that `-S` names.
        let directives =
            script.lines().filter(|line| line.starts_with("#PBS") || line.starts_with("#$"));
        let mut chosen = directives.filter_map(|line| interpreter(line.split_once(" -S ")?.1));
        let is_of_csh = |line: &str| {
            line.split_whitespace()
                .next()
                .is_some_and(|word| ["setenv", "endif", "foreach"].contains(&word))
        };
        match named.or_else(|| chosen.next()) {
            None if script.lines().any(is_of_csh) => Self::Csh("csh".into()),
            None | Some("bash" | "sh" | "dash") => Self::Bash,
            Some(name) if name.ends_with("csh") => Self::Csh(name.into()),
            Some(name) if name.contains("sh") => Self::LikeBash(name.into()),
            Some(name) => Self::Other(name.into()),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Bash => "bash",
            Self::LikeBash(name) | Self::Csh(name) | Self::Other(name) => name,
        }
    }
}

/// `bash` of `/usr/bin/env -S bash -l`.
fn interpreter(line: &str) -> Option<&str> {
    let words =
        line.split_whitespace().filter(|word| !word.starts_with('-') && !word.contains('='));
    words.filter_map(|path| path.rsplit('/').next()).find(|&name| name != "env")
}
