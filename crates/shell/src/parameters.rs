//! `$name`, `${name:-default}` and their kin.

use brush_parser::word::{
    Parameter, ParameterExpr, ParameterTestType, SpecialParameter, SubstringMatchKind,
};
use glob::Pattern;
use rankplan_model::source::Text;

use crate::interpreter::Shell;
use crate::limit::steps_to_copy;
use crate::limit::{BYTES_PER_STEP, BYTES_SCANNED_PER_STEP};
use crate::script::locate;

/// Trying a pattern at every position takes time that grows with the square of this.
const MAX_TRIMMED: usize = 4096;

enum Lookup {
    /// Several for `$@` and `${name[@]}`.
    Set(Vec<Text>),
    Unset,
    /// The script never sets it. Where the script has a default for it, the default is taken.
    Outside,
    Unknown,
}

impl Lookup {
    fn values(self) -> Option<Vec<Text>> {
        match self {
            Self::Set(values) => Some(values),
            Self::Unset => Some(vec![Text::default()]),
            Self::Outside | Self::Unknown => None,
        }
    }

    /// Whether `:-` or `-` would take the default.
    fn is_missing(&self, test: &ParameterTestType) -> bool {
        match self {
            Self::Set(values) => {
                matches!(test, ParameterTestType::UnsetOrNull)
                    && values.iter().all(|v| v.shown().is_empty())
            }
            Self::Unset | Self::Outside => true,
            Self::Unknown => false,
        }
    }
}

impl Shell<'_> {
    /// Nothing if the result is unknown.
    pub(crate) fn parameter(
        &mut self,
        expression: &ParameterExpr,
        written: &Text,
    ) -> Option<Vec<Text>> {
        use ParameterExpr as E;
        let word = |shell: &mut Self, text: &Option<String>| {
            shell.expand_whole(&locate(written, text.as_deref().unwrap_or_default()))
        };
        match expression {
            E::Parameter { parameter, indirect } => self.look_up(parameter, *indirect).values(),
            // The script goes on only if it has a value.
            E::IndicateErrorIfNullOrUnset { parameter, indirect, test_type, .. } => {
                let found = self.look_up(parameter, *indirect);
                if found.is_missing(test_type) {
                    self.blame(&unknown(parameter));
                    return None;
                }
                found.values()
            }
            E::UseDefaultValues { parameter, indirect, test_type, default_value }
            | E::AssignDefaultValues { parameter, indirect, test_type, default_value } => {
                let found = self.look_up(parameter, *indirect);
                if !found.is_missing(test_type) {
                    return found.values();
                }
                if matches!(found, Lookup::Outside) && !self.takes_default(parameter) {
                    return Some(vec![unknown(parameter)]);
                }
                let default = word(self, default_value);
                if let (E::AssignDefaultValues { .. }, Parameter::Named(name)) =
                    (expression, parameter)
                {
                    self.state.set(name, default.clone());
                    let has_default = matches!(found, Lookup::Outside);
                    self.state.variables.entry(name.clone()).or_default().has_default = has_default;
                }
                Some(vec![default])
            }
            E::UseAlternativeValue { parameter, indirect, test_type, alternative_value } => {
                let found = self.look_up(parameter, *indirect);
                let is_missing = found.is_missing(test_type);
                if matches!(found, Lookup::Outside) && !self.takes_default(parameter) {
                    return Some(vec![unknown(parameter)]);
                }
                self.spend(found.values().map_or(0, |values| steps_to_copy(&values) / 4));
                Some(vec![if is_missing { Text::default() } else { word(self, alternative_value) }])
            }
            // A loop over a list asks for its length at each turn.
            E::ParameterLength {
                parameter: Parameter::NamedWithAllIndices { name, .. }, ..
            } => Some(vec![self.known_length(name)?.to_string().into()]),
            E::ParameterLength { parameter, indirect } => {
                let values = self.known_values(parameter, *indirect)?;
                let length =
                    if is_list(parameter) { values.len() } else { values.concat().chars().count() };
                Some(vec![length.to_string().into()])
            }
            E::Substring { parameter, indirect, offset, length } => {
                let offset = usize::try_from(self.arithmetic(&offset.value)?).ok()?;
                let length = length
                    .as_ref()
                    .map_or(Some(usize::MAX), |n| self.arithmetic(&n.value)?.try_into().ok())?;
                let mut apart = parameter.clone();
                let is_joined = match &mut apart {
                    Parameter::NamedWithAllIndices { concatenate, .. }
                    | Parameter::Special(SpecialParameter::AllPositionalParameters {
                        concatenate,
                    }) => std::mem::take(concatenate),
                    _ => false,
                };
                let values = self.known_values(&apart, *indirect)?;
                // `${@:1}` starts at the first argument.
                let offset =
                    offset.saturating_sub(usize::from(matches!(parameter, Parameter::Special(_))));
                Some(match is_list(parameter) {
                    true if is_joined => {
                        let items: Vec<_> = values.into_iter().skip(offset).take(length).collect();
                        let separator: String = self.state.separators().chars().take(1).collect();
                        vec![items.join(&separator).into()]
                    }
                    true => values.into_iter().skip(offset).take(length).map(Text::from).collect(),
                    false => vec![
                        values
                            .concat()
                            .chars()
                            .skip(offset)
                            .take(length)
                            .collect::<String>()
                            .into(),
                    ],
                })
            }
            E::RemoveSmallestPrefixPattern { parameter, indirect, pattern }
            | E::RemoveLargestPrefixPattern { parameter, indirect, pattern }
            | E::RemoveSmallestSuffixPattern { parameter, indirect, pattern }
            | E::RemoveLargestSuffixPattern { parameter, indirect, pattern } => {
                let pattern = word(self, pattern);
                let is_prefix = matches!(
                    expression,
                    E::RemoveSmallestPrefixPattern { .. } | E::RemoveLargestPrefixPattern { .. }
                );
                let is_smallest = matches!(
                    expression,
                    E::RemoveSmallestPrefixPattern { .. } | E::RemoveSmallestSuffixPattern { .. }
                );
                let (pattern, values) =
                    (pattern.known().ok()?, self.known_values(parameter, *indirect)?);
                let tried = values.iter().map(|value| value.len().min(MAX_TRIMMED).pow(2)).sum();
                let pattern =
                    self.spend_on_matching(pattern, tried).then(|| Pattern::new(pattern))?.ok()?;
                values
                    .iter()
                    .map(|value| trimmed(value, &pattern, is_prefix, is_smallest))
                    .collect()
            }
            E::ReplaceSubstring { parameter, indirect, pattern, replacement, match_kind } => {
                let (old, new) =
                    (self.expand_whole(&pattern.as_str().into()), word(self, replacement));
                let (old, new) = (
                    old.known()
                        .ok()
                        .filter(|old| !old.is_empty() && !old.contains(['*', '?', '[']))?,
                    new.known().ok()?,
                );
                let times = match match_kind {
                    SubstringMatchKind::FirstOccurrence => 1,
                    SubstringMatchKind::Anywhere => usize::MAX,
                    SubstringMatchKind::Prefix | SubstringMatchKind::Suffix => return None,
                };
                let values = self.known_values(parameter, *indirect)?.into_iter();
                values
                    .map(|value| {
                        let added = value.matches(old).take(times).count() * new.len();
                        self.spend(added / BYTES_PER_STEP)
                            .then(|| value.replacen(old, new, times).into())
                    })
                    .collect()
            }
            _ => None,
        }
    }

    /// For what the script never sets.
    fn takes_default(&mut self, parameter: &Parameter) -> bool {
        if !self.state.doubts_defaults {
            self.defaults.note(name_of(parameter));
            self.trace.defaults.insert(name_of(parameter));
        }
        !self.state.doubts_defaults
    }

    fn known_values(&mut self, parameter: &Parameter, indirect: bool) -> Option<Vec<String>> {
        let values = self.look_up(parameter, indirect).values();
        let values = values.unwrap_or_else(|| vec![unknown(parameter)]);
        values.iter().for_each(|value| self.blame(value));
        self.spend(steps_to_copy(&values) / 4).then_some(())?;
        values.into_iter().map(|value| value.known().ok().map(str::to_owned)).collect()
    }

    /// A list with an unknown item has an unknown length.
    fn known_length(&mut self, name: &str) -> Option<usize> {
        let items = &self.state.variables.get(name)?.items;
        let (length, is_known) = (items.len(), items.iter().all(|item| item.is_known()));
        self.spend(length / BYTES_SCANNED_PER_STEP);
        is_known.then_some(length)
    }

    fn look_up(&mut self, parameter: &Parameter, indirect: bool) -> Lookup {
        if indirect {
            let name =
                self.known_values(parameter, false).map(|values| Parameter::Named(values.concat()));
            return name.map_or(Lookup::Unknown, |name| self.look_up(&name, false));
        }
        let one = |value: Option<&Text>| {
            value.map_or(Lookup::Unset, |value| Lookup::Set(vec![value.clone()]))
        };
        if let Parameter::NamedWithIndex { name, index } = parameter
            && self.is_associative(name)
        {
            return self
                .item_by_key(name, index)
                .map_or(Lookup::Unknown, |it| Lookup::Set(vec![it]));
        }
        let name = name_of(parameter);
        if self.state.variables.get(&name).is_some_and(|variable| variable.has_default) {
            self.defaults.note(name);
        }
        let separator: String = self.state.separators().chars().take(1).collect();
        let all = |values: &[Text], joined: bool| {
            Lookup::Set(if joined {
                vec![Text::joined(values, &separator)]
            } else {
                values.to_vec()
            })
        };
        let (name, index) = match (parameter, &self.state.arguments) {
            (Parameter::Named(name), _) => (name, Some(0)),
            (Parameter::NamedWithIndex { name, index }, _) => (name, self.arithmetic(index)),
            (Parameter::NamedWithAllIndices { name, concatenate }, _) => {
                return self
                    .state
                    .variables
                    .get(name)
                    .map_or(Lookup::Outside, |variable| all(&variable.items, *concatenate));
            }
            (Parameter::Positional(1..), None) => return Lookup::Outside,
            (&Parameter::Positional(number @ 1..), Some(arguments)) => {
                return one(arguments.get(number as usize - 1));
            }
            (
                Parameter::Special(SpecialParameter::AllPositionalParameters { concatenate }),
                Some(arguments),
            ) => {
                return all(arguments, *concatenate);
            }
            (Parameter::Special(SpecialParameter::PositionalParameterCount), Some(arguments)) => {
                return one(Some(&arguments.len().to_string().into()));
            }
            _ => return Lookup::Unknown,
        };
        let index = index.and_then(|index| usize::try_from(index).ok());
        let index = index.filter(|&index| index == 0 || self.known_length(name).is_some());
        match (self.state.variables.get(name), index) {
            (None, _) => Lookup::Outside,
            (Some(variable), Some(index)) => one(variable.items.get(index)),
            _ => Lookup::Unknown,
        }
    }
}

fn name_of(parameter: &Parameter) -> String {
    match parameter {
        Parameter::Named(name)
        | Parameter::NamedWithIndex { name, .. }
        | Parameter::NamedWithAllIndices { name, .. } => name.clone(),
        Parameter::Positional(number) => number.to_string(),
        Parameter::Special(special) => special.to_string(),
    }
}

fn unknown(parameter: &Parameter) -> Text {
    Text::unknown(&format!("${}", name_of(parameter)))
}

fn is_list(parameter: &Parameter) -> bool {
    matches!(
        parameter,
        Parameter::NamedWithAllIndices { .. }
            | Parameter::Special(SpecialParameter::AllPositionalParameters { .. })
    )
}

fn trimmed(value: &str, pattern: &Pattern, is_prefix: bool, is_smallest: bool) -> Option<Text> {
    (value.len() <= MAX_TRIMMED).then_some(())?;
    let cuts = (0..=value.len()).filter_map(|at| value.split_at_checked(at));
    let kept = cuts.filter_map(|(head, tail)| {
        let (removed, kept) = if is_prefix { (head, tail) } else { (tail, head) };
        pattern.matches(removed).then_some(kept)
    });
    let kept = if is_smallest {
        kept.max_by_key(|kept| kept.len())
    } else {
        kept.min_by_key(|kept| kept.len())
    };
    Some(kept.unwrap_or(value).into())
}
