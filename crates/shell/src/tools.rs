//! What the small programs print that job scripts count and list their nodes with.

use itertools::Itertools;
use rankplan_model::hostlist;
use rankplan_model::source::{Text, Word};

use crate::interpreter::Shell;
use crate::limit::{BYTES_PER_STEP, steps_to_copy};

impl Shell<'_> {
    /// Nothing for any other program, or for options that are not followed here.
    pub(crate) fn tool(&mut self, name: &str, arguments: &[Word]) -> Option<Text> {
        if name == "mktemp" {
            let path = format!("/tmp/tmp.{}", self.state.files.len());
            self.write_file(&path, &Text::default(), false);
            return Some(format!("{path}\n").into());
        }
        let words: Vec<&str> =
            arguments.iter().map(|text| text.known().ok()).collect::<Option<_>>()?;
        let lines =
            match (name, words.as_slice()) {
                ("cat", _) if !words.iter().any(|word| word.starts_with('-')) => {
                    return Some(self.contents(&words));
                }
                ("nproc", []) => {
                    let limit = self.state.exported().find(|(name, _)| *name == "OMP_NUM_THREADS");
                    vec![limit.map_or(
                        self.state.processors.map(|count| count.to_string()),
                        |(_, n)| n.known().ok().map(Into::into),
                    )?]
                }
                ("seq", _) => self.seq(
                    &words.iter().map(|word| word.parse().ok()).collect::<Option<Vec<_>>>()?,
                )?,
                ("expr", _) => vec![self.arithmetic(&words.join(" "))?.to_string()],
                ("scontrol", ["show", "hostname" | "hostnames", list @ ..]) => {
                    let list = list
                        .first()
                        .copied()
                        .or_else(|| self.state.get("SLURM_JOB_NODELIST")?.known().ok())?;
                    hostlist::expand(list).ok()?.iter().map(ToString::to_string).collect()
                }
                ("wc", ["-l"]) => vec![self.lines(&[])?.len().to_string()],
                ("uniq", files) => self.lines(files)?.into_iter().dedup().collect(),
                ("sort", ["-u", files @ ..]) => {
                    self.lines(files)?.into_iter().sorted().dedup().collect()
                }
                ("sort", files) => self.lines(files)?.into_iter().sorted().collect(),
                ("head", ["-n", count, files @ ..]) => {
                    self.lines(files)?.into_iter().take(count.parse().ok()?).collect()
                }
                ("head", [option, files @ ..]) => {
                    let count = option.strip_prefix('-')?.trim_start_matches('n').parse().ok()?;
                    self.lines(files)?.into_iter().take(count).collect()
                }
                _ => return None,
            };
        Some(lines.iter().map(|line| format!("{line}\n")).collect::<String>().into())
    }

    fn contents(&mut self, files: &[&str]) -> Text {
        let mut contents =
            if files.is_empty() { Text::clone(&self.input) } else { Text::default() };
        for &path in files {
            let content = self.read_file(&path.into());
            self.spend(steps_to_copy([&content]));
            contents.push(&content);
        }
        contents
    }

    fn lines(&mut self, files: &[&str]) -> Option<Vec<String>> {
        let contents = self.contents(files);
        Some(self.lines_of(&contents)?.map(str::to_owned).collect())
    }

    /// Nothing if they are unknown, or too many.
    pub(crate) fn lines_of<'t>(&mut self, text: &'t Text) -> Option<std::str::Lines<'t>> {
        let lines = text.known().ok()?.lines();
        self.spend(lines.clone().count() + text.shown().len() / BYTES_PER_STEP).then_some(lines)
    }

    fn seq(&mut self, bounds: &[i64]) -> Option<Vec<String>> {
        let (first, step, last) = match *bounds {
            [last] => (1, 1, last),
            [first, last] => (first, 1, last),
            [first, step, last] if step > 0 => (first, step, last),
            _ => return None,
        };
        if last < first {
            return Some(Vec::new());
        }
        Some(self.sequence(first, last, step, 0)?.map(|number| number.to_string()).collect())
    }
}
