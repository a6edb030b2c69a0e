//! Other options for a user's launch line. Each is only a candidate, to try on the launcher's model.

use std::ops::Range;

use rankplan_model::cpuset::CpuSet;

use crate::plain::{Form, Number, Setting, Shape};

/// What the line is to do.
#[derive(Clone, Copy)]
pub enum Goal<'a> {
    /// Give each rank cores of its own, as many as in this shape.
    Shape(&'a Shape),
    /// Give each rank its CPUs, by local rank. The job has whole nodes, of `cpus_on_node` each.
    List {
        ranks: &'a [CpuSet],
        cpus_on_node: usize,
    },
    /// Keep all ranks of a node to their cores, which follow each other, by logical index.
    Within(&'a [Range<usize>]),
    /// Start so many ranks on each node, however they are bound.
    RanksPerNode(Number),
    Unbound,
    NearestGpus,
    /// Let every rank see all GPUs of its node.
    AllGpus,
}

#[derive(Clone, Debug, Default)]
pub struct Rebinding {
    pub form: Form,
    /// The options and variables that it makes needless, by the names that the line's editor has for them.
    pub replaced: &'static [&'static str],
}

impl Rebinding {
    pub fn of(options: impl IntoIterator<Item = Setting>) -> Self {
        Form::new(&[], options).into()
    }

    pub fn of_variables(variables: impl IntoIterator<Item = Setting>) -> Self {
        Form { variables: Vec::from_iter(variables), ..Form::default() }.into()
    }

    pub fn replacing(self, replaced: &'static [&'static str]) -> Self {
        Self { replaced, ..self }
    }
}

impl From<Form> for Rebinding {
    fn from(form: Form) -> Self {
        Self { form, replaced: &[] }
    }
}

/// `own`, which suit a line that is there already, and then the launcher's plain `forms`.
pub fn with_forms(own: impl IntoIterator<Item = Rebinding>, forms: Vec<Form>) -> Vec<Rebinding> {
    own.into_iter().chain(forms.into_iter().map(Into::into)).collect()
}
