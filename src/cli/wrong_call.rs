//! A caller who asks for JSON gets JSON, even where the call cannot be parsed.

use std::ffi::OsString;

use itertools::Itertools;
use rankplan_render::rows;

use super::error::Failure;
use super::output;

pub fn answer_in_json(arguments: &[OsString], message: &str) {
    if asks_for_json(arguments) {
        // The message goes to standard error as well.
        output::data(|out| rows::write_json(&Failure::new(message), out)).ok();
    }
}

/// Without the usage that clap adds for a terminal.
pub fn message_of(error: &clap::Error) -> String {
    let text = error.render().to_string();
    let is_usage = |it: &&str| it.starts_with("Usage:") || it.starts_with("For more information");
    let paragraphs = text.trim_start_matches("error: ").split("\n\n");
    paragraphs.filter(|it| !is_usage(it)).map(str::trim).join("\n")
}

/// The last `--format` holds, and one after `--` is another program's.
fn asks_for_json(arguments: &[OsString]) -> bool {
    let own = arguments.iter().map(|word| word.to_string_lossy()).take_while(|word| word != "--");
    let formats = own.tuple_windows().filter_map(|(before, word)| match before.as_ref() {
        "--format" => Some(word.into_owned()),
        _ => word.strip_prefix("--format=").map(str::to_owned),
    });
    formats.last().is_some_and(|format| format.eq_ignore_ascii_case("json"))
}
