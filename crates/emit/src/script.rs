//! A complete bash script, which needs no rankplan where it runs.

use std::io::{self, Write};

use itertools::Itertools;
use rankplan_launchers::registry::HEADERS;
use rankplan_launchers::write::{Argument, Attachment, Hosts, LaunchLine, LineError, Target};
use rankplan_launchers::{NamedHeader, NamedLauncher};
use rankplan_model::cpuset::CpuSet;
use rankplan_model::job::Job;
use rankplan_model::prose::count;
use rankplan_model::quoting::{self, quote, wrap};

use crate::error::{EmitError, vet};
use crate::header::Header;
use crate::preload::PreloadLibrary;
use crate::wrapper::Wrapper;

/// Says what a script without a header needs, to its readers and to `check`.
pub const NODES_COMMENT: &str = "# Allocation: ";

pub struct Script<'a> {
    target: Target<'a>,
    header: NamedHeader,
    directives: Vec<String>,
    wrapper: Wrapper<'a>,
    line: LaunchLine,
}

impl<'a> Script<'a> {
    /// `programs` has the words of each of the plan's programs.
    pub fn new(
        launcher: NamedLauncher,
        target: Target<'a>,
        header: &Header,
        job: &Job,
        programs: &'a [Vec<String>],
    ) -> Result<Self, EmitError> {
        vet(&target, job)?;
        let wrapper = Wrapper::new(launcher, &target, job, header.scheduler, programs);
        let mut line = launcher.launch_line(&target)?;
        let is_partial = target.plan.machines.iter().any(|it| !it.topology.disallowed.is_empty());
        line.ranks_bind_themselves |= line.launcher.counts_over_cgroup && is_partial;
        wrapper.check_length(&line)?;
        line.forward(wrapper.forwarded(&line).iter().map(String::as_str));
        if let Some(scheduler) = header.scheduler.0 {
            scheduler.adapt(&mut line, &target);
        }
        if line.needs_host_names() && matches!(target.hosts, Hosts::Unknown) {
            return Err(LineError::NoHosts.into());
        }
        let directives = header.lines(&target)?;
        Ok(Self { target, header: header.scheduler, directives, wrapper, line })
    }

    /// Says where the library of `--preload` is.
    pub fn loading(mut self, library: Option<PreloadLibrary>) -> Self {
        self.wrapper.library = library.or(self.wrapper.library);
        self
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "#!/bin/bash")?;
        self.directives.iter().try_for_each(|directive| writeln!(out, "{directive}"))?;
        let machines =
            self.target.plan.machines.iter().map(|machine| machine.name.escape_debug()).join(", ");
        writeln!(
            out,
            "\n# Planned by rankplan for {machines}:\n# {}.",
            self.target.plan.summary()
        )?;
        let format = self.header.0.map(|scheduler| scheduler.format());
        if format.is_none() && matches!(self.target.hosts, Hosts::Pending) {
            let nodes = count(self.target.plan.node_count() as usize, "whole node");
            writeln!(out, "{NODES_COMMENT}{nodes}")?;
        }
        if let Some(prologue) = format.and_then(|format| format.prologue) {
            writeln!(out, "\n{prologue}")?;
        }
        self.write_grant_check(out)?;
        self.wrapper.write_variables(&self.line, out)?;
        let is_wrapped = self.wrapper.is_needed(&self.line);
        if is_wrapped {
            self.wrapper.write_function(&self.line, out)?;
        }
        if let Some(attachment) = &self.line.attachment {
            self.write_attachment(attachment.as_ref(), out)?;
        }
        writeln!(out)?;
        if !self.line.unset.is_empty() {
            writeln!(out, "# {}", self.line.why_unset)?;
            writeln!(out, "unset {}", self.line.unset.join(" "))?;
        }
        for (name, value) in &self.line.variables {
            writeln!(out, "export {name}={}", self.spelt(value))?;
        }
        let program = if is_wrapped {
            self.wrapper.call(&self.line)
        } else {
            quoting::join(&self.wrapper.programs[0])
        };
        writeln!(out, "{}", wrap(self.options().chain([program]), " \\\n    "))
    }

    /// The script may be started in any job. A header asks for whole nodes, and so needs no check.
    fn write_grant_check(&self, out: &mut dyn Write) -> io::Result<()> {
        let (plan, is_safe) =
            (self.target.plan, self.header.0.is_some() || self.line.keeps_to_grant);
        let ([machine], false) = (plan.machines.as_slice(), is_safe) else { return Ok(()) };
        let cpus = match machine.topology.guesses_numbers() {
            true => machine.topology.all_cpus(),
            false => CpuSet::union_of(plan.bindings().map(|rank| &rank.cpus)),
        };
        let mut checks = HEADERS.iter().filter_map(|scheduler| scheduler.grant_check(&cpus));
        checks.try_for_each(|check| writeln!(out, "{check}"))
    }

    /// The launcher's words, with each option beside its value.
    fn options(&self) -> impl Iterator<Item = String> {
        let words = self.line.arguments.iter().map(|word| self.spelt(word));
        words.coalesce(|a, b| if b.starts_with('-') { Err((a, b)) } else { Ok(format!("{a} {b}")) })
    }

    fn spelt(&self, word: &Argument) -> String {
        match (word, &self.line.attachment) {
            (Argument::Path(before, after), Some(file)) => {
                format!("\"{before}${{{}}}{after}\"", file.name())
            }
            _ => quote(&word.with_path("")).into_owned(),
        }
    }

    fn write_attachment(&self, attachment: &dyn Attachment, out: &mut dyn Write) -> io::Result<()> {
        let name = attachment.name();
        // Open MPI 5 cannot take a path with a colon, which TMPDIR might have.
        writeln!(
            out,
            "\n{name}=$(mktemp /tmp/{name}.XXXXXX) || exit\ntrap 'rm -f \"${name}\"' EXIT"
        )?;
        let list_hosts = self.header.list_hosts().or(NamedHeader::usual().list_hosts());
        if let Some(lines) = list_hosts.and_then(|list| attachment.loops(&self.target, list)) {
            return writeln!(out, "{}", lines.iter().format("\n"));
        }
        writeln!(out, "cat > \"${name}\" <<'END'")?;
        attachment.write(&self.target, out)?;
        writeln!(out, "END")
    }
}
