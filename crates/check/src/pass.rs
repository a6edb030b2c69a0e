//! The surroundings of the input's launch lines, in one scenario.

use rankplan_launchers::{Cluster, Grant, Nodes};

use crate::checker::Checker;
use crate::input::Input;
use crate::machines::Machines;
use crate::scenario::Scenario;

pub struct Pass<'a> {
    pub checker: &'a Checker<'a>,
    pub input: &'a Input,
    pub scenario: &'a Scenario,
    /// Its plans are only compared with another pass's, and not judged.
    pub only_compares: bool,
    /// Its findings only tell whether a fix works, and get none themselves.
    pub is_trial: bool,
    pub cluster: Cluster<'a>,
    pub grant: Option<Grant>,
    /// Nothing if the script is a batch job whose allocation is not known.
    pub nodes: Option<Nodes>,
    pub machines: &'a Machines<'a>,
}
