//! A launch line in the shell's words, with all that a script must do before it.

use std::io::{self, Write};

use itertools::Itertools;
use rankplan_launchers::NamedHeader;
use rankplan_launchers::registry::HEADERS;
use rankplan_launchers::write::{
    Argument, Attachment, CopyFiles, Hosts, LaunchLine, LineError, Target,
};
use rankplan_model::cpuset::CpuSet;
use rankplan_model::prose::count;
use rankplan_model::quoting::quote;

use crate::error::{EmitError, vet};
use crate::marks::{NODES_COMMENT, TITLE_COMMENT};
use crate::renumbering::Renumbering;
use crate::scaling::{NODES_VARIABLE, ScalingLine, Tie, Total, is_uniform};
use crate::start::Start;
use crate::wrapper::{Wrapper, text_of};

pub struct Launch<'a> {
    pub line: LaunchLine,
    pub wrapper: Wrapper<'a>,
    start: Start<'a>,
    /// As [`ScalingLine::totals`], if the line follows the job's number of nodes.
    totals: Option<Vec<Option<(String, Total)>>>,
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

    pub fn start(&self) -> &Start<'a> {
        &self.start
    }

    /// The comments that say which plan it is.
    pub fn title(&self) -> String {
        let Target { plan, hosts, .. } = self.start.target;
        let machines = plan.machines.iter().map(|machine| machine.name.escape_debug()).join(", ");
        let title = format!("{TITLE_COMMENT}{machines}:\n# {}.", plan.summary());
        if self.start.header.scheduler.0.is_some() || !matches!(hosts, Hosts::Pending) {
            return title;
        }
        format!("{title}\n{NODES_COMMENT}{}", count(plan.node_count() as usize, "whole node"))
    }

    /// Lines that stop a job with another number of nodes, if there is a `tie` to the plan's.
    pub fn guard(&self, tie: Option<Tie>) -> String {
        let known = tie.zip(self.start.count_of_nodes());
        known.map(|(tie, count)| tie.guard(&count, self.start.target.plan)).unwrap_or_default()
    }

    /// Lines that stop a job which lacks the plan's CPUs. A header asks for whole nodes, and needs none.
    pub fn grant_check(&self) -> String {
        let plan = self.start.target.plan;
        let is_safe = self.start.header.scheduler.0.is_some() || self.line.keeps_to_grant;
        let ([machine], false) = (plan.machines.as_slice(), is_safe) else { return String::new() };
        let cpus = match machine.topology.guesses_numbers() {
            true => machine.topology.all_cpus(),
            false => CpuSet::union_of(plan.bindings().map(|rank| &rank.cpus)),
        };
        HEADERS.iter().filter_map(|scheduler| Some(scheduler.grant_check(&cpus)? + "\n")).collect()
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
        let name = self.line.attachment.as_ref().map_or(CopyFiles::VARIABLE, |file| file.name());
        match word {
            Argument::Path(before, "") => format!("\"{before}${name}\""),
            Argument::Path(before, after) => format!("\"{before}${{{name}}}{after}\""),
            Argument::Text(text) => quote(text).into_owned(),
        }
    }

    /// Lines that write the files which the launcher and the MPI read. `is_removed` takes the
    /// shell's one trap for its exit.
    pub fn attachment(&self, is_removed: bool) -> String {
        let (attachment, renumbering) = (self.line.attachment.as_ref(), self.start.renumbering);
        let names = attachment.map(|file| file.name()).into_iter();
        let names = names.chain(renumbering.map(|_| Renumbering::FILE_VARIABLE));
        let paths = names.map(|name| format!("\"${name}\"")).join(" ");
        let trap =
            (is_removed && !paths.is_empty()).then(|| format!("trap 'rm -f {paths}' EXIT\n"));
        let trap = trap.unwrap_or_default();
        let order = renumbering.map(Renumbering::lines).unwrap_or_default();
        match attachment {
            Some(file) => order + &text_of(|out| self.write_attachment(file.as_ref(), &trap, out)),
            None => order + &trap,
        }
    }

    fn write_attachment(
        &self,
        attachment: &dyn Attachment,
        trap: &str,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let (name, target) = (attachment.name(), &self.start.target);
        // Open MPI 5 cannot take a path with a colon, which TMPDIR might have.
        write!(out, "{name}=$(mktemp /tmp/{name}.XXXXXX) || exit\n{trap}")?;
        let list_hosts =
            self.start.header.scheduler.list_hosts().or(NamedHeader::usual().list_hosts());
        let lines = match self.totals {
            Some(_) => attachment.loop_over(NODES_VARIABLE, target),
            None => matches!(target.hosts, Hosts::Pending if is_uniform(target.plan))
                .then(|| attachment.loop_over(&target.plan.node_count().to_string(), target))
                .flatten()
                .or_else(|| attachment.loops(target, list_hosts?)),
        };
        if let Some(lines) = lines {
            return writeln!(out, "{}", lines.iter().format("\n"));
        }
        writeln!(out, "cat > \"${name}\" <<'END'")?;
        attachment.write(target, out)?;
        writeln!(out, "END")
    }
}
