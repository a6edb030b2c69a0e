//! Options for a header, from any spelling that sbatch takes into `--name=value`.

use itertools::Itertools;

use super::options::{self, Opt, Spec, Takes, Tool};
use super::release::{NEWEST, Release};
use crate::write::{BadDirective, Directive};

/// `option` starts with a hyphen and a name. It is several options if it is a run of flags.
pub fn read(option: &str) -> Result<Vec<Directive>, BadDirective> {
    let specs = options::of(Tool::Sbatch, Release::of(NEWEST));
    if let Some(long) = option.strip_prefix("--") {
        let (name, value) =
            long.split_once(['=', ' ']).map_or((long, None), |it| (it.0, Some(it.1)));
        let begun = specs.iter().filter(|spec| spec.name.starts_with(name));
        let spec = begun.clone().find(|spec| spec.name == name).or(begun.exactly_one().ok());
        return Ok(vec![match spec {
            Some(spec) => directive(spec, value, option)?,
            // A plugin of the site's may have it.
            None => other(name, value)?,
        }]);
    }
    let (mut letters, mut all) = (option[1..].chars(), Vec::new());
    while let Some(letter) = letters.next() {
        let spec = specs.iter().find(|spec| spec.letter == Some(letter));
        let spec = spec.ok_or_else(|| BadDirective::NoOption(option.into()))?;
        if spec.takes == Takes::Nothing && !letters.as_str().starts_with(' ') {
            all.push(directive(spec, None, option)?);
            continue;
        }
        let value = Some(letters.as_str().trim()).filter(|value| !value.is_empty());
        all.push(directive(spec, value, option)?);
        break;
    }
    Ok(all)
}

fn directive(spec: &Spec, value: Option<&str>, written: &str) -> Result<Directive, BadDirective> {
    let wrong = || BadDirective::WrongValue(written.into());
    Ok(match (spec.option, spec.takes, value) {
        (_, Takes::Nothing, Some(_)) => return Err(wrong()),
        (_, Takes::Value, None | Some("")) => return Err(BadDirective::NoValue(written.into())),
        (Some(Opt::Account), _, Some(name)) => Directive::Account(name.parse()?),
        (Some(Opt::Partition), _, Some(name)) => Directive::Partition(name.parse()?),
        (Some(Opt::Qos), _, Some(name)) => Directive::Qos(name.parse()?),
        (Some(Opt::Time), _, Some(limit)) => Directive::Time(limit.parse().map_err(|_| wrong())?),
        (option, ..) => other(option.map_or(spec.name, Opt::name), value)?,
    })
}

fn other(name: &str, value: Option<&str>) -> Result<Directive, BadDirective> {
    let value = value.map(|value| format!("={value}")).unwrap_or_default();
    format!("--{name}{value}").parse().map(Directive::Other)
}
