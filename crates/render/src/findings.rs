//! Findings, laid out like a compiler's diagnostics.

use std::io::{self, Write};
use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use rankplan_model::finding::{Code, Finding, Fix, Safety, Severity};
use rankplan_model::prose::listed;
use rankplan_model::source::Span;

use crate::edits;
use crate::text::{one_line, printable};

const FIX: Style = AnsiColor::Green.on_default();
const RENDERER: Renderer = Renderer::styled()
    .error(style(Severity::Error))
    .warning(style(Severity::Warning))
    .note(style(Severity::Note));

pub const fn style(severity: Severity) -> Style {
    let colour = match severity {
        Severity::Error => AnsiColor::Red,
        Severity::Warning => AnsiColor::Yellow,
        Severity::Note => AnsiColor::Cyan,
    };
    colour.on_default().bold()
}

/// The stream removes the colours where they are not wanted.
pub fn write(findings: &[Finding], out: &mut dyn Write) -> io::Result<()> {
    for (position, finding) in findings.iter().enumerate() {
        writeln!(out, "{}", RENDERER.render(&[heading(finding)]))?;
        finding.details.iter().try_for_each(|line| writeln!(out, "  {}", printable(line)))?;
        let fixes = &finding.fixes;
        match findings[..position].iter().find(|it| fixes.len() > 1 && it.fixes.starts_with(fixes))
        {
            Some(earlier) if earlier.fixes.len() == fixes.len() => {
                writeln!(out, "  {FIX}fix{FIX:#}: as for {}", earlier.code.name())?
            }
            Some(earlier) => writeln!(
                out,
                "  {FIX}fix{FIX:#}: the first {} for {}",
                fixes.len(),
                earlier.code.name()
            )?,
            None => fixes.iter().try_for_each(|fix| write_fix(fix, out))?,
        }
    }
    Ok(())
}

/// The same, with only a line for most notes. The notes are the last of `findings`.
pub fn write_with_brief_notes(findings: &[Finding], out: &mut dyn Write) -> io::Result<()> {
    let (faults, notes) =
        findings.split_at(findings.partition_point(|it| it.severity > Severity::Note));
    write(faults, out)?;
    for note in notes {
        let place =
            note.file().into_iter().map(one_line).chain(note.line().map(|it| it.to_string()));
        let place = Some(place.collect::<Vec<_>>().join(":")).filter(|place| !place.is_empty());
        let place = place.map(|place| format!(" ({place})")).unwrap_or_default();
        writeln!(out, "{}{place}", title(note))?;
        // These are of no use without their reason, or how to settle them.
        if matches!(note.code, Code::NotModelled | Code::VersionDependent) {
            note.details.iter().take(1).try_for_each(|it| writeln!(out, "  {}", one_line(it)))?;
        }
        if let (Code::NotModelled, Some(fix)) = (note.code, note.fixes.first()) {
            writeln!(out, "  {FIX}fix{FIX:#}: {}", one_line(&fix.summary))?;
        }
        note.fixes_worth_making().take(1).try_for_each(|fix| write_fix(fix, out))?;
    }
    Ok(())
}

/// `warning[straddle]: 8 ranks lie across an edge`.
pub(crate) fn title(Finding { code, severity, message, .. }: &Finding) -> String {
    let style = style(*severity);
    format!("{style}{severity}[{}]{style:#}: {}", code.name(), one_line(message))
}

/// What a finding points at, without its message or colours.
pub fn excerpt(finding: &Finding) -> String {
    Renderer::plain().render(&[with_places(Group::with_level(level(finding.severity)), finding)])
}

fn level(severity: Severity) -> Level<'static> {
    match severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    }
}

fn heading(finding: &Finding) -> Group<'_> {
    let title = level(finding.severity).primary_title(&finding.message).id(finding.code.name());
    with_places(Group::with_title(title), finding)
}

fn with_places<'a>(group: Group<'a>, finding: &'a Finding) -> Group<'a> {
    const ORIGIN: &str = "written here";
    let Some(span) = &finding.place.span else {
        return group.elements(finding.file().map(Origin::path));
    };
    if !span.source().is_quotable {
        let place = |file| Origin::path(file).line(span.line()).char_column(span.column());
        return group.elements(finding.file().map(place));
    }
    let origin = finding.place.origin.as_ref();
    let near = origin.filter(|origin| origin.shares_source(span));
    let shown = Excerpt::around(near.map_or(span.clone(), |origin| origin.join(span)));
    let snippet = shown
        .snippet()
        .path(span.source().name.as_deref())
        .annotation(AnnotationKind::Primary.span(shown.range_of(span)))
        .annotations(
            near.map(|origin| AnnotationKind::Context.span(shown.range_of(origin)).label(ORIGIN)),
        );
    let elsewhere = origin.filter(|_| near.is_none()).and_then(|origin| {
        let place =
            format!("{}:{}:{}", origin.source().name.as_ref()?, origin.line(), origin.column());
        Some(Level::NOTE.no_name().message(format!("written in {}", printable(&place))))
    });
    group.element(snippet).elements(elsewhere)
}

/// Advice is neither safe nor unsafe.
pub(crate) fn label(fix: &Fix) -> &'static str {
    if fix.safety == Safety::Unsafe && !fix.edits.is_empty() { "unsafe fix" } else { "fix" }
}

fn write_fix(fix: &Fix, out: &mut dyn Write) -> io::Result<()> {
    let left = fix.leaves.iter().map(|code| code.name());
    let left = (!fix.leaves.is_empty()).then(|| format!(" (leaves {})", listed(left, 3)));
    let summary = printable(&fix.summary) + &left.unwrap_or_default();
    writeln!(out, "  {FIX}{}{FIX:#}: {summary}", label(fix))?;
    let mut commands = fix.command.iter().flat_map(|commands| commands.lines());
    commands.try_for_each(|command| writeln!(out, "       {}", printable(command)))?;
    write!(out, "{}", edits::shown(fix))
}

/// Whole lines of a source. The renderer would go through all of a file for each finding.
struct Excerpt(Span);

impl Excerpt {
    fn around(span: Span) -> Self {
        let lines = span.lines();
        // Neither a byte-order mark nor the carriage return of a line end is shown.
        let start = lines.text().len() - lines.text().trim_start_matches('\u{feff}').len();
        Self(lines.slice(start..lines.text().trim_end_matches('\r').len()))
    }

    fn snippet(&self) -> Snippet<'static, Annotation<'static>> {
        Snippet::source(self.0.text().to_owned()).line_start(self.0.line())
    }

    fn range_of(&self, span: &Span) -> Range<usize> {
        let Range { start, end } = self.0.range();
        let inside = |position: usize| position.clamp(start, end) - start;
        inside(span.range().start)..inside(span.range().end)
    }
}
