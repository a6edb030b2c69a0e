//! From a line that is read to the place of each rank, or to what is to blame.

use rankplan_model::finding::{Code, Finding};

use super::request::Request;
use super::runtime::Runtime;
use super::seat::Placed;
use super::stop::{Reason, Stop};
use super::{blame, orte, parameters, prrte};

pub fn place(request: &Request, findings: &mut Vec<Finding>) -> Result<Placed, Stop> {
    check_modelled(request, findings)?;
    map(request, findings).map_err(|stop| {
        let stop = if stop.is_refusal() { stop } else { certain_refusal(request).unwrap_or(stop) };
        blame::locate(stop, request)
    })
}

fn map(request: &Request, findings: &mut Vec<Finding>) -> Result<Placed, Stop> {
    let line = request.line;
    if let Some(unknown) = &line.open_end {
        return Err(unknown.clone().into());
    }
    if line.programs.iter().any(|program| program.words.is_empty()) {
        return Err(Reason::NoProgram.into());
    }
    if let Some(option) = line.all("runtime-options").find(|option| !option.value.is_known()) {
        // It may ask for a dry run.
        option.value.known()?;
    }
    match request.runtime() {
        Runtime::Orte => orte::place(request, findings),
        Runtime::Prrte => prrte::place(request, findings),
    }
}

/// A refusal that holds whatever the rest of the line turns out to be.
fn certain_refusal(request: &Request) -> Option<Stop> {
    let checks = match request.runtime() {
        Runtime::Orte => orte::independent_checks(request),
        Runtime::Prrte => prrte::independent_checks(request),
    };
    let checks = [parameters::check_repeats(request)].into_iter().chain(checks);
    checks.filter_map(Result::err).find(Stop::is_refusal)
}

/// Reports the options that decide where ranks go, and that have no model.
fn check_modelled(request: &Request, findings: &mut Vec<Finding>) -> Result<(), Stop> {
    for option in request.line.options() {
        let (name, value) = (option.name, &option.value);
        match name {
            "personality" if value == "ompi" => {}
            "app" | "dvm" | "hnp" | "max-vm-size" | "novm" | "personality" | "do-not-launch" => {
                return Err(Reason::unmodelled(format_args!("mpirun --{name}")).at(option));
            }
            "runtime-options" if value.known_start().contains("donotlaunch") => {
                return Err(Reason::unmodelled("a dry run of mpirun").at(option));
            }
            "tune" => {
                let doubt = "are not read, and may change the binding";
                let message = format!("the MCA parameters in `{value}` {doubt}");
                findings.push(Code::NotModelled.note(message).at(option));
            }
            _ => {}
        }
    }
    Ok(())
}
