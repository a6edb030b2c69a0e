//! Loads the library of `--preload` in each rank.

use std::io::{self, Write};

use rankplan_model::quoting::quote;

use crate::preload::PreloadLibrary;

/// Only the ranks load the library, and not the launcher.
pub fn write(library: &PreloadLibrary, out: &mut dyn Write) -> io::Result<()> {
    writeln!(
        out,
        "    # The loader would go on without the library, and the other ranks would hang."
    )?;
    writeln!(out, "    local library={}", quote(&library.path()))?;
    writeln!(out, "    if [[ ! -r $library ]]; then")?;
    writeln!(
        out,
        "        echo \"error: $HOSTNAME cannot read $library\" >&2\n        exit 1\n    fi"
    )?;
    library.entries().into_iter().try_for_each(|(name, entry)| {
        writeln!(out, "    export {name}={}${{{name}:+:${name}}}", quote(&entry))
    })
}
