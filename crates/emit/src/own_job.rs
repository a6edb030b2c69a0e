//! A batch script that runs a command of rankplan's on the nodes of a plan.

use itertools::Itertools;
use rankplan_launchers::write::Target;
use rankplan_model::quoting::{quote, wrap};

use crate::error::EmitError;
use crate::header::Header;
use crate::script::KEEP_QUOTED;

/// `setup` is the user's shell code, as is the `redirection`, and `comment` says what `words` do.
pub fn own_job(
    header: &Header,
    target: &Target,
    setup: &[String],
    comment: &str,
    words: &[String],
    redirection: Option<String>,
) -> Result<String, EmitError> {
    let directives = [vec!["#!/bin/bash".to_owned()], header.lines(target)?].concat();
    let prologue = header.scheduler.0.and_then(|scheduler| scheduler.format().prologue);
    let setup = header.setup.iter().chain(setup).map(String::as_str);
    let excuse = if words.iter().any(|it| it.contains(['$', '`'])) { KEEP_QUOTED } else { "" };
    // Each option stays beside its value.
    let options = words.iter().map(|word| quote(word).into_owned()).coalesce(|a, b| {
        if a.starts_with('-') && !b.starts_with('-') { Ok(format!("{a} {b}")) } else { Err((a, b)) }
    });
    let paragraphs = [
        directives.join("\n"),
        prologue.into_iter().chain(setup).join("\n"),
        format!("# {comment}\n{excuse}exec {}\n", wrap(options.chain(redirection), " \\\n    ")),
    ];
    Ok(paragraphs.iter().filter(|it| !it.is_empty()).join("\n\n"))
}
