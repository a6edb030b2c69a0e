//! What the small programs print that job scripts count and list their nodes with.

mod awk;
mod files;
mod filters;
mod flux;
mod gpus;
mod options;
mod output;
mod patterns;

use std::iter::repeat_n;

use itertools::Itertools;
use rankplan_model::hostlist;
use rankplan_model::source::{Text, Word};

use crate::interpreter::Shell;
use crate::limit::{BYTES_PER_STEP, steps_to_copy};

use output::as_output;
pub use output::{cpu_info, has_gaps, on_path};

impl Shell<'_> {
    /// Nothing for any other program, or for options that are not followed here.
    pub(crate) fn tool(&mut self, name: &str, arguments: &[Word]) -> Option<Text> {
        if let Some(output) = self.file_tool(name, arguments) {
            return Some(output);
        }
        let is_followed =
            filters::NAMES.contains(&name) || ["cat", "seq", "expr", "scontrol"].contains(&name);
        let is_readable = |word: &Word| self.state.has_written(word.shown());
        let unknown =
            arguments.iter().filter(|word| !is_readable(word)).find_map(|word| word.known().err());
        if let Some(cause) = unknown {
            return is_followed.then(|| Text::unknown_for(name, cause));
        }
        let words = arguments.iter().map(|word| word.shown()).collect_vec();
        let lines = match (name, words.as_slice()) {
            ("cat", _) if !words.iter().any(|word| word.starts_with('-')) => {
                return Some(self.contents(&words));
            }
            ("nproc", []) => {
                let limit = self.state.exported().find(|(name, _)| *name == "OMP_NUM_THREADS");
                vec![
                    limit.map_or(
                        self.state.processors.map(|it| it.granted.to_string()),
                        |(_, n)| n.known().ok().map(Into::into),
                    )?,
                ]
            }
            ("nproc", ["--all"]) | ("getconf", ["_NPROCESSORS_ONLN" | "_NPROCESSORS_CONF"]) => {
                vec![self.state.processors?.online.to_string()]
            }
            // Only a task of srun's is told its host.
            ("hostname", [] | ["-s"]) => {
                vec![self.state.get("SLURMD_NODENAME")?.known().ok()?.into()]
            }
            ("seq", _) => self.seq(&words)?,
            ("expr", _) => vec![self.arithmetic(&words.join(" "))?.to_string()],
            ("bc", []) => {
                let input = self.input.known().ok()?.trim().to_owned();
                input.chars().all(|c| c.is_ascii_digit() || "+-*/() ".contains(c)).then_some(())?;
                vec![self.arithmetic(&input)?.to_string()]
            }
            ("scontrol", ["show", "hostname" | "hostnames", list @ ..]) => {
                let own = || self.state.get("SLURM_JOB_NODELIST")?.known().ok();
                let hosts = hostlist::expand(list.first().copied().or_else(own)?).ok()?;
                hosts.iter().map(ToString::to_string).collect()
            }
            ("srun", [program] | [program, "-s"]) if program.ends_with("hostname") => {
                self.host_of_each_task()?
            }
            ("flux", _) => vec![flux::answer(&words, self.state.resources?)?],
            ("nvidia-smi" | "rocm-smi", _) => gpus::listing(name, &words, self.state.gpus?)?,
            _ if is_followed => return self.filter(name, &words),
            _ => return None,
        };
        Some(as_output(&lines))
    }

    /// What a bare `srun hostname` prints, in the order of the nodes.
    fn host_of_each_task(&mut self) -> Option<Vec<String>> {
        let value = |name| self.state.get(name)?.known().ok();
        let hosts = hostlist::expand(value("SLURM_JOB_NODELIST")?).ok()?;
        // Only a job that asks for tasks starts as many as it announces.
        let runs =
            value("SLURM_NTASKS").and(value("SLURM_TASKS_PER_NODE"))?.split(',').map(|run| {
                let (tasks, nodes) =
                    run.trim_end_matches(')').split_once("(x").unwrap_or((run, "1"));
                Some(repeat_n(tasks.parse::<u16>().ok()?, nodes.parse().ok()?))
            });
        let counts = runs.collect::<Option<Vec<_>>>()?.into_iter().flatten();
        let each = hosts.iter().zip(counts.map(usize::from)).collect_vec();
        self.spend(each.iter().map(|(_, tasks)| 1 + tasks).sum()).then_some(())?;
        Some(each.into_iter().flat_map(|(host, tasks)| repeat_n(host.to_string(), tasks)).collect())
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

    /// Nothing if they are unknown, or too many.
    pub(crate) fn lines_of<'t>(&mut self, text: &'t Text) -> Option<std::str::Lines<'t>> {
        let lines = text.known().ok()?.lines();
        self.spend(lines.clone().count() + text.shown().len() / BYTES_PER_STEP).then_some(lines)
    }

    fn seq(&mut self, words: &[&str]) -> Option<Vec<String>> {
        let options = options::Options::read(words, "s", "")?;
        let bounds: Vec<i64> =
            options.operands.iter().map(|word| word.parse().ok()).collect::<Option<_>>()?;
        let (first, step, last) = match bounds[..] {
            [last] => (1, 1, last),
            [first, last] => (first, 1, last),
            [first, step, last] if step > 0 => (first, step, last),
            _ => return None,
        };
        if last < first {
            return Some(Vec::new());
        }
        let separator = options.value('s').unwrap_or("\n");
        Some(vec![self.sequence(first, last, step, separator.len())?.join(separator)])
    }
}
