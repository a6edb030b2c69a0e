//! Gives the ranks of a script without a header their GPUs, inside whatever a scheduler has granted.

use std::io::{self, Write};

use itertools::Itertools;
use rankplan_launchers::registry::job_variables;
use rankplan_model::job::GpuVisibility;
use rankplan_model::prose::count;
use rankplan_model::quoting::wrap;
use rankplan_model::topology::Vendor;

use super::array::array;
use crate::gpus::{GpuSetup, OWN_GPUS, VISIBILITY_VARIABLES};

/// A launcher that is told to bind no GPUs may take the list away from the ranks, so it travels in this.
pub const GRANT: &str = "RANKPLAN_GRANTED_GPUS";
pub const FUNCTION_NAME: &str = "take_grant";

pub fn write_function(vendors: &[Vendor], out: &mut dyn Write) -> io::Result<()> {
    let marks = wrap(job_variables(|it| it.marks).map(|name| format!("${{{name}:-}}")), "\\\n");
    let sources = vendors.iter().flat_map(|vendor| vendor.lists_of_schedulers()).unique();
    let list = first_set(sources.collect_vec().into_iter(), format!("${{{GRANT}:-}}"));
    writeln!(
        out,
        r#"# A list of GPUs that a scheduler set is the job's grant, and no choice of the user's.
{FUNCTION_NAME}() {{
    [[ -n "{marks}" ]] || return 0
    {GRANT}={list}
    unset {variables}
}}
export {GRANT}=
{FUNCTION_NAME}"#,
        marks = marks.replace(' ', ""),
        variables = wrap(VISIBILITY_VARIABLES.map(str::to_owned), " \\\n        "),
    )
}

/// The first lines about GPUs inside `start_rank`.
pub fn write_reading(out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "    {FUNCTION_NAME}\n    local granted=()")?;
    writeln!(out, "    [[ -z ${GRANT} ]] || IFS=, read -ra granted <<<\"${GRANT}\"")
}

/// The GPUs of one vendor, whose arrays `visible` and `own` and counts `cards` and `entries` are set.
pub struct Choice<'a> {
    /// By place.
    pub setups: &'a [Option<&'a GpuSetup>],
    pub visibility: GpuVisibility,
    /// One MPI job on one node can make do with some of its GPUs.
    pub can_take_part: bool,
}

impl Choice<'_> {
    /// `first` is any of the setups.
    pub fn write(&self, first: &GpuSetup, out: &mut dyn Write) -> io::Result<()> {
        self.write_partial_grant(out)?;
        let own = format!("    [[ -z ${{own[place]}} ]] || export {OWN_GPUS}=${{own[place]}}");
        let Some(variable) = first.vendor.visibility_variable() else {
            return writeln!(out, "{own}");
        };
        if !first.ordering.is_empty() {
            let each = first.ordering.iter().map(|(name, it)| format!("{name}=${{{name}:-{it}}}"));
            writeln!(out, "    # This would change what a list of the user's means.")?;
            writeln!(out, "    [[ -n ${{{variable}:-}} ]] || export {}", each.format(" "))?;
        }
        let lists = first.vendor.lists_obeyed().iter().map(|name| format!("${{{name}:-}}"));
        let lists = lists.collect_vec();
        if lists.len() > 1 {
            writeln!(
                out,
                "    # A list of the user's in these would count within the rank's own."
            )?;
            writeln!(out, "    [[ -z {} ]] || visible[place]=''", lists[1..].concat())?;
        }
        if self.visibility == GpuVisibility::All {
            let slots = values(self.setups, |setup| setup.slots.iter().join(","));
            writeln!(out, "    [[ -z {} ]] || own={}", lists.concat(), array(slots, "        "))?;
        }
        writeln!(out, "{own}\n    export {variable}=${{{variable}:-${{visible[place]}}}}")?;
        // An empty list hides every GPU.
        writeln!(out, "    [[ -n ${variable} ]] || unset {variable}")
    }

    /// With only some of a node's GPUs, the ranks take those in turn.
    fn write_partial_grant(&self, out: &mut dyn Write) -> io::Result<()> {
        let slots = self.setups.iter().flatten().flat_map(|setup| &setup.slots);
        let needed = slots.max().map_or(0, |it| it + 1);
        let counted = first_set(job_variables(|it| it.gpu_count), "cards".into());
        writeln!(
            out,
            "    if (({counted} < cards || ${{#granted[@]}} > 0 && ${{#granted[@]}} < entries)); then"
        )?;
        let refuse = |indent: &str, need: String, out: &mut dyn Write| {
            writeln!(out, "{indent}echo \"{}\" >&2\n{indent}exit 1", refusal(&need))
        };
        // The list may be the first node's, which some launchers hand to all.
        if !self.can_take_part {
            refuse("        ", ALL_GPUS.into(), out)?;
            return writeln!(out, "    fi");
        }
        writeln!(out, "        if ((${{#granted[@]}} < {needed})); then")?;
        refuse("            ", count(needed, "GPU"), out)?;
        writeln!(out, "        fi")?;
        let listed = |entry: fn(&usize) -> String| {
            let each = values(self.setups, |setup| setup.slots.iter().map(entry).join(","));
            format!("({})", wrap(each.map(|list| format!("\"{list}\"")), "\n            "))
        };
        if self.visibility == GpuVisibility::Own {
            writeln!(out, "        own={}", listed(|slot| format!("${{granted[{slot}]}}")))?;
            writeln!(out, "        visible=(\"${{own[@]}}\")\n    fi")
        } else {
            writeln!(out, "        own={}", listed(usize::to_string))?;
            writeln!(out, "        visible[place]=${GRANT}\n    fi")
        }
    }
}

pub const ALL_GPUS: &str = "every GPU of its nodes";

pub fn refusal(need: &str) -> String {
    format!("error: this script needs {need}; ask for that, or use rankplan run")
}

/// Shell for the value of the first of these variables that has one.
fn first_set<'a>(names: impl DoubleEndedIterator<Item = &'a str>, otherwise: String) -> String {
    names.rfold(otherwise, |rest, name| format!("${{{name}:-{rest}}}"))
}

pub fn values(
    setups: &[Option<&GpuSetup>],
    value: impl Fn(&GpuSetup) -> String,
) -> impl Iterator<Item = String> {
    setups.iter().map(move |setup| setup.map(&value).unwrap_or_default())
}

/// Sets `cards` and `entries`.
pub fn counts(setups: &[Option<&GpuSetup>], indent: &str) -> String {
    let count = |name: &str, of: fn(&GpuSetup) -> usize| {
        let counts = setups.iter().map(|setup| setup.map_or(0, of).to_string());
        match counts.clone().all_equal_value() {
            Ok(count) => format!("{indent}local {name}={count}"),
            Err(_) => format!(
                "{indent}local all_{name}={}\n{indent}local {name}=${{all_{name}[place]}}",
                array(counts, &format!("{indent}    "))
            ),
        }
    };
    format!("{}\n{}", count("cards", |it| it.cards), count("entries", |it| it.entries))
}
