//! The machines in `topologies`, which are compiled into the program.

/// The name and the XML of each.
const MACHINES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/machines.rs"));

/// The name and a one-line description of each built-in machine.
pub fn builtins() -> impl Iterator<Item = (&'static str, &'static str)> {
    MACHINES.iter().map(|&(name, xml)| (name, summary(xml).unwrap_or_default()))
}

pub fn xml(name: &str) -> Option<&'static str> {
    MACHINES.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|&(_, xml)| xml)
}

/// As `topologies/generate.py` writes it.
fn summary(xml: &str) -> Option<&str> {
    xml.split_once(r#"<info name="RankplanSummary" value=""#)?.1.split('"').next()
}
