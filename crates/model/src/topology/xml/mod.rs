//! Reads the XML of hwloc 1, 2 and 3 in one pass. The DOCTYPE is never resolved.

mod bitmap;
mod element;
pub mod error;
mod loader;
#[cfg(test)]
mod tests;

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use self::element::{Element, Version, bitmap, find, required, text};
use self::error::XmlError;
use self::loader::Loader;
use super::cpukinds::{self, CpuKind};
use super::error::TopologyError;
use super::excerpt::{excerpt, line_at};
use super::limits::Limit;
use super::model::Topology;

/// The `<info>` that marks a file as drawn from a published shape.
const MODEL_INFO: &str = "RankplanModelOf";

/// `name` is what errors call the text.
pub fn read(xml: &str, name: &str) -> Result<Topology, TopologyError> {
    read_as(xml, name, Document::finish)
}

/// With the CPUs and memory that the capturing process was not allowed.
pub fn read_whole(xml: &str, name: &str) -> Result<Topology, TopologyError> {
    read_as(xml, name, Document::finish_whole)
}

type Finish = fn(Document) -> Result<Topology, XmlError>;

fn read_as(xml: &str, name: &str, finish: Finish) -> Result<Topology, TopologyError> {
    let xml = xml.trim_end();
    let has_last_tag = xml.ends_with("</topology>");
    let mut events = Events { reader: Reader::from_str(xml), start: 0, has_last_tag };
    read_document(&mut events, finish).map_err(|cause| {
        let line = line_at(xml, events.start);
        TopologyError::Xml { name: name.to_owned(), line, cause }
    })
}

fn read_document(events: &mut Events, finish: Finish) -> Result<Topology, XmlError> {
    let mut document = loop {
        match events.next()? {
            Event::Start(root) => break Document::new(version(&root)?),
            Event::Empty(root) => return version(&root).and(Err(XmlError::NoMachine)),
            Event::Eof => return Err(XmlError::CutOff),
            _ => {}
        }
    };
    loop {
        match events.next()? {
            Event::Start(tag) => document.open(&tag)?,
            Event::Empty(tag) => document.open(&tag).and_then(|()| document.close())?,
            Event::End(_) if document.open.is_empty() => break,
            Event::End(_) => document.close()?,
            Event::Eof => return Err(XmlError::CutOff),
            _ => {}
        }
    }
    let topology = finish(document)?;
    // `srun lstopo` with several tasks prints one document each, perhaps of unlike nodes.
    loop {
        match events.next()? {
            Event::Start(_) => return Err(XmlError::SecondMachine),
            Event::Eof => return Ok(topology),
            _ => {}
        }
    }
}

fn version(root: &BytesStart) -> Result<Version, XmlError> {
    if root.name().0 != "topology" {
        return Err(XmlError::NotHwloc(excerpt(root.name().0)));
    }
    let Some(version) = find(root, "version")? else { return Ok(Version::V1) };
    match version.value.split('.').next() {
        Some("1") => Ok(Version::V1),
        Some("2") => Ok(Version::V2),
        Some("3") => Ok(Version::V3),
        _ => Err(XmlError::UnknownVersion(excerpt(&version.value))),
    }
}

/// The XML's events, and where the latest began.
struct Events<'a> {
    reader: Reader<&'a [u8]>,
    start: usize,
    /// Tells a file that ends inside a tag from one with a stray quote.
    has_last_tag: bool,
}

impl<'a> Events<'a> {
    fn next(&mut self) -> Result<Event<'a>, XmlError> {
        self.start = self.reader.buffer_position() as usize;
        self.reader.read_event().map_err(|error| match error {
            quick_xml::Error::Syntax(_) if !self.has_last_tag => XmlError::CutOff,
            error => error.into(),
        })
    }
}

/// Everything inside `<topology>`.
struct Document {
    version: Version,
    open: Vec<Tag>,
    /// An object waits here for its `<info>` children, which can change what it is.
    pending: Option<Element>,
    loader: Loader,
    cpukinds: Vec<CpuKind>,
    model_of: Option<String>,
}

#[derive(Clone, Copy)]
enum Tag {
    Object,
    CpuKind,
    /// Its content is skipped.
    Other,
}

impl Document {
    fn new(version: Version) -> Self {
        let (open, cpukinds, loader) = (Vec::new(), Vec::new(), Loader::new(version));
        Self { version, open, pending: None, loader, cpukinds, model_of: None }
    }

    fn open(&mut self, tag: &BytesStart) -> Result<(), XmlError> {
        Limit::Depth.check(self.open.len() + 1)?;
        let parent = self.open.last().copied();
        let opened = match (parent, tag.name().0) {
            (None | Some(Tag::Object), "object") => {
                self.load_pending()?;
                self.pending = Some(Element::read(tag, self.version, parent.is_none())?);
                Tag::Object
            }
            (None, "cpukind") => {
                self.add_cpukind(tag)?;
                Tag::CpuKind
            }
            (None | Some(Tag::Object | Tag::CpuKind), "info") => {
                self.note_info(tag, parent)?;
                Tag::Other
            }
            _ => Tag::Other,
        };
        self.open.push(opened);
        Ok(())
    }

    fn close(&mut self) -> Result<(), XmlError> {
        if let Some(Tag::Object) = self.open.pop() {
            self.load_pending()?;
            self.loader.leave();
        }
        Ok(())
    }

    fn load_pending(&mut self) -> Result<(), XmlError> {
        self.pending.take().map_or(Ok(()), |element| self.loader.enter(element))
    }

    fn add_cpukind(&mut self, tag: &BytesStart) -> Result<(), XmlError> {
        Limit::CpuKinds.check(self.cpukinds.len() + 1)?;
        let cpus = bitmap(&required(tag, "cpuset")?)?.cpus();
        // -1 stands for unknown.
        let efficiency = find(tag, "forced_efficiency")?.and_then(|rank| rank.value.parse().ok());
        self.cpukinds.push(CpuKind::new(cpus, efficiency));
        Ok(())
    }

    fn note_info(&mut self, tag: &BytesStart, parent: Option<Tag>) -> Result<(), XmlError> {
        let (Some(name), Some(value)) = (find(tag, "name")?, find(tag, "value")?) else {
            return Ok(());
        };
        // Firmware strings hold all sorts of bytes, and must not make a file unreadable.
        let (name, value) = (&*name.value, text(&value).unwrap_or_default());
        match (parent, &mut self.pending, self.cpukinds.last_mut()) {
            _ if name == MODEL_INFO => self.model_of = Some(value),
            (Some(Tag::Object), Some(object), _) => object.note_info(name, value, self.version),
            (Some(Tag::CpuKind), _, Some(kind)) => kind.note_info(name, &value),
            _ => {}
        }
        Ok(())
    }

    fn finish_whole(mut self) -> Result<Topology, XmlError> {
        self.loader.allow_everything();
        self.finish()
    }

    fn finish(self) -> Result<Topology, XmlError> {
        let topology = self.loader.finish()?;
        Ok(Topology {
            cpukinds: cpukinds::ranked(&self.cpukinds),
            speed_classes: cpukinds::speed_classes(&self.cpukinds, &topology.cpus()),
            model_of: self.model_of,
            ..topology
        })
    }
}
