//! Gives a script's ranks their GPUs, inside whatever a scheduler has granted.

use std::io::{self, Write};

use itertools::Itertools;
use rankplan_launchers::registry::job_variables;
use rankplan_model::job::GpuVisibility;
use rankplan_model::prose::count;
use rankplan_model::quoting::wrap;
use rankplan_model::topology::Vendor;

use super::array::array;
use crate::gpus::{GpuSetup, Hierarchy, OWN_GPUS, VISIBILITY_VARIABLES};

/// A launcher that is told to bind no GPUs may take the list away from the ranks, so it travels in this.
pub const GRANT: &str = "RANKPLAN_GRANTED_GPUS";

const ROCM_FUNCTION: &str = r#"
# Turns positions in PCI order into ROCm's indexes, which the topology did not give.
rocm_indexes() {
    local nodes=${HWLOC_FSROOT:-}/sys/class/kfd/kfd/topology/nodes node indexes position found=''
    mapfile -t indexes < <(for ((node = 0; ; node++)); do
        [[ -e $nodes/$node ]] || break
        awk '{ is[$1] = $2 } END { if (is["simd_count"]) print is["domain"] + 0, is["location_id"] }' \
            "$nodes/$node/properties"
    done | nl -v0 | sort -k2,2n -k3,3n | awk '{ print $1 }')
    for position in ${1//,/ }; do
        found+=${indexes[position]:+,${indexes[position]}}
    done
    echo "${found#,}"
}"#;

pub struct Gpus {
    /// By place, in the hierarchy of the topology and then in Level Zero's other one.
    pub setups: Vec<[Option<GpuSetup>; 2]>,
    pub visibility: GpuVisibility,
    pub is_one_node: bool,
}

impl Gpus {
    fn planned(&self) -> impl Iterator<Item = &GpuSetup> {
        self.setups.iter().flat_map(|[planned, _]| planned)
    }

    pub fn visibility_variables(&self) -> impl Iterator<Item = &'static str> {
        self.planned().filter_map(|setup| setup.vendor.visibility_variable()).unique()
    }

    /// The user's values of these must reach the ranks.
    pub fn overridable(&self) -> impl Iterator<Item = &str> {
        let ordering =
            self.planned().flat_map(|setup| &setup.ordering).map(|(name, _)| name.as_str());
        self.visibility_variables().map(|name| name as &str).chain(ordering.unique())
    }

    fn is_in_pci_order(&self) -> bool {
        self.planned().any(GpuSetup::needs_rocm_indexes)
    }

    pub fn functions(&self) -> impl Iterator<Item = &'static str> {
        ["take_grant"].into_iter().chain(self.is_in_pci_order().then_some("rocm_indexes"))
    }

    pub fn write_functions(&self, out: &mut dyn Write) -> io::Result<()> {
        let marks = wrap(job_variables(|it| it.marks).map(|name| format!("${{{name}:-}}")), "\\\n");
        let sources = self.planned().flat_map(|setup| setup.vendor.lists_of_schedulers()).unique();
        let list = first_set(sources.collect_vec().into_iter(), format!("${{{GRANT}:-}}"));
        writeln!(
            out,
            r#"
# A list of GPUs that a scheduler set is the job's grant, and no choice of the user's.
take_grant() {{
    local scheduler="{marks}"
    if [[ -n $scheduler ]]; then
        {GRANT}={list}
        unset {variables}
    fi
}}
export {GRANT}=
take_grant"#,
            marks = marks.replace(' ', ""),
            variables = wrap(VISIBILITY_VARIABLES.map(str::to_owned), " \\\n            "),
        )?;
        if self.is_in_pci_order() {
            writeln!(out, "{ROCM_FUNCTION}")?;
        }
        Ok(())
    }

    /// The lines for inside `start_rank`.
    pub fn write_choice(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "    take_grant\n    local granted=() visible own cards entries")?;
        writeln!(out, "    [[ -z ${GRANT} ]] || IFS=, read -ra granted <<<\"${GRANT}\"")?;
        let vendors = self.planned().map(|setup| setup.vendor).unique();
        vendors.into_iter().try_for_each(|vendor| self.write_for(vendor, out))
    }

    fn write_for(&self, vendor: Vendor, out: &mut dyn Write) -> io::Result<()> {
        let [planned, other] = [0, 1].map(|which| {
            let own = self.setups.iter().map(|setups| setups[which].as_ref());
            own.map(|setup| setup.filter(|setup| setup.vendor == vendor)).collect_vec()
        });
        let Some(first) = planned.iter().flatten().next() else {
            return Ok(());
        };
        write_arrays(&planned, "    ", out)?;
        if planned != other {
            let is_flat =
                first.ordering.contains(&(Hierarchy::VARIABLE.into(), Hierarchy::Flat.to_string()));
            let (usual, test) = if is_flat { ("FLAT", "==") } else { ("COMPOSITE", "!=") };
            writeln!(
                out,
                "    if [[ ${{{}:-{usual}}} {test} COMPOSITE ]]; then",
                Hierarchy::VARIABLE
            )?;
            write_arrays(&other, "        ", out)?;
            writeln!(out, "    fi")?;
        }
        let lists =
            [("visible", first.visible_is_in_pci_order), ("own", first.own_is_in_pci_order)];
        for (name, _) in lists.into_iter().filter(|&(_, is_in_pci_order)| is_in_pci_order) {
            writeln!(out, "    {name}[place]=$(rocm_indexes \"${{{name}[place]}}\")")?;
        }
        self.write_partial_grant(&planned, out)?;

        let own = format!("    [[ -z ${{own[place]}} ]] || export {OWN_GPUS}=${{own[place]}}");
        let Some(variable) = vendor.visibility_variable() else { return writeln!(out, "{own}") };
        if !first.ordering.is_empty() {
            writeln!(out, "    # These would change what a list of the user's means.")?;
            writeln!(out, "    if [[ -z ${{{variable}:-}} ]]; then")?;
            for (name, value) in &first.ordering {
                writeln!(out, "        export {name}=${{{name}:-{value}}}")?;
            }
            writeln!(out, "    fi")?;
        }
        let lists = vendor.lists_obeyed().iter().map(|name| format!("${{{name}:-}}")).collect_vec();
        if lists.len() > 1 {
            writeln!(
                out,
                "    # A list of the user's in these would count within the rank's own."
            )?;
            writeln!(out, "    [[ -z {} ]] || visible[place]=''", lists[1..].concat())?;
        }
        if self.visibility == GpuVisibility::All {
            let slots = values(&planned, |setup| setup.slots.iter().join(","));
            writeln!(out, "    [[ -z {} ]] || own={}", lists.concat(), array(slots, "        "))?;
        }
        writeln!(
            out,
            "{own}\n    [[ -z ${{visible[place]}} ]] || plan {variable} \"${{visible[place]}}\""
        )?;
        // An empty list hides every GPU.
        writeln!(out, "    [[ -n ${{{variable}:-}} ]] || unset {variable}")
    }

    /// With only some of a node's GPUs, the ranks take those in turn.
    fn write_partial_grant(
        &self,
        setups: &[Option<&GpuSetup>],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let needed =
            setups.iter().flatten().flat_map(|setup| &setup.slots).max().map_or(0, |it| it + 1);
        let counted = first_set(job_variables(|it| it.gpu_count), "cards".into());
        writeln!(
            out,
            "    if (({counted} < cards || ${{#granted[@]}} > 0 && ${{#granted[@]}} < entries)); then"
        )?;
        let refuse = |indent: &str, need: String, out: &mut dyn Write| {
            let message =
                format!("error: this script needs {need}; ask for that, or use rankplan run");
            writeln!(out, "{indent}echo \"{message}\" >&2\n{indent}exit 1")
        };
        // The list may be the first node's, which some launchers hand to all.
        if !self.is_one_node {
            refuse("        ", "every GPU of its nodes".into(), out)?;
            return writeln!(out, "    fi");
        }
        writeln!(out, "        if ((${{#granted[@]}} < {needed})); then")?;
        refuse("            ", count(needed, "GPU"), out)?;
        writeln!(out, "        fi")?;
        let listed = |entry: fn(&usize) -> String| {
            let each = values(setups, |setup| setup.slots.iter().map(entry).join(","));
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

/// Shell for the value of the first of these variables that has one.
fn first_set<'a>(names: impl DoubleEndedIterator<Item = &'a str>, otherwise: String) -> String {
    names.rfold(otherwise, |rest, name| format!("${{{name}:-{rest}}}"))
}

fn values(
    setups: &[Option<&GpuSetup>],
    value: impl Fn(&GpuSetup) -> String,
) -> impl Iterator<Item = String> {
    setups.iter().map(move |setup| setup.map(&value).unwrap_or_default())
}

fn write_arrays(setups: &[Option<&GpuSetup>], indent: &str, out: &mut dyn Write) -> io::Result<()> {
    let deeper = format!("{indent}    ");
    writeln!(out, "{indent}visible={}", array(values(setups, |it| it.visible.clone()), &deeper))?;
    writeln!(out, "{indent}own={}", array(values(setups, |it| it.own.clone()), &deeper))?;
    let count = |name: &str, of: fn(&GpuSetup) -> usize| {
        let counts = setups.iter().map(|setup| setup.map_or(0, of).to_string());
        match counts.clone().all_equal_value() {
            Ok(count) => format!("{name}={count}"),
            Err(_) => format!(
                "local all_{name}={}\n{indent}{name}=${{all_{name}[place]}}",
                array(counts, &deeper)
            ),
        }
    };
    writeln!(out, "{indent}{}", count("cards", |it| it.cards))?;
    writeln!(out, "{indent}{}", count("entries", |it| it.entries))
}
