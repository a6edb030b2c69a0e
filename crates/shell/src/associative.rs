//! Arrays with keys. Only single items are followed, since the order of all is bash's own.

use std::rc::Rc;

use brush_parser::ast::{self, Assignment, AssignmentName, AssignmentValue};
use rankplan_model::source::Text;

use crate::interpreter::Shell;
use crate::limit::BYTES_SCANNED_PER_STEP;
use crate::script::locate;

impl Shell<'_> {
    pub(crate) fn is_associative(&self, name: &str) -> bool {
        self.state.variables.get(name).is_some_and(|variable| variable.is_associative)
    }

    /// Makes `name` such an array, of which no item is known.
    pub(crate) fn reset_associative(&mut self, name: &str) {
        self.spend(self.state.size());
        let start = format!("{name}[");
        self.state.variables.retain(|own, _| !own.starts_with(&start));
        let array = self.state.variables.entry(name.to_owned()).or_default();
        array.items = Rc::new(vec![Text::unknown(&format!("${{{name}[...]}}"))]);
        array.is_associative = true;
    }

    /// `key` is as written. Nothing if the item is not known.
    pub(crate) fn item_by_key(&mut self, name: &str, key: &str) -> Option<Text> {
        let item = self.item_name(name, key)?;
        self.state.get(&item).cloned()
    }

    /// `name[key]=value` or `name=([key]=value ...)`.
    pub(crate) fn store_by_key(&mut self, name: &str, assignment: &Assignment, whole: &ast::Word) {
        let pairs = match (&assignment.name, &assignment.value) {
            (AssignmentName::ArrayElementName(_, key), AssignmentValue::Scalar(value)) => {
                vec![(Some(key).filter(|_| !assignment.append), value)]
            }
            (_, AssignmentValue::Array(pairs)) => {
                if !assignment.append {
                    self.reset_associative(name);
                }
                pairs.iter().map(|(key, value)| (key.as_ref().map(|it| &it.value), value)).collect()
            }
            (_, AssignmentValue::Scalar(value)) => vec![(None, value)],
        };
        for (key, value) in pairs {
            let written = self.context.script.word(whole);
            if !self.spend(1 + written.len() / BYTES_SCANNED_PER_STEP) {
                return;
            }
            let value = self.expand_whole(&locate(&written, &value.value));
            match key.and_then(|key| self.item_name(name, key)) {
                Some(item) => self.state.set(&item, value),
                None => self.reset_associative(name),
            }
        }
    }

    fn item_name(&mut self, name: &str, key: &str) -> Option<String> {
        let key = self.expand_whole(&key.into());
        self.blame(&key);
        Some(format!("{name}[{}]", key.known().ok()?))
    }
}
