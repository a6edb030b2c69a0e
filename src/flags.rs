//! A job's options as clap's arguments, built from their keys.

use std::ffi::OsString;
use std::str::FromStr;

use clap::builder::{
    OsStringValueParser, PossibleValue, PossibleValuesParser, TypedValueParser, ValueParser,
};
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint};
use rankplan_launchers::NamedLauncher;
use rankplan_model::choice::{Choice, Choices};
use rankplan_model::job::{Field, Given, Key, Kind, Options};
use rankplan_model::prose::UnknownName;

/// Lets a command take a set of options with `#[command(flatten)]`.
#[derive(Clone, Debug)]
pub struct AsFlags<T>(pub T);

impl<T: Options + 'static> clap::Args for AsFlags<T> {
    fn augment_args(command: Command) -> Command {
        command
            .args(T::default().fields().into_iter().map(|(key, field)| argument::<T>(key, field)))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<T: Options> clap::FromArgMatches for AsFlags<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut options = T::default();
        for (key, field) in options.fields_mut() {
            let is_off = field.kind() == Kind::Switch && !matches.get_flag(key.name);
            for text in matches.get_raw(key.name).filter(|_| !is_off).into_iter().flatten() {
                field.put(Given::Text(text), key).map_err(|cause| {
                    clap::Error::raw(ErrorKind::ValueValidation, cause.of(key.name, text.display()))
                })?;
            }
        }
        Ok(Self(options))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0 = Self::from_arg_matches(matches)?.0.or(self.0.clone());
        Ok(())
    }
}

fn argument<T: Options + 'static>(key: &'static Key, field: &dyn Field) -> Arg {
    let flag = Arg::new(key.name)
        .long(key.name)
        .short(key.short)
        .visible_aliases(key.aliases)
        .aliases(key.hidden_aliases)
        .conflicts_with_all(key.conflicts())
        .help(key.help)
        .help_heading(key.heading);
    let action = if field.can_be_repeated() { ArgAction::Append } else { ArgAction::Set };
    let with_value =
        |flag: Arg, parser| flag.action(action).value_name(key.value).value_parser(parser);
    match field.kind() {
        Kind::Switch => flag.action(ArgAction::SetTrue),
        Kind::Number | Kind::Text => with_value(flag, trial::<T>(key)),
        Kind::Path => with_value(flag, trial::<T>(key)).value_hint(ValueHint::AnyPath),
        Kind::Choice(choices) => with_value(flag, one_of(choices).into()).ignore_case(true),
        Kind::Launcher => {
            with_value(flag, one_of(NamedLauncher::choices()).into()).ignore_case(true)
        }
        Kind::Options => with_value(flag, trial::<T>(key)).allow_hyphen_values(true),
    }
}

/// Tries each value while clap parses, so that a bad one is reported like that of any other flag.
fn trial<T: Options + 'static>(key: &'static Key) -> ValueParser {
    let is_valid = move |text: OsString| -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        Ok(T::default().field(key.name)?.1.put(Given::Text(&text), key)?)
    };
    OsStringValueParser::new().try_map(is_valid).into()
}

fn one_of(choices: Vec<Choice>) -> PossibleValuesParser {
    PossibleValuesParser::new(choices.into_iter().map(|Choice { name, aliases, help }| {
        help.into_iter().fold(PossibleValue::new(name).aliases(aliases), PossibleValue::help)
    }))
}

/// The `value_parser` for a command's own flag that takes one of a job's choices.
pub fn choice<T: Choices + Send + Sync>() -> impl TypedValueParser<Value = T> {
    one_of(T::choices()).try_map(|name| T::named(&name))
}

/// The same for one of the launchers or schedulers.
pub fn registered<T>(choices: Vec<Choice>) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = UnknownName> + Clone + Send + Sync + 'static,
{
    one_of(choices).try_map(|name| name.parse())
}
