//! What a login or a launcher puts around a description: a banner, and a label on each line.

use itertools::Itertools;

/// The output of each task of `srun -l`, in which the lines of the others are empty. Nothing
/// unless most lines have such a label.
pub fn by_task(text: &str) -> Option<Vec<String>> {
    /// Each is a copy of all line ends.
    const MOST_TASKS: usize = 16;
    fn labelled(line: &str) -> Option<(u32, &str)> {
        let (label, rest) = line.split_once(':')?;
        let label = label.trim_start().parse().ok()?;
        Some((label, rest.strip_prefix(' ').or(rest.is_empty().then_some(rest))?))
    }
    let labels = text.lines().filter_map(labelled).map(|(label, _)| label).collect_vec();
    let is_labelled = 2 * labels.len() > text.lines().filter(|it| !it.trim().is_empty()).count();
    let output_of = |task| {
        let own = |line| labelled(line).filter(|&(label, _)| label == task).map_or("", |it| it.1);
        text.lines().map(own).join("\n")
    };
    is_labelled.then(|| labels.into_iter().unique().take(MOST_TASKS).map(output_of).collect())
}

/// hwloc's XML, with empty lines for those before it and without what follows it.
pub fn hwloc_xml(text: &str) -> Option<String> {
    const LAST_TAG: &str = "</topology>";
    let root = text.find("<topology")?;
    let start = text[..root].rfind("<?xml").unwrap_or(root);
    let (before, xml) = text.split_at(start);
    let end = xml.rfind(LAST_TAG).map_or(xml.len(), |last| last + LAST_TAG.len());
    Some("\n".repeat(before.matches('\n').count()) + &xml[..end])
}
