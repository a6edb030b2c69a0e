//! HPL and the HPC Challenge, which share an input, after the source of HPCC 1.5.0.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::plan::NodeKind;
use rankplan_model::prose::count;
use rankplan_model::source::{Environment, Place, Text};
use rankplan_model::units::bytes;

use super::flags::{Number, implied};
use super::verdicts::{assuming, not_understood, refusal};
use crate::program::Program;
use crate::reading::{Ranks, Reading};

/// Of each list.
const MAX_VALUES: u32 = 20;
const BYTES_OF_ELEMENT: u128 = 8;
/// The share of the memory that HPL's authors advise for the matrix.
const ADVISED_SHARE: f64 = 0.8;

pub fn read(program: &Program) -> Option<Reading> {
    let (name, path) = match program.name().split(['_', '-', '.']).next()? {
        _ if program.is_script() => return None,
        "xhpl" => ("HPL", "HPL.dat"),
        "hpcc" => ("HPCC", "hpccinf.txt"),
        _ => return None,
    };
    let mut reading = Reading { name, ..Reading::default() };
    let (file, is_hpcc) = (implied(path, &program.words[0]), name == "HPCC");
    // Vendors' builds have options that name another file, or replace its numbers.
    if !is_hpcc && !program.arguments().is_empty() {
        let note = Code::NotModelled.note("the options of this build of HPL are not modelled");
        reading.findings.push(note.at(program.arguments()));
        return Some(reading);
    }
    // Without its file, HPCC chooses the sizes itself.
    reading.inputs.extend((!is_hpcc).then_some(file));
    match program.files.read(path).map(|text| Input::of(&text).ok_or(text)) {
        None => reading.unread.push(path),
        Some(Err(text)) => reading.findings.push(not_understood(path, &text)),
        Some(Ok(input)) => {
            let granted = granted_memory(program.environment);
            reading.rules =
                Some(Box::new(move |ranks: &Ranks| input.judge(ranks, is_hpcc, granted)));
        }
    }
    Some(reading)
}

/// The bytes that Slurm gives the job on its first node.
fn granted_memory(environment: &Environment) -> Option<u64> {
    let number = |name| Some(u64::from(Number::positive(environment.get(name)?)?.value));
    let by_cpu = || Some(number("SLURM_MEM_PER_CPU")? * number("SLURM_CPUS_ON_NODE")?);
    number("SLURM_MEM_PER_NODE").or_else(by_cpu)?.checked_mul(1 << 20)
}

struct Input {
    /// The largest N.
    order: Number,
    /// The P and Q of the grids with the fewest ranks and the most.
    smallest: [u64; 2],
    largest: [u64; 2],
    grids: Place,
}

impl Input {
    /// Each number has its own line, whatever the text beside it says.
    fn of(text: &Text) -> Option<Self> {
        let list = |line: usize, length: u32| {
            let words =
                text.shown().lines().nth(line - 1)?.split_whitespace().take(length as usize);
            let numbers: Option<Vec<_>> =
                words.map(|it| Number::positive(&text.piece(it))).collect();
            numbers.filter(|numbers| numbers.len() == length as usize)
        };
        let length = |line| Some(list(line, 1)?[0].value).filter(|&it| it <= MAX_VALUES);
        let order = list(6, length(5)?)?.into_iter().max_by_key(|it| it.value)?;
        let (rows, columns) = (list(11, length(10)?)?, list(12, length(10)?)?);
        let grids = rows.iter().zip(&columns).map(|(p, q)| [p.value.into(), q.value.into()]);
        let size = |[p, q]: &[u64; 2]| p * q;
        Some(Self {
            order,
            smallest: grids.clone().min_by_key(size)?,
            largest: grids.max_by_key(size)?,
            grids: rows[0].place.clone().join(columns.last()?.place.clone()),
        })
    }

    fn judge(&self, ranks: &Ranks, is_hpcc: bool, granted: Option<u64>) -> Vec<Finding> {
        let mut findings = Vec::from_iter(self.of_grid(ranks.count, is_hpcc));
        let [p, q] = self.largest;
        if p * q <= ranks.count.into() {
            let kinds = ranks.plan.kinds();
            let each = kinds.iter().map(|kind| self.of_memory(ranks, kind, granted));
            findings
                .extend(each.max_by_key(|it| it.first().map(|it| it.severity)).unwrap_or_default());
        }
        findings
    }

    fn of_grid(&self, ranks: u32, is_hpcc: bool) -> Option<Finding> {
        let ([p, q], has) = (self.largest, u64::from(ranks));
        let needs =
            format!("grid of {p} x {q} needs {}, and the job has {ranks}", count(p * q, "rank"));
        let finding = match (p * q).cmp(&has) {
            std::cmp::Ordering::Equal => return None,
            std::cmp::Ordering::Less => Code::IdleRanks
                .warning(format!("HPL's {needs}"))
                .detail(format!("the other {} only wait", has - p * q)),
            _ if is_hpcc => Code::SilentlyChanged.warning(format!("HPCC's {needs}")).detail(
                "HPCC then drops the whole file, and runs with a grid and a size of its own",
            ),
            _ => refusal(format!("HPL's {needs}")),
        };
        let rows = (1..=ranks.isqrt()).rfind(|&rows| ranks.is_multiple_of(rows))?;
        let finding = finding.advice(format!("use {}", count(p * q, "rank")));
        Some(
            finding
                .advice(format!("set P to {rows} and Q to {}", ranks / rows))
                .at(self.grids.clone()),
        )
    }

    /// The first ranks of the world share the matrix evenly.
    fn of_memory(&self, ranks: &Ranks, kind: &NodeKind, granted: Option<u64>) -> Vec<Finding> {
        let (order, [p, q]) = (self.order.value, self.smallest);
        let on_node = ranks.plan.ranks_on(kind.first_node());
        let holders = on_node.iter().filter(|&&rank| u64::from(rank) < p * q).count() as u128;
        let need = u128::from(order).pow(2) * BYTES_OF_ELEMENT * holders / u128::from(p * q);
        let installed = ranks.memory.get(kind.layout.machine).copied().flatten();
        let granted = granted.filter(|_| kind.nodes.contains(0));
        let is_short = |&has: &u64| need > has.into();
        let Some(has) = granted.into_iter().chain(installed).min().filter(is_short) else {
            return Vec::new();
        };
        let fitting = f64::from(order) * (ADVISED_SHARE * has as f64 / need as f64).sqrt();
        let (need, node) = (bytes(need.try_into().unwrap_or(u64::MAX)), kind.first_node());
        let message = format!(
            "HPL's matrix of order {order} takes {need} on node {node}, and the job has {} there",
            bytes(has)
        );
        let finding = Code::OutOfMemory.error(message).at(self.order.place.clone());
        let finding =
            finding.advice(format!("lower N to {fitting:.0}, which fills four fifths of it"));
        let assumption = match installed.filter(is_short) {
            _ if kind.topology().job_gpus().next().is_some() => {
                "this HPL keeps the matrix out of the GPUs"
            }
            None => "Slurm holds the job to the memory that it is given",
            Some(_) => return vec![finding],
        };
        assuming(assumption, vec![finding])
    }
}
