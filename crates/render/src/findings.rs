//! Findings, laid out like a compiler's diagnostics.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use rankplan_model::finding::{Finding, Severity};

pub fn style(severity: Severity) -> Style {
    let colour = match severity {
        Severity::Error => AnsiColor::Red,
        Severity::Warning => AnsiColor::Yellow,
        Severity::Note => AnsiColor::Cyan,
    };
    colour.on_default().bold()
}

/// The stream removes the colours where they are not wanted.
pub fn write(findings: &[Finding], out: &mut dyn Write) -> io::Result<()> {
    let green = AnsiColor::Green.on_default();
    for (position, Finding { code, severity, message, details, fixes, file, line, .. }) in
        findings.iter().enumerate()
    {
        let style = style(*severity);
        writeln!(out, "{style}{severity}[{}]{style:#}: {message}", code.name())?;
        match (file, line) {
            (Some(file), Some(line)) => writeln!(out, "  --> {file}:{line}")?,
            (Some(file), None) => writeln!(out, "  --> {file}")?,
            (None, _) => {}
        }
        details.iter().try_for_each(|line| writeln!(out, "  {line}"))?;
        let has_same_fixes =
            |earlier: &&Finding| fixes.len() > 1 && earlier.fixes.starts_with(fixes);
        if let Some(earlier) = findings[..position].iter().find(has_same_fixes) {
            let which = match fixes.len() {
                all if all == earlier.fixes.len() => "as".to_owned(),
                some => format!("the first {some}"),
            };
            writeln!(out, "  {green}fix{green:#}: {which} for {}", earlier.code.name())?;
            continue;
        }
        for fix in fixes {
            writeln!(out, "  {green}fix{green:#}: {}", fix.summary)?;
            let lines = fix.command.iter().chain(&fix.replacement).flat_map(|text| text.lines());
            lines.into_iter().try_for_each(|line| writeln!(out, "       {line}"))?;
        }
    }
    Ok(())
}
