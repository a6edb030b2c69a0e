//! `rankplan-mpi bench`: the runtime against MPI's own calls.

use std::num::NonZero;

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use rankplan_model::job::{Element, Op, Sharding};
use rankplan_model::units::Bytes;
use rankplan_render::table;
use strum::IntoEnumIterator;

use crate::error::{Error, Result};
use crate::team::Team;
use crate::trial::{
    self, Barrier, Call, Carrier, Copying, Exchange, Measure, Step, StepShape, Trial,
};

#[derive(clap::Args)]
pub struct Args {
    /// What to time; adam is the fused step, against reduce-scatter, update and allgather
    #[arg(long, value_delimiter = ',', default_value = "allreduce", value_parser = one_of(Work::all()))]
    op: Vec<Work>,

    /// The type of the values; MPI gets f16 and bf16 converted to f32
    #[arg(long, value_delimiter = ',', default_value = "f32", value_parser = one_of(Element::iter()))]
    dtype: Vec<Element>,

    /// The size of the vector, of each rank's part where there are parts, or of the gradient
    #[arg(long, value_delimiter = ',', default_value = "8,256,4KiB,64KiB,1MiB,16MiB,256MiB")]
    sizes: Vec<Bytes>,

    /// Where the runtime's buffers are; MPI's are always ordinary ones
    #[arg(long, value_delimiter = ',', default_value = "user,shared")]
    buffer: Vec<Buffer>,

    /// What fills the column native_us
    #[arg(long, default_value = "mpi")]
    against: Rival,

    /// Samples for each row [default: from 1001 for short messages to 9 for long ones]
    #[arg(long, value_name = "N")]
    samples: Option<NonZero<u16>>,

    #[arg(long, default_value = "table")]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Work {
    Barrier,
    #[strum(to_string = "{0}")]
    Collective(Op),
    Adam,
}

#[derive(Clone, Copy, PartialEq, ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Buffer {
    /// Ordinary memory
    User,
    /// Allocated by the runtime
    Shared,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Rival {
    Mpi,
    /// Every rank copies as many bytes at the same time
    Memcpy,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Table,
    Csv,
}

impl Work {
    fn all() -> impl Iterator<Item = Self> {
        [Self::Barrier].into_iter().chain(Op::iter().map(Self::Collective)).chain([Self::Adam])
    }
}

fn one_of<T>(values: impl Iterator<Item = T>) -> impl TypedValueParser<Value = T>
where
    T: ToString + Copy + Send + Sync + 'static,
{
    // Clap keeps the names for as long as the program runs.
    let named: Vec<(&str, T)> = values.map(|value| (&*value.to_string().leak(), value)).collect();
    PossibleValuesParser::new(named.iter().map(|&(name, _)| name)).try_map(move |wanted| {
        named.iter().find(|(name, _)| *name == wanted).map(|&(_, value)| value).ok_or(wanted)
    })
}

#[derive(Clone, Copy)]
struct Row {
    work: Work,
    element: Element,
    buffer: Buffer,
    bytes: usize,
}

impl Row {
    fn trial(self, team: &mut Team, carrier: Carrier, rival: Rival) -> Result<Box<dyn Trial>> {
        let (Self { work, element, bytes, .. }, is_shared) = (self, self.buffer == Buffer::Shared);
        Ok(match work {
            Work::Barrier => Box::new(Barrier(carrier)),
            Work::Collective(op) => {
                let call = Call { is_shared, ..Call::new(op, element, bytes) };
                let exchange = Exchange::new(team, call, carrier)?;
                match (carrier, rival) {
                    (Carrier::Mpi, Rival::Memcpy) => Box::new(Copying(exchange)),
                    _ => Box::new(exchange),
                }
            }
            Work::Adam => {
                let shape = StepShape {
                    parameters: bytes / element.bytes() as usize,
                    gradient: element,
                    sharding: Sharding::Global,
                    threads: NonZero::<usize>::MIN,
                    is_shared,
                };
                Box::new(Step::new(team, shape, carrier)?)
            }
        })
    }

    fn cells(self, measures: &[Measure; 2]) -> [String; 7] {
        let [ours, native] = measures.each_ref().map(|it| it.median.as_secs_f64() * 1e6);
        [
            self.work.to_string(),
            self.element.to_string(),
            self.buffer.to_string(),
            self.bytes.to_string(),
            format!("{ours:.3}"),
            format!("{native:.3}"),
            format!("{:.2}", native / ours),
        ]
    }
}

impl Args {
    fn rows(&self) -> Vec<Row> {
        let all = itertools::iproduct!(&self.op, &self.dtype, &self.buffer, &self.sizes);
        let mut rows = Vec::from_iter(all.map(|(&work, &element, &buffer, size)| {
            let bytes = if work == Work::Barrier { 0 } else { size.0 };
            Row { work, element, buffer, bytes: bytes.next_multiple_of(element.bytes()) as usize }
        }));
        rows.dedup_by(|row, last| [row.work, last.work] == [Work::Barrier; 2]);
        rows
    }
}

pub fn run(team: &mut Team, args: &Args) -> Result<bool> {
    const HEADER: [&str; 7] = ["op", "dtype", "buffer", "bytes", "ours_us", "native_us", "speedup"];
    if args.against == Rival::Memcpy && args.op != [Work::Collective(Op::Allreduce)] {
        return Err(Error::NoCopy);
    }
    let prints_csv = team.is_first() && args.format == Format::Csv;
    if prints_csv {
        println!("{}", HEADER.join(","));
    }
    let mut lines = Vec::new();
    for row in args.rows() {
        let mut native = row.trial(team, Carrier::Mpi, args.against)?;
        let mut ours = row.trial(team, Carrier::Runtime, args.against)?;
        let usual = ((256 << 20) / row.bytes.max(1)).clamp(9, 1001);
        let samples = args.samples.map_or(usual, |samples| samples.get().into());
        // The first calls map pages and open connections.
        let warming = trial::measure(team, [&mut *ours, &mut *native], samples.div_ceil(10))?;
        let measures = trial::measure(team, [&mut *ours, &mut *native], samples)?;
        let cells = row.cells(&measures);
        let [ours, native] = [0, 1].map(|side| warming[side].wrong + measures[side].wrong);
        if ours + native > 0 {
            if team.is_first() {
                let name = cells[..4].join(" ");
                eprintln!("error: {name}: {ours} of our values and {native} of MPI's are wrong");
            }
            return Ok(false);
        }
        if prints_csv {
            println!("{}", cells.join(","));
        }
        lines.push(cells);
    }
    if team.is_first() && args.format == Format::Table {
        println!("{}; medians of the slowest rank\n{}", team.title(), table(HEADER, lines));
    }
    Ok(true)
}
