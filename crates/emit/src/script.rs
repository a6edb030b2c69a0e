//! A complete bash script, which needs no rankplan where it runs.

use std::io::{self, Write};

use itertools::Itertools;
use rankplan_launchers::registry::HEADERS;
use rankplan_launchers::write::{Hosts, Tie as LauncherTie};
use rankplan_launchers::{HeaderWriter, NamedHeader};
use rankplan_model::cpuset::CpuSet;
use rankplan_model::prose::count;
use rankplan_model::quoting::{self, wrap};
use rankplan_planner::Subject;

use crate::error::EmitError;
use crate::launch::{Launch, Start};
use crate::marks::{self, NODES_COMMENT};
use crate::scaling::{NODES_VARIABLE, Tie};

/// Stands for a program that was not named. Its last word tells `check` that it holds no options.
const GIVEN_PROGRAM: &str = r#""${@:?missing program}""#;
const ABOUT_GIVEN_PROGRAM: &str =
    "# Give the program as this script's arguments, or write it in place of the last word.\n";

pub struct Script<'a> {
    start: Start<'a>,
    directives: Vec<String>,
    setup: Vec<String>,
    launch: Launch<'a>,
    /// Nothing if the script is for no scheduler's job.
    size: Option<Size>,
}

struct Size {
    /// The shell's word for the job's number of nodes.
    count: String,
    /// Nothing if the script follows that number.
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
        let size = scheduler_of(&start).map(|scheduler| {
            let tie = Tie::of(subject, &start.target, programs)
                .or_else(|| header.counts_whole_job(&start.target).then_some(Tie::Header))
                .or_else(|| {
                    let scaling = launch.scaling().map(|scaling| launch = scaling);
                    scaling.is_none().then_some(Tie::Line)
                });
            Size { count: scheduler.count_nodes(start.target.plan.node_count()), tie }
        });
        let setup = header.setup.iter().chain(setup).cloned().collect();
        Ok(Self { start, directives, setup, launch, size })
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

        let mut own_part = Vec::new();
        self.write_own_part(&mut own_part)?;
        late.into_iter().try_for_each(|variable| writeln!(own_part, "{}", export(variable)))?;
        let own_part = marks::own_part(&String::from_utf8_lossy(&own_part));

        let command = self.command();
        let counted = self.size.iter().filter(|_| {
            let texts = variables.iter().chain([&own_part, &command]);
            self.follows() && texts.into_iter().any(|text| uses_node_count(text))
        });
        let counted = counted.map(|size| format!("{NODES_VARIABLE}={}", size.count)).collect_vec();
        let paragraphs = [
            { directives }.join("\n"),
            self.title(),
            { setup }.join("\n"),
            counted.iter().chain(&variables).join("\n"),
            own_part,
            command,
        ];
        writeln!(out, "{}", paragraphs.iter().filter(|it| !it.is_empty()).format("\n\n"))
    }

    fn follows(&self) -> bool {
        self.size.as_ref().is_some_and(|size| size.tie.is_none())
    }

    fn title(&self) -> String {
        let target = &self.start.target;
        let title = marks::title(target.plan);
        if self.start.header.scheduler.0.is_some() || !matches!(target.hosts, Hosts::Pending) {
            return title;
        }
        format!(
            "{title}\n{NODES_COMMENT}{}",
            count(target.plan.node_count() as usize, "whole node")
        )
    }

    /// All that is more than a variable or a launch line.
    fn write_own_part(&self, out: &mut dyn Write) -> io::Result<()> {
        let (line, wrapper) = (&self.launch.line, &self.launch.wrapper);
        if let Some(Size { count, tie: Some(tie) }) = &self.size {
            tie.write_guard(count, self.start.target.plan, out)?;
        }
        self.write_grant_check(out)?;
        if wrapper.is_needed() {
            wrapper.write(out)?;
        }
        self.launch.write_attachment(true, out)?;
        if !line.unset.is_empty() {
            writeln!(out, "# {}\nunset {}", line.why_unset, line.unset.join(" "))?;
        }
        Ok(())
    }

    /// The script may be started in any job. A header asks for whole nodes, and so needs no check.
    fn write_grant_check(&self, out: &mut dyn Write) -> io::Result<()> {
        let plan = self.start.target.plan;
        let is_safe = self.start.header.scheduler.0.is_some() || self.launch.line.keeps_to_grant;
        let ([machine], false) = (plan.machines.as_slice(), is_safe) else { return Ok(()) };
        let cpus = match machine.topology.guesses_numbers() {
            true => machine.topology.all_cpus(),
            false => CpuSet::union_of(plan.bindings().map(|rank| &rank.cpus)),
        };
        let mut checks = HEADERS.iter().filter_map(|scheduler| scheduler.grant_check(&cpus));
        checks.try_for_each(|check| writeln!(out, "{check}"))
    }

    fn command(&self) -> String {
        let wrapper = &self.launch.wrapper;
        let scheduler = self.start.header.scheduler.0.filter(|_| self.follows());
        let inherited = scheduler.map(|it| it.inherited(&self.launch.line, &self.directives));
        let words = self.launch.words(inherited.unwrap_or_default()).into_iter();
        // Each option stays beside its value.
        let options = words
            .coalesce(|a, b| if b.starts_with('-') { Err((a, b)) } else { Ok(format!("{a} {b}")) });
        let program = match wrapper.programs {
            _ if wrapper.names_programs() => None,
            [] => Some(GIVEN_PROGRAM.to_owned()),
            [program, ..] => Some(quoting::join(program)),
        };
        let call = wrapper.is_needed().then(|| wrapper.call());
        let comment = if wrapper.programs.is_empty() { ABOUT_GIVEN_PROGRAM } else { "" };
        comment.to_owned() + &wrap(options.chain(call).chain(program), " \\\n    ")
    }
}

/// The scheduler whose job the script runs in, as far as that is known.
fn scheduler_of(start: &Start) -> Option<&'static dyn HeaderWriter> {
    let usual = NamedHeader::usual().0?;
    let is_usual = |tie: LauncherTie| tie.scheduler() == usual.name();
    let needs_job = matches!(start.target.hosts, Hosts::Pending)
        && start.target.plan.node_count() > 1
        && start.launcher.scheduler().is_none_or(is_usual);
    start.header.scheduler.0.or(needs_job.then_some(usual))
}

fn uses_node_count(text: &str) -> bool {
    ["$", "$((", "< "].iter().any(|before| text.contains(&format!("{before}{NODES_VARIABLE}")))
}
