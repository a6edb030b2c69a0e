//! A complete bash script, which needs no rankplan where it runs.

use std::io::{self, Write};

use itertools::Itertools;
use rankplan_model::quoting::wrap;
use rankplan_planner::Subject;

use crate::copies::CopyLoop;
use crate::error::EmitError;
use crate::launch::Launch;
use crate::marks;
use crate::scaling::{NODES_VARIABLE, Tie};
use crate::start::Start;

/// Stands for a program that was not named. Its last word tells `check` that it holds no options.
const GIVEN_PROGRAM: &str = r#""${@:?missing program}""#;
const ABOUT_GIVEN_PROGRAM: &str =
    "# Give the program as this script's arguments, or write it in place of the last word.\n";

/// A `$` is quoted to stay text, which shellcheck takes for a slip.
pub(crate) const KEEP_QUOTED: &str = "# shellcheck disable=SC2016\n";

pub struct Script<'a> {
    start: Start<'a>,
    directives: Vec<String>,
    setup: Vec<String>,
    launch: Launch<'a>,
    /// Nothing if the script follows its job's number of nodes, or is for no scheduler's job.
    tie: Option<Tie>,
}

impl<'a> Script<'a> {
    /// `programs` has the words of each of the plan's programs. Without any, the script starts its
    /// own arguments. `setup` is the user's shell code.
    pub fn new(
        start: Start<'a>,
        subject: &Subject,
        programs: &'a [Vec<String>],
        setup: &[String],
    ) -> Result<Self, EmitError> {
        let (header, mut launch) = (start.header, Launch::new(start, programs)?);
        let directives = header.lines(&start.target)?;
        let tie = start.count_of_nodes().and_then(|_| {
            Tie::of(subject, &start, programs).or_else(|| {
                let scaling = launch.scaling().map(|scaling| launch = scaling);
                scaling.is_none().then_some(Tie::Line)
            })
        });
        let setup = header.setup.iter().chain(setup).cloned().collect();
        Ok(Self { start, directives, setup, launch, tie })
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let (line, wrapper) = (&self.launch.line, &self.launch.wrapper);
        let directives =
            ["#!/bin/bash"].into_iter().chain(self.directives.iter().map(AsRef::as_ref));
        let prologue =
            self.start.header.scheduler.0.and_then(|scheduler| scheduler.format().prologue);
        let setup = prologue.into_iter().chain(self.setup.iter().map(AsRef::as_ref));

        let own = line.variables.iter().map(|(name, it)| (name.to_string(), self.launch.spelt(it)));
        let (late, early): (Vec<_>, Vec<_>) = own.partition(|(_, value)| value.contains('$'));
        let export = |(name, value): (String, String)| format!("export {name}={value}");
        let mut variables = wrapper.variables().into_iter().chain(early).map(export).collect_vec();
        if wrapper.clears_thread_count {
            variables.push("unset OMP_NUM_THREADS # The program's flags give its threads.".into());
        }

        let mut late = late.into_iter().map(export);
        let (own_part, command) = match self.start.target.plan.copies {
            1 => (self.own_lines() + &late.map(|it| it + "\n").join(""), self.command("")),
            _ => {
                let copies = CopyLoop { launch: &self.launch };
                let command = copies.around(&mut late, &self.command(CopyLoop::INDENT));
                (self.own_lines() + &copies.preparation(), command)
            }
        };
        let own_part = marks::own_part(&own_part);
        let count = self.start.count_of_nodes().filter(|_| self.tie.is_none());
        let count = count.filter(|_| {
            variables.iter().chain([&own_part, &command]).any(|text| uses_node_count(text))
        });
        let counted = count.map(|count| format!("{NODES_VARIABLE}={count}"));
        let paragraphs = [
            { directives }.join("\n"),
            self.launch.title(),
            { setup }.join("\n"),
            counted.iter().chain(&variables).join("\n"),
            own_part,
            command,
        ];
        writeln!(out, "{}", paragraphs.iter().filter(|it| !it.is_empty()).format("\n\n"))
    }

    /// All that is more than a variable or a launch line.
    fn own_lines(&self) -> String {
        let Launch { line, wrapper, .. } = &self.launch;
        let unset = || format!("# {}\nunset {}\n", line.why_unset, line.unset.join(" "));
        let parts = [
            Some(self.launch.guard(self.tie) + &self.launch.grant_check()),
            wrapper.is_needed().then(|| wrapper.text()),
            Some(self.launch.attachment(true)),
            (!line.unset.is_empty()).then(unset),
        ];
        parts.into_iter().flatten().collect()
    }

    /// Each of its lines starts with `indent`.
    fn command(&self, indent: &str) -> String {
        let wrapper = &self.launch.wrapper;
        let scheduler = self.start.header.scheduler.0.filter(|_| self.tie.is_none());
        let inherited = scheduler.map(|it| it.inherited(&self.launch.line, &self.directives));
        let words = self.launch.words(inherited.unwrap_or_default()).into_iter();
        // Each option stays beside its value.
        let options = words
            .coalesce(|a, b| if b.starts_with('-') { Err((a, b)) } else { Ok(format!("{a} {b}")) });
        let program = match wrapper.programs {
            _ if wrapper.names_programs() => None,
            [] => Some(GIVEN_PROGRAM.to_owned()),
            [program, ..] => Some(wrapper.spelt(program)),
        };
        let call = wrapper.is_needed().then(|| wrapper.call());
        let comment = match wrapper.programs {
            [] => Some(ABOUT_GIVEN_PROGRAM),
            [words, ..] if program.is_some() && words.iter().any(|it| it.contains(['$', '`'])) => {
                Some(KEEP_QUOTED)
            }
            _ => None,
        };
        let comment = comment.map(|line| format!("{indent}{line}")).unwrap_or_default();
        let words = wrap(options.chain(call).chain(program), &format!(" \\\n    {indent}"));
        format!("{comment}{indent}{words}")
    }
}

fn uses_node_count(text: &str) -> bool {
    ["$", "$((", "< "].iter().any(|before| text.contains(&format!("{before}{NODES_VARIABLE}")))
}
