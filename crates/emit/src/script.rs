//! A complete bash script, which needs no rankplan where it runs.

use std::io::{self, Write};

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::job::Job;
use rankplan_model::prose::count;
use rankplan_model::quoting::{self, quote};
use rankplan_model::release::Launcher;

use super::header::{Header, HeaderKind, slurm_tasks_per_node};
use super::rankfile::{NodeName, Rankfile};
use super::wrapper::Wrapper;
use super::{Attachment, CPU_COUNTS, EmitError, Hosts, LaunchLine, PreloadLibrary, Target, Word};

/// A larger job's rankfile is written by loops, so that the script stays short.
const MAX_RANKS_WRITTEN_OUT: u32 = 128;
/// Says what a script without a header needs, to its readers and to `check`.
pub const NODES_COMMENT: &str = "# Allocation: ";
const WIDTH: usize = 96;

pub struct Script<'a> {
    target: Target<'a>,
    header: HeaderKind,
    directives: Vec<String>,
    wrapper: Wrapper<'a>,
    line: LaunchLine<'a>,
}

impl<'a> Script<'a> {
    /// `programs` has the words of each of the plan's programs.
    pub fn new(
        target: Target<'a>,
        header: &Header,
        job: &Job,
        programs: &'a [Vec<String>],
    ) -> Result<Self, EmitError> {
        target.check(job)?;
        let wrapper = Wrapper::new(&target, job, header.kind, programs);
        let mut line = target.launch_line()?;
        // Open MPI counts slots over the cgroup that it finds, which may not be the plan's.
        let is_partial = target.plan.machines.iter().any(|it| !it.topology.disallowed.is_empty());
        line.ranks_bind_themselves |= line.is_open_mpis() && is_partial;
        wrapper.check_length(&line)?;
        line.forward(&wrapper.forwarded(&line).iter().map(String::as_str).collect_vec());
        if header.kind == HeaderKind::Sbatch && slurm_tasks_per_node(&target) < target.fullest() {
            line.widen_slurm_slots(&target, target.plan.node_count() as usize);
        }
        if header.kind == HeaderKind::Sbatch {
            line.start_intel_through_slurm(&target);
        }
        if line.needs_host_names() && matches!(target.hosts, Hosts::Unknown) {
            return Err(EmitError::NoHosts);
        }
        Ok(Self { directives: header.lines(&target)?, header: header.kind, target, wrapper, line })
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
        match (self.header, self.target.hosts) {
            (HeaderKind::Pbs, _) => writeln!(out, "\ncd \"$PBS_O_WORKDIR\" || exit")?,
            (HeaderKind::None, Hosts::Pending) | (HeaderKind::Flux, _) => {
                let nodes = count(self.target.plan.node_count() as usize, "whole node");
                writeln!(out, "{NODES_COMMENT}{nodes}")?;
            }
            _ => {}
        }
        self.write_grant_check(out)?;
        self.wrapper.write_variables(&self.line, out)?;
        let is_wrapped = self.wrapper.is_needed(&self.line);
        if is_wrapped {
            self.wrapper.write_function(&self.line, out)?;
        }
        if let Some(attachment) = &self.line.attachment {
            self.write_attachment(attachment, out)?;
        }
        writeln!(out)?;
        if !self.line.unset.is_empty() {
            writeln!(
                out,
                "# A CPU count per task would shrink the step, and the masks would lie outside it."
            )?;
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

    /// Where Slurm has no cgroups, any launcher but srun can bind outside the job. A header asks
    /// for whole nodes.
    fn write_grant_check(&self, out: &mut dyn Write) -> io::Result<()> {
        let Target { plan, launcher, .. } = self.target;
        let is_safe = self.header != HeaderKind::None
            || launcher == Launcher::Flux
            || launcher == Launcher::Srun && !self.line.ranks_bind_themselves;
        let ([machine], false) = (plan.machines.as_slice(), is_safe) else { return Ok(()) };
        let cpus = match machine.topology.guesses_numbers() {
            true => machine.topology.all_cpus(),
            false => CpuSet::union_of(plan.bindings().map(|rank| &rank.cpus)),
        };
        let unset = CPU_COUNTS.join(" ") + " SLURM_NTASKS_PER_GPU";
        writeln!(
            out,
            r#"
# Inside a job of Slurm's, each node must grant the plan's CPUs. Any others are another job's.
each_cpu() {{ tr , '\n' | awk -F- '{{ for (cpu = $1 + 0; cpu <= $NF; cpu++) print cpu }}'; }}
if [[ -n ${{SLURM_JOB_ID:-}} ]]; then
    for granted in $(unset {unset}
        srun --overlap --mpi=none --gres=none --cpu-bind=none --ntasks="$SLURM_JOB_NUM_NODES" \
            --ntasks-per-node=1 sh -c 'taskset -cp $$' </dev/null | sed 's/.* //'); do
        if each_cpu <<<{cpus} | grep -qvxFf <(each_cpu <<<"$granted"); then
            echo "error: this script needs CPUs {cpus}; ask for whole nodes, or use rankplan run" >&2
            exit 1
        fi
    done
fi"#
        )
    }

    /// The launcher's words, with each option beside its value.
    fn options(&self) -> impl Iterator<Item = String> {
        let words = self.line.words.iter().map(|word| self.spelt(word));
        words.coalesce(|a, b| if b.starts_with('-') { Err((a, b)) } else { Ok(format!("{a} {b}")) })
    }

    fn spelt(&self, word: &Word) -> String {
        match (word, &self.line.attachment) {
            (Word::Path(before, after), Some(file)) => {
                format!("\"{before}${{{}}}{after}\"", file.name())
            }
            _ => quote(&word.with_path("")).into_owned(),
        }
    }

    fn write_attachment(&self, attachment: &Attachment, out: &mut dyn Write) -> io::Result<()> {
        let name = attachment.name();
        // Open MPI 5 cannot take a path with a colon, which TMPDIR might have.
        writeln!(
            out,
            "\n{name}=$(mktemp /tmp/{name}.XXXXXX) || exit\ntrap 'rm -f \"${name}\"' EXIT"
        )?;
        match (attachment, self.target.hosts) {
            (Attachment::Rankfile(rankfile), _) if self.loops_are_shorter() => {
                self.write_rankfile_loops(rankfile, out)
            }
            (&Attachment::HostCounts(separator), Hosts::Pending) => {
                self.write_host_loops(separator, out)
            }
            _ => {
                writeln!(out, "cat > \"${name}\" <<'END'")?;
                attachment.write(&self.target, out)?;
                writeln!(out, "END")
            }
        }
    }

    fn loops_are_shorter(&self) -> bool {
        const LINES_OF_A_LOOP: usize = 5;
        let ranks = self.target.plan.rank_count();
        ranks > MAX_RANKS_WRITTEN_OUT
            && ranks as usize > self.target.plan.deals().count() * LINES_OF_A_LOOP
    }

    fn write_rankfile_loops(&self, rankfile: &Rankfile, out: &mut dyn Write) -> io::Result<()> {
        rankfile.assumptions().iter().skip(1).try_for_each(|line| writeln!(out, "{line}"))?;
        writeln!(out, "rank=0")?;
        self.excuse_appends(out)?;
        for deal in self.target.plan.deals() {
            let (first, last) = (deal.first_node, deal.first_node + deal.nodes - 1);
            let hosts = match rankfile.name(first) {
                NodeName::Relative(_) if first < last => vec![format!("+n{{{first}..{last}}}")],
                _ => (first..=last).map(|node| rankfile.name(node).to_string()).collect(),
            };
            let slots = &rankfile.slots[deal.first_binding..][..deal.ranks_each as usize];
            if hosts.len() == 1 || slots.len() == 1 {
                writeln!(out, "# shellcheck disable=SC2043")?;
            }
            writeln!(out, "for host in {}; do", wrap(hosts, " \\\n        "))?;
            writeln!(
                out,
                "    for slots in {}; do",
                wrap(slots.iter().cloned(), " \\\n            ")
            )?;
            writeln!(
                out,
                "        echo \"rank $((rank++))=$host slot=$slots\"\n    done\ndone >> \"$rankfile\""
            )?;
        }
        Ok(())
    }

    /// shellcheck would rather see three appends to one file as one group.
    fn excuse_appends(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.target.plan.deals().count() > 2 {
            writeln!(out, "# shellcheck disable=SC2129")?;
        }
        Ok(())
    }

    fn write_host_loops(&self, separator: char, out: &mut dyn Write) -> io::Result<()> {
        let list = match self.header {
            HeaderKind::Pbs => "uniq \"$PBS_NODEFILE\"",
            HeaderKind::Sbatch | HeaderKind::Flux | HeaderKind::None => "scontrol show hostnames",
        };
        writeln!(out, "mapfile -t hosts < <({list})")?;
        self.excuse_appends(out)?;
        for deal in self.target.plan.deals() {
            let (first, nodes, ranks) = (deal.first_node, deal.nodes, deal.ranks_each);
            writeln!(
                out,
                "printf '%s{separator}{ranks}\\n' \"${{hosts[@]:{first}:{nodes}}}\" >> \"$hostfile\""
            )?;
        }
        Ok(())
    }
}

/// Joins words with spaces, and with `line_break` where a line would get too long.
pub fn wrap(words: impl IntoIterator<Item = String>, line_break: &str) -> String {
    let fits = |line: &str, word: &str| line.len() + word.len() + line_break.len() < WIDTH;
    let mut lines = words.into_iter().coalesce(|line, word| {
        if fits(&line, &word) { Ok(format!("{line} {word}")) } else { Err((line, word)) }
    });
    lines.join(line_break)
}
