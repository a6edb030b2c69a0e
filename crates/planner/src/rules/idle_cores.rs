//! A layout that leaves many cores unused.

use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::level::Level;
use rankplan_model::plan::NodeKind;
use rankplan_model::prose::listed;

use super::rule::Rule;
use super::shapes;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::IdleCores, find, propose: shapes::fuller };

fn find(subject: &Subject) -> Vec<Finding> {
    let Some(plan) = subject.plan() else { return Vec::new() };
    let (usable, idle) = plan.usable_and_idle_cores();
    let severity = match idle {
        _ if 2 * idle > usable && plan.bindings().all(|rank| rank.gpus.is_empty()) => {
            Severity::Warning
        }
        1.. if 10 * idle >= usable => Severity::Note,
        _ => return Vec::new(),
    };
    let mut finding =
        Code::IdleCores.finding(severity, format!("{idle} of {usable} usable cores are idle"));
    finding.details = plan.kinds().iter().filter_map(idle_packages).take(4).collect();
    vec![finding]
}

fn idle_packages(kind: &NodeKind) -> Option<String> {
    let touched = kind.touched(Level::Package).concat();
    let packages = kind.topology().packages.iter().enumerate();
    let idle = packages
        .filter(|(index, cpus)| !touched.contains(index) && !cpus.is_subset(&kind.layout.reserved));
    let idle: Vec<_> = idle.map(|(index, _)| index).collect();
    (!idle.is_empty())
        .then(|| format!("no rank is on package {} of {}", listed(idle, 8), kind.label()))
}
