//! WRF's grid of ranks against its domains, after the source of 4.7.1.

mod namelist;

use itertools::Itertools;
use rankplan_model::finding::Finding;
use rankplan_model::prose::count;
use rankplan_model::source::{Place, Text};

use self::namelist::{Group, MAX_ITEMS};
use super::flags::{Number, implied};
use super::verdicts::{assuming, multiples_around, not_understood, refusal, with_nearest};
use crate::program::Program;
use crate::reading::{Ranks, Reading};

const FILE: &str = "namelist.input";
/// The fewest cells that a patch may have in each direction, since WRF 4.0.
const MIN_CELLS: u32 = 10;
const DEFAULT_CELLS: u32 = 32;

pub fn read(program: &Program) -> Option<Reading> {
    let can_quilt = match program.name() {
        "wrf.exe" => true,
        "real.exe" | "ndown.exe" => false,
        _ => return None,
    };
    let file = implied(FILE, &program.words[0]);
    let mut reading = Reading { name: "WRF", inputs: vec![file], ..Reading::default() };
    match program.files.read(FILE).map(|text| Setup::of(&text, can_quilt).ok_or(text)) {
        None => reading.unread.push(FILE),
        Some(Err(text)) => reading.findings.push(not_understood(FILE, &text)),
        Some(Ok(setup)) => reading.rules = Some(Box::new(move |it: &Ranks| setup.judge(it.count))),
    }
    Some(reading)
}

struct Setup {
    /// Each one's number, and its `e_we` and `e_sn`.
    domains: Vec<(usize, [Number; 2])>,
    /// `nproc_x` and `nproc_y`, where they are set.
    sides: [Option<Number>; 2],
    /// The ranks that only write output.
    servers: Number,
}

impl Setup {
    /// Nothing if it is not understood.
    fn of(text: &Text, can_quilt: bool) -> Option<Self> {
        // This group gives each domain ranks of its own.
        if Group::find(text, "dm_task_split").is_some_and(|group| !group.is_empty()) {
            return None;
        }
        let group = Group::find(text, "domains")?;
        let number = |group: &Group, name, index, value| match group.get(name, index) {
            Some(own) => {
                Some(Number { value: own.known().ok()?.parse().ok()?, place: own.place() })
            }
            None => Some(Number { value, place: text.place() }),
        };
        let is_allowed = |&index: &usize| {
            let value = group.get("grid_allowed", index).map_or("t", Text::shown);
            !value.trim_start_matches('.').starts_with(['f', 'F'])
        };
        let domain = |index| {
            let [x, y] = ["e_we", "e_sn"].map(|name| number(&group, name, index, DEFAULT_CELLS));
            Some((index + 1, [x?, y?]))
        };
        let side = |name| match group.get(name, 0).filter(|&value| value != "-1" && value != "0") {
            Some(value) => Number::positive(value).map(Some),
            None => Some(None),
        };
        let domains = number(&group, "max_dom", 0, 1)?.value as usize;
        let quilt = Group::find(text, "namelist_quilt").filter(|_| can_quilt).unwrap_or_default();
        let (each, groups) =
            (number(&quilt, "nio_tasks_per_group", 0, 0)?, number(&quilt, "nio_groups", 0, 1)?);
        Some(Self {
            domains: (0..domains.min(MAX_ITEMS))
                .filter(is_allowed)
                .map(domain)
                .collect::<Option<_>>()?,
            sides: [side("nproc_x")?, side("nproc_y")?],
            servers: Number { value: each.value.saturating_mul(groups.value), ..each },
        })
    }

    fn judge(&self, ranks: u32) -> Vec<Finding> {
        if ranks == 1 {
            return assuming("WRF is built with MPI", self.on(ranks));
        }
        let computing = ranks.saturating_sub(self.servers.value);
        let [x, y] = self.most();
        let given: u64 = self.sides.iter().flatten().map(|it| u64::from(it.value)).product();
        // WRF's own grid is as square as it can be, so the largest that fit may not come about.
        let below = |side: u32| u64::from(side.saturating_sub(8))..=side.into();
        let largest = below(x.min(y)).cartesian_product(below(y)).map(|(x, y)| x * y);
        let filled = [1, x, y].map(|side| given.saturating_mul(side.into()));
        let likely = largest.chain(filled).chain(multiples_around(computing, given));
        let likely = likely.map(|count| count.saturating_add(self.servers.value.into()));
        let mut findings = with_nearest(ranks, likely, |ranks| self.on(ranks));
        let fits = |&(own_x, own_y): &(u32, u32)| own_x <= x && own_y <= y;
        let mut grids = divisors(computing)
            .flat_map(|side| [(side, computing / side), (computing / side, side)]);
        if let Some((first, (x, y))) = findings.first_mut().zip(grids.rfind(fits)) {
            *first = first.clone().advice(format!("set nproc_x = {x} and nproc_y = {y}"));
        }
        findings
    }

    /// The most ranks in each direction that suit all domains.
    fn most(&self) -> [u32; 2] {
        let least = |axis: usize| self.domains.iter().map(|(_, cells)| cells[axis].value).min();
        [0, 1].map(|axis| least(axis).unwrap_or(0) / MIN_CELLS)
    }

    fn on(&self, ranks: u32) -> Vec<Finding> {
        let (all, servers) = (count(ranks, "rank"), self.servers.value);
        let computing = ranks.saturating_sub(servers);
        let Some(narrow) = divisors(computing).last() else {
            let message =
                format!("WRF's quilting takes {servers} of {all}, and leaves none to compute");
            return vec![refusal(message).at(self.servers.place.clone())];
        };
        let has = match servers {
            0 => format!("the job has {all}"),
            _ => format!("quilting leaves {computing} of {all}"),
        };
        let (grid, misfit) = match self.sides.each_ref().map(|it| it.as_ref().map(|it| it.value)) {
            [None, None] => ([narrow, computing / narrow], String::new()),
            [Some(x), None] => {
                ([x, computing / x], format!("nproc_x needs a multiple of {x} ranks"))
            }
            [None, Some(y)] => {
                ([computing / y, y], format!("nproc_y needs a multiple of {y} ranks"))
            }
            [Some(x), Some(y)] => ([x, y], format!("nproc_x and nproc_y make a grid of {x} x {y}")),
        };
        let mut findings = Vec::new();
        if grid[0].checked_mul(grid[1]) != Some(computing) {
            let place = self
                .sides
                .iter()
                .flatten()
                .map(|it| it.place.clone())
                .fold(Place::default(), Place::join);
            findings.push(refusal(format!("WRF's {misfit}, and {has}")).at(place));
        }
        // The idealised cases in two dimensions are three cells wide, and need a build without MPI.
        if ranks > 1 && (findings.is_empty() || self.sides.iter().all(Option::is_some)) {
            let small = self
                .domains
                .iter()
                .filter_map(|(number, cells)| small_patches(*number, cells, grid));
            findings.extend(small.map(|it| if servers > 0 { it.detail(&has) } else { it }).take(1));
        }
        findings
    }
}

/// Those up to its root, in rising order.
fn divisors(number: u32) -> impl DoubleEndedIterator<Item = u32> {
    (1..=number.isqrt()).filter(move |&divisor| number.is_multiple_of(divisor))
}

fn small_patches(domain: usize, cells: &[Number; 2], grid: [u32; 2]) -> Option<Finding> {
    let patch = [0, 1].map(|axis| cells[axis].value / grid[axis]);
    let axis = patch.iter().position_min().filter(|&axis| patch[axis] < MIN_CELLS)?;
    let ([x, y], [wide, high]) = (grid, patch);
    let finding = refusal(format!(
        "WRF's {x} x {y} ranks leave patches of {wide} x {high} cells, and it needs {MIN_CELLS} each way"
    ));
    let size = format!("domain {domain} has {} x {} cells", cells[0].value, cells[1].value);
    Some(finding.detail(size).at(cells[axis].place.clone()))
}
