//! The resources of `-l`: PBS Pro's chunks, and Torque's nodes.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::plan::Machine;
use rankplan_model::source::Text;
use rankplan_model::units::{Mebibytes, TimeLimit};

use crate::batch::{Chunk, Packing, Request, Setting, Settings};

/// Beside `select` or `place`, the server takes these only inside a chunk.
const CHUNK_RESOURCES: &str = "nodes ncpus mem vmem mpiprocs ompthreads";

pub struct Resources(pub Settings);

impl Resources {
    pub fn of(options: &Settings) -> Self {
        let lists = options.all("l");
        Self(Settings(lists.flat_map(|list| Setting::items(&list.value, ',')).collect()))
    }

    /// It has no chunks if the job does not say what it needs.
    pub fn request(&self, machine: &Machine, findings: &mut Vec<Finding>) -> Request {
        let has_place = |meant: &[&str]| {
            let words = self.0.last("place").map_or("", |place| place.value.shown());
            words.split(':').any(|word| meant.contains(&word))
        };
        let single_job = self.0.last("naccesspolicy").is_some_and(|it| it.value == "singlejob");
        let time = self.0.last("walltime");
        let mut request = Request {
            is_exclusive: has_place(&["excl", "exclhost"]) || single_job,
            time: time.and_then(|it| Some((walltime(it.value.known().ok()?)?, it.place.clone()))),
            ..Request::default()
        };
        findings.extend(self.misplaced());
        if let Some(list) = self.0.last("select").or(self.0.last("nodes")) {
            for text in list.value.shown().split('+') {
                add_chunk(&list.value.piece(text), &mut request, findings);
            }
        } else if let Some(total) = self.0.last("ncpus procs mppwidth") {
            let Some(slots) = total.number(findings) else { return request };
            let slots_per_node = self.0.last("mppnppn").and_then(|it| it.number(findings));
            let place = total.place.clone();
            request.chunks =
                Packing { slots, cpus_per_slot: 1, slots_per_node, place }.chunks(machine);
            let gpus = self.0.last("ngpus").and_then(|total| total.number(findings)).unwrap_or(0);
            let each = gpus.div_ceil(request.node_count().max(1));
            request.chunks.iter_mut().for_each(|chunk| chunk.gpus = each);
        }
        if has_place(&["pack"]) {
            request.chunks = Vec::from_iter(packed(&request));
        }
        request
    }

    /// Whether PBS may put several chunks on one host.
    pub fn places_freely(&self) -> bool {
        let place = self.0.last("place").map_or("", |place| place.value.shown());
        self.0.has("select") && !["scatter", "pack", "excl"].iter().any(|it| place.contains(it))
    }

    /// The first chunk's value for a resource.
    pub fn of_first_chunk(&self, name: &str) -> Option<Text> {
        let list = &self.0.last("select").or(self.0.last("nodes"))?.value;
        let first = list.piece(list.shown().split('+').next()?);
        Setting::items(&first, ':').filter(|item| item.name == name).last().map(|item| item.value)
    }

    fn misplaced(&self) -> Option<Finding> {
        let (beside, stray) =
            (self.0.last("select").or(self.0.last("place"))?, self.0.last(CHUNK_RESOURCES)?);
        let message = format!("PBS refuses `-l {}` beside `{}`", stray.name, beside.name);
        let advice =
            "ask for all of a node's resources in `select`, as in select=2:ncpus=8:mem=4gb";
        Some(Code::JobRefused.error(message).at(stray.place.clone()).advice(advice))
    }
}

/// `2:ncpus=48:mpiprocs=16`, or Torque's `2:ppn=16` and `node7:ppn=16`.
fn add_chunk(text: &Text, request: &mut Request, findings: &mut Vec<Finding>) {
    let mut chunk = Chunk { count: 1, place: text.place(), ..Chunk::default() };
    let first = text.shown().split(':').next().filter(|first| !first.contains('='));
    if let Some(first) = first.map(|first| text.piece(first)) {
        match first.known() {
            Ok(name) if name.starts_with(char::is_alphabetic) => chunk.host = name.parse().ok(),
            _ => {
                let count = Setting { name: "select".into(), place: first.place(), value: first };
                let count = count.number(findings);
                request.is_size_unknown |= count.is_none();
                chunk.count = count.unwrap_or(1);
            }
        }
    }
    for item in Setting::items(text, ':') {
        match item.name.as_str() {
            "ncpus" => chunk.cpus = item.number(findings),
            "mpiprocs" => chunk.slots = item.number(findings),
            "ppn" => {
                chunk.slots = item.number(findings);
                chunk.cpus = chunk.slots;
            }
            "ngpus" | "gpus" => chunk.gpus = item.number(findings).unwrap_or(0),
            "mem" => chunk.memory = item.value.known().ok().and_then(size),
            "host" => chunk.host = item.value.known().ok().and_then(|name| name.parse().ok()),
            _ => {}
        }
    }
    if chunk.slots.is_none() {
        // A site may set another default, and an MPI may not ask PBS at all.
        (chunk.slots, request.may_have_more_slots) = (Some(1), true);
        request.assumption = Some("a chunk without `mpiprocs` has one slot");
    }
    request.chunks.push(chunk);
}

/// All chunks on one host.
fn packed(request: &Request) -> Option<Chunk> {
    let sum = |of: fn(&Chunk) -> Option<u32>| request.total(|chunk| of(chunk).unwrap_or(1));
    let first = request.chunks.first()?;
    Some(Chunk {
        count: 1,
        cpus: first.cpus.map(|_| sum(|chunk| chunk.cpus)),
        slots: Some(sum(|chunk| chunk.slots)),
        gpus: request.total(|chunk| chunk.gpus),
        ..first.clone()
    })
}

/// A bare number is bytes, which no job means as a node's memory.
fn size(text: &str) -> Option<Mebibytes> {
    text.parse().ok().filter(|_| text.ends_with(char::is_alphabetic))
}

/// `[[HOURS:]MINUTES:]SECONDS`, and Torque's days before those.
pub fn walltime(text: &str) -> Option<TimeLimit> {
    let fields = text.rsplit(':').zip([1, 60, 3600, 86400]);
    let seconds = fields.map(|(field, unit)| Some(u64::from(field.parse::<u32>().ok()?) * unit));
    Some(TimeLimit::Minutes(seconds.sum::<Option<u64>>()?.div_ceil(60)))
}
