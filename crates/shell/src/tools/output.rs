//! What a tool prints, where only a part of that is known.

use rankplan_model::source::Text;

/// Stands for unknown words in a line that is known to be there, and so can be counted.
pub const GAP: char = '\u{fffc}';
/// A line of just this stands for any number of lines around a table.
pub const BANNER: &str = "\u{fffb}";
/// A line of just this stands for what /proc/cpuinfo says of a CPU beside its number.
pub const CPU_DETAILS: &str = "\u{fffb}cpu";

pub fn cpu_info(count: usize) -> Text {
    (0..count).map(|cpu| format!("processor\t: {cpu}\n{CPU_DETAILS}\n")).collect::<String>().into()
}

pub fn has_gaps(output: &str) -> bool {
    output.contains(GAP) || output.contains(BANNER)
}

/// What `which` prints: the program, in a folder that is not known.
pub fn on_path(program: &Text) -> Text {
    let mut path = if program.shown().contains('/') {
        Text::default()
    } else {
        Text::joined([&Text::unknown("$PATH"), &Text::default()], "/")
    };
    path.push(program);
    path.push(&"\n".into());
    path
}

pub fn as_output(lines: &[impl AsRef<str>]) -> Text {
    lines.iter().flat_map(|line| [line.as_ref(), "\n"]).collect::<String>().into()
}
