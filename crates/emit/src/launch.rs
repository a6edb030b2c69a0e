//! A launch line in the shell's words, with all that a script must do before it.

use std::io::{self, Write};

use itertools::Itertools;
use rankplan_launchers::write::{Argument, Hosts, LaunchLine, LineError, Target};
use rankplan_launchers::{NamedHeader, NamedLauncher};
use rankplan_model::job::{Job, Site};
use rankplan_model::quoting::quote;

use crate::error::{EmitError, vet};
use crate::header::Header;
use crate::preload::PreloadLibrary;
use crate::scaling::{NODES_VARIABLE, ScalingLine, Total};
use crate::wrapper::Wrapper;

/// What a launch is written from.
#[derive(Clone, Copy)]
pub struct Start<'a> {
    pub launcher: NamedLauncher,
    pub target: Target<'a>,
    pub header: &'a Header,
    pub job: &'a Job,
    pub site: Option<&'a Site>,
    /// Where the library of `--preload` is.
    pub library: Option<&'a PreloadLibrary>,
}

pub struct Launch<'a> {
    pub line: LaunchLine,
    pub wrapper: Wrapper<'a>,
    start: Start<'a>,
    /// As [`ScalingLine::totals`], if the line follows the job's number of nodes.
    totals: Option<Vec<Option<(String, Total)>>>,
}

impl<'a> Start<'a> {
    fn line(&self, target: &Target) -> Result<LaunchLine, LineError> {
        let mut line =
            self.launcher.plainest_line(target, &self.header.place(self.job, self.site))?;
        let is_partial = target.plan.machines.iter().any(|it| !it.topology.disallowed.is_empty());
        line.ranks_bind_themselves |= line.launcher.counts_over_cgroup && is_partial;
        self.header.scheduler.0.iter().for_each(|scheduler| scheduler.adapt(&mut line, target));
        Ok(line)
    }
}

impl<'a> Launch<'a> {
    /// For the plan's own number of nodes. `programs` are those that the wrapper is to name itself.
    pub fn new(start: Start<'a>, programs: &'a [Vec<String>]) -> Result<Self, EmitError> {
        vet(&start.target, start.job)?;
        let line = start.line(&start.target)?;
        if line.needs_host_names() && matches!(start.target.hosts, Hosts::Unknown) {
            return Err(LineError::NoHosts.into());
        }
        Self::of(start, line, None, programs)
    }

    /// The same for any number of nodes, if the launcher can be told that.
    pub(crate) fn scaling(&self) -> Option<Self> {
        let start = self.start;
        let ScalingLine { line, totals } =
            ScalingLine::of(&start.target, |it| start.line(it).ok())?;
        let launch = Self::of(start, line, Some(totals), self.wrapper.programs).ok()?;
        (!launch.wrapper.lists_ranks()).then_some(launch)
    }

    fn of(
        start: Start<'a>,
        line: LaunchLine,
        totals: Option<Vec<Option<(String, Total)>>>,
        programs: &'a [Vec<String>],
    ) -> Result<Self, EmitError> {
        let wrapper = Wrapper::new(&start, &line, totals.is_some(), programs);
        wrapper.check_length()?;
        Ok(Self { line, wrapper, start, totals })
    }

    /// The launcher's words. `inherited` has the starts of those that the job's header makes needless.
    pub(crate) fn words(&self, inherited: &[&str]) -> Vec<String> {
        let totals =
            self.totals.iter().flatten().map(Option::as_ref).chain(std::iter::repeat(None));
        let is_inherited =
            |word: &Argument| inherited.iter().any(|start| word.with_path("").starts_with(start));
        let own = self.line.arguments.iter().zip(totals).filter(|(word, _)| !is_inherited(word));
        let own = own.map(|(word, total)| match total {
            Some((start, total)) if total.each == 1 => format!("{start}\"{}\"", total.spelt()),
            Some((start, total)) => format!("{start}{}", total.spelt()),
            None => self.spelt(word),
        });
        own.chain(self.forwarding(self.wrapper.forwarded())).collect()
    }

    /// The launcher's words that make variables reach every rank.
    pub fn forwarding(&self, names: Vec<String>) -> Vec<String> {
        let option = self.line.launcher.export_option;
        names.into_iter().filter_map(|name| Some([option?.to_owned(), name])).flatten().collect()
    }

    pub fn spelt(&self, word: &Argument) -> String {
        match (word, &self.line.attachment) {
            (Argument::Path(before, after), Some(file)) if after.is_empty() => {
                format!("\"{before}${}\"", file.name())
            }
            (Argument::Path(before, after), Some(file)) => {
                format!("\"{before}${{{}}}{after}\"", file.name())
            }
            _ => quote(&word.with_path("")).into_owned(),
        }
    }

    /// Writes the file that the launcher reads, if there is one. `is_removed` takes the shell's one
    /// trap for its exit.
    pub fn write_attachment(&self, is_removed: bool, out: &mut dyn Write) -> io::Result<()> {
        let Some(attachment) = &self.line.attachment else { return Ok(()) };
        let (name, target) = (attachment.name(), &self.start.target);
        // Open MPI 5 cannot take a path with a colon, which TMPDIR might have.
        writeln!(out, "{name}=$(mktemp /tmp/{name}.XXXXXX) || exit")?;
        if is_removed {
            writeln!(out, "trap 'rm -f \"${name}\"' EXIT")?;
        }
        let list_hosts =
            self.start.header.scheduler.list_hosts().or(NamedHeader::usual().list_hosts());
        let lines = match self.totals {
            Some(_) => attachment.loop_over(NODES_VARIABLE, target),
            None => list_hosts.and_then(|list| attachment.loops(target, list)),
        };
        if let Some(lines) = lines {
            return writeln!(out, "{}", lines.iter().format("\n"));
        }
        writeln!(out, "cat > \"${name}\" <<'END'")?;
        attachment.write(target, out)?;
        writeln!(out, "END")
    }
}
