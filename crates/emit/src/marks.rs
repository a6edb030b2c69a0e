//! The comments by which a script's readers, `check` and `script --into` know what rankplan wrote.

/// Follows the header of every script that is written.
pub const TITLE_COMMENT: &str = "# Planned by rankplan for ";
/// Says what a script without a header needs.
pub const NODES_COMMENT: &str = "# Allocation: ";
/// Around the lines that serve only one plan.
pub const OWN_PART: [&str; 2] = [
    "# Start of rankplan's lines, which `rankplan script --into` replaces.",
    "# End of rankplan's lines.",
];

/// `lines` between their marks, without the last line feed. Empty if they are.
pub fn own_part(lines: &str) -> String {
    let [start, end] = OWN_PART;
    if lines.is_empty() { String::new() } else { format!("{start}\n{lines}{end}") }
}
