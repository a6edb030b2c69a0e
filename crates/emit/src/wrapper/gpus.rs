//! Gives a script's ranks their GPUs.

use std::io::{self, Write};

use itertools::Itertools;
use rankplan_launchers::registry::ALLOCATORS;
use rankplan_model::job::GpuVisibility;
use rankplan_model::topology::Vendor;

use super::array::array;
use super::granted_gpus::{self, Choice, values};
use crate::gpus::{GpuSetup, Hierarchy, OWN_GPUS};
use crate::start::Start;

const ROCM_FUNCTION: &str = r#"# Turns positions in PCI order into ROCm's indexes, which the topology did not give.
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
    setups: Vec<[Option<GpuSetup>; 2]>,
    visibility: GpuVisibility,
    grant: Grant,
}

enum Grant {
    /// The header asks for all GPUs of its nodes. The scheduler may count them in a variable.
    All { count: Option<&'static str> },
    /// The script may be started in any job, or in none.
    Unknown { can_take_part: bool },
}

impl Gpus {
    pub fn new(setups: Vec<[Option<GpuSetup>; 2]>, start: &Start) -> Self {
        let grant = match start.header.scheduler.0 {
            Some(header) => {
                let allocator = ALLOCATORS.iter().find(|it| it.name() == header.name());
                Grant::All {
                    count: allocator.and_then(|it| it.variables().gpu_count.first().copied()),
                }
            }
            None => {
                let plan = start.target.plan;
                Grant::Unknown { can_take_part: plan.node_count() == 1 && plan.copies == 1 }
            }
        };
        Self { setups, visibility: start.job.visible_gpus(), grant }
    }

    fn planned(&self) -> impl Iterator<Item = &GpuSetup> {
        self.setups.iter().flat_map(|[planned, _]| planned)
    }

    fn vendors(&self) -> Vec<Vendor> {
        self.planned().map(|setup| setup.vendor).unique().collect()
    }

    fn has_all(&self) -> bool {
        matches!(self.grant, Grant::All { .. })
    }

    /// The user's values of these must reach the ranks.
    fn overridable(&self) -> impl Iterator<Item = &str> {
        let lists = self.vendors().into_iter().filter_map(Vendor::visibility_variable);
        let ordering = self.planned().flat_map(|setup| &setup.ordering).map(|(name, _)| &**name);
        let all = lists.map(|name| name as &str).chain(ordering.unique());
        all.filter(|&name| !self.has_all() || name == Hierarchy::VARIABLE)
    }

    pub fn forwarded(&self) -> impl Iterator<Item = &str> {
        self.overridable().chain((!self.has_all()).then_some(granted_gpus::GRANT))
    }

    fn is_in_pci_order(&self) -> bool {
        self.planned().any(GpuSetup::needs_rocm_indexes)
    }

    pub fn functions(&self) -> impl Iterator<Item = &'static str> {
        let grant = (!self.has_all()).then_some(granted_gpus::FUNCTION_NAME);
        grant.into_iter().chain(self.is_in_pci_order().then_some("rocm_indexes"))
    }

    /// The lines for before `start_rank`. `forwards` says that the launcher names the variables that
    /// it passes on, and may complain of one that does not exist.
    pub fn write_preparation(&self, forwards: bool, out: &mut dyn Write) -> io::Result<()> {
        match self.grant {
            Grant::Unknown { .. } => granted_gpus::write_function(&self.vendors(), out)?,
            Grant::All { count: Some(count) } => {
                let cards = self.planned().map(|setup| setup.cards).min().unwrap_or(0);
                let refusal = granted_gpus::refusal(granted_gpus::ALL_GPUS);
                writeln!(out, "if ((${{{count}:-{cards}}} < {cards})); then")?;
                writeln!(out, "    echo \"{refusal}\" >&2\n    exit 1\nfi")?;
            }
            Grant::All { count: None } => {}
        }
        if self.is_in_pci_order() {
            writeln!(out, "{ROCM_FUNCTION}")?;
        }
        let mut forwarded = self.overridable().filter(|_| forwards);
        forwarded.try_for_each(|name| writeln!(out, "export {name}=${{{name}:-}}"))
    }

    /// The lines for inside `start_rank`.
    pub fn write_choice(&self, out: &mut dyn Write) -> io::Result<()> {
        let vendors = self.vendors();
        if self.has_all() {
            // The scheduler's lists would count on top of the rank's own.
            let lists = vendors.iter().flat_map(|vendor| vendor.lists_obeyed()).unique();
            let is_set_in_all = |name: &str| {
                self.setups.iter().all(|[it, _]| {
                    it.as_ref().is_some_and(|it| {
                        !it.visible.is_empty() && it.vendor.visibility_variable() == Some(name)
                    })
                })
            };
            let stale = lists.filter(|name| !is_set_in_all(name)).join(" ");
            if !stale.is_empty() {
                writeln!(out, "    unset {stale}")?;
            }
        } else {
            granted_gpus::write_reading(out)?;
        }
        vendors.into_iter().try_for_each(|vendor| self.write_for(vendor, out))
    }

    fn write_for(&self, vendor: Vendor, out: &mut dyn Write) -> io::Result<()> {
        let [planned, other] = [0, 1].map(|which| {
            let own = self.setups.iter().map(|setups| setups[which].as_ref());
            own.map(|setup| setup.filter(|setup| setup.vendor == vendor)).collect_vec()
        });
        let Some(&first) = planned.iter().flatten().next() else {
            return Ok(());
        };
        let all = || planned.iter().chain(&other).flatten();
        let has_list = !self.has_all() || all().any(|it| !it.visible.is_empty());
        let is_own_list = self.has_all() && all().all(|it| it.visible == it.own);
        let has_list = has_list && !is_own_list;
        self.write_arrays(&planned, has_list, "    ", out)?;
        if planned != other {
            let is_flat =
                first.ordering.contains(&(Hierarchy::VARIABLE.into(), Hierarchy::Flat.to_string()));
            let (usual, test) = if is_flat { ("FLAT", "==") } else { ("COMPOSITE", "!=") };
            writeln!(
                out,
                "    if [[ ${{{}:-{usual}}} {test} COMPOSITE ]]; then",
                Hierarchy::VARIABLE
            )?;
            self.write_arrays(&other, has_list, "        ", out)?;
            writeln!(out, "    fi")?;
        }
        let lists = [
            ("visible", has_list && first.visible_is_in_pci_order),
            ("own", first.own_is_in_pci_order),
        ];
        for (name, _) in lists.into_iter().filter(|&(_, is_in_pci_order)| is_in_pci_order) {
            writeln!(out, "    {name}[place]=$(rocm_indexes \"${{{name}[place]}}\")")?;
        }
        match self.grant {
            Grant::Unknown { can_take_part } => {
                Choice { setups: &planned, visibility: self.visibility, can_take_part }
                    .write(first, out)
            }
            Grant::All { .. } => {
                let visible = has_list.then_some("visible").or(is_own_list.then_some("own"));
                write_exports(&planned, first, visible, out)
            }
        }
    }

    fn write_arrays(
        &self,
        setups: &[Option<&GpuSetup>],
        has_list: bool,
        indent: &str,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let of =
            |value: fn(&GpuSetup) -> String| array(values(setups, value), &format!("{indent}    "));
        if has_list {
            writeln!(out, "{indent}local visible={}", of(|it| it.visible.clone()))?;
        }
        writeln!(out, "{indent}local own={}", of(|it| it.own.clone()))?;
        if !self.has_all() {
            writeln!(out, "{}", granted_gpus::counts(setups, indent))?;
        }
        Ok(())
    }
}

/// For a job that has all GPUs. `visible` is the array of the lists that the ranks are to see.
fn write_exports(
    setups: &[Option<&GpuSetup>],
    first: &GpuSetup,
    visible: Option<&str>,
    out: &mut dyn Write,
) -> io::Result<()> {
    for (name, value) in &first.ordering {
        match name == Hierarchy::VARIABLE {
            true => writeln!(out, "    export {name}=${{{name}:-{value}}}")?,
            false => writeln!(out, "    export {name}={value}")?,
        }
    }
    let lists = first.vendor.visibility_variable().zip(visible).into_iter();
    for (name, array) in lists.chain([(OWN_GPUS, "own")]) {
        let entry =
            |it: &GpuSetup| if array == "own" { it.own.clone() } else { it.visible.clone() };
        // An empty list hides every GPU.
        let guard = match values(setups, entry).any(|list| list.is_empty()) {
            true => format!("[[ -z ${{{array}[place]}} ]] || "),
            false => String::new(),
        };
        writeln!(out, "    {guard}export {name}=${{{array}[place]}}")?;
    }
    Ok(())
}
