//! The resources of `-l`: PBS Pro's chunks, and Torque's nodes.

use rankplan_model::finding::Finding;
use rankplan_model::plan::Machine;
use rankplan_model::source::Text;
use rankplan_model::units::{Mebibytes, TimeLimit};

use crate::batch::{Chunk, Packing, Request, Setting, Settings};

pub struct Resources(pub Settings);

impl Resources {
    pub fn of(options: &Settings) -> Self {
        let lists = options.all(&["l"]);
        Self(Settings(lists.flat_map(|list| items(&list.value, ',')).collect()))
    }

    pub fn has_size(&self) -> bool {
        self.0.has(&["select", "nodes", "ncpus", "procs", "mppwidth"])
    }

    /// It has no chunks if the job does not say what it needs.
    pub fn request(&self, machine: &Machine, findings: &mut Vec<Finding>) -> Request {
        let has_place = |meant: &[&str]| {
            let words = self.0.last(&["place"]).map_or("", |place| place.value.shown());
            words.split(':').any(|word| meant.contains(&word))
        };
        let single_job = self.0.last(&["naccesspolicy"]).is_some_and(|it| it.value == "singlejob");
        let time = self.0.last(&["walltime"]);
        let mut request = Request {
            is_exclusive: has_place(&["excl", "exclhost"]) || single_job,
            time: time.and_then(|it| Some((walltime(it.value.known().ok()?)?, it.place.clone()))),
            ..Request::default()
        };
        if let Some(list) = self.0.last(&["select"]).or(self.0.last(&["nodes"])) {
            for text in list.value.shown().split('+') {
                add_chunk(&list.name, &list.value.piece(text), &mut request, findings);
            }
        } else if let Some(total) = self.0.last(&["ncpus", "procs", "mppwidth"]) {
            let Some(slots) = total.number(findings) else { return request };
            let slots_per_node = self.0.last(&["mppnppn"]).and_then(|it| it.number(findings));
            let place = total.place.clone();
            request.chunks =
                Packing { slots, cpus_per_slot: 1, slots_per_node, place }.chunks(machine);
            let gpus =
                self.0.last(&["ngpus"]).and_then(|total| total.number(findings)).unwrap_or(0);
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
        let place = self.0.last(&["place"]).map_or("", |place| place.value.shown());
        self.0.has(&["select"]) && !["scatter", "pack", "excl"].iter().any(|it| place.contains(it))
    }

    /// The first chunk's value for a resource.
    pub fn of_first_chunk(&self, name: &str) -> Option<Text> {
        let list = &self.0.last(&["select"]).or(self.0.last(&["nodes"]))?.value;
        let first = list.piece(list.shown().split('+').next()?);
        items(&first, ':').filter(|item| item.name == name).last().map(|item| item.value)
    }
}

/// PBS knows a resource in any letter case.
pub fn items(list: &Text, separator: char) -> impl Iterator<Item = Setting> {
    Setting::items(list, separator).map(|item| Setting { name: item.name.to_lowercase(), ..item })
}

/// `2:ncpus=48:mpiprocs=16`, or Torque's `2:ppn=16` and `node7:ppn=16`.
fn add_chunk(list: &str, text: &Text, request: &mut Request, findings: &mut Vec<Finding>) {
    let mut chunk = Chunk { count: 1, place: text.place(), ..Chunk::default() };
    let first = text.shown().split(':').next().filter(|first| !first.contains('='));
    if let Some(first) = first.map(|first| text.piece(first)) {
        match first.known() {
            Ok(name) if list == "nodes" && name.starts_with(char::is_alphabetic) => {
                chunk.host = name.parse().ok()
            }
            _ => {
                let count = Setting { name: list.into(), place: first.place(), value: first };
                let count = count.number(findings);
                request.is_size_unknown |= count.is_none();
                chunk.count = count.unwrap_or(1);
            }
        }
    }
    for item in items(text, ':') {
        match item.name.as_str() {
            "ncpus" | "ppn" => chunk.written.cpus = item.value.literal(),
            "ngpus" | "gpus" => chunk.written.gpus = item.value.literal(),
            "mem" => chunk.written.memory = item.value.literal(),
            _ => {}
        }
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
        request.assumption = Some("PBS gives each chunk only one slot, for want of `mpiprocs`");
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
pub fn size(text: &str) -> Option<Mebibytes> {
    text.parse().ok().filter(|_| text.ends_with(char::is_alphabetic))
}

/// `[[HOURS:]MINUTES:]SECONDS[.FRACTION]`. Torque also takes days before those, and empty fields.
pub fn walltime(text: &str) -> Option<TimeLimit> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let fields: Vec<&str> = whole.rsplit(':').collect();
    let is_numeric = is_digits(fraction) && fields.iter().all(|field| is_digits(field));
    let is_time = is_numeric && !whole.is_empty() && fields.len() <= 4;
    let seconds = fields.iter().zip([1, 60, 3600, 86400]).map(|(field, unit)| {
        let number = if field.is_empty() { 0 } else { field.parse().unwrap_or(u32::MAX) };
        u64::from(number) * unit
    });
    Some(TimeLimit::Minutes(seconds.sum::<u64>().div_ceil(60))).filter(|_| is_time)
}

pub fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}
