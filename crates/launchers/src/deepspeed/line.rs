//! deepspeed's options, and the agent that they make.

use rankplan_model::cpuset::RankSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::source::{Environment, Text};

use super::hosts;
use crate::agent::arguments::{Arguments, Grammar, Setting, clamped};
use crate::agent::python::Start;
use crate::agent::{Agent, Numbering, OptionNames, Pinning, Port, Rendezvous, Seat, Team};
use crate::call::Call;
use crate::mpiexec::{Outcome, not_modelled, refused};

pub const GRAMMAR: Grammar = Grammar {
    launcher: "deepspeed",
    valued: "hostfile include exclude num_nodes min_elastic_nodes max_elastic_nodes num_gpus \
        num_accelerators master_port master_addr node_rank launcher launcher_args \
        enable_each_rank_log autotuning bind_core_list ssh_port venv_script log_level",
    flags: "module no_python no_local_rank no_ssh no_ssh_check force_multi save_pid \
        elastic_training bind_cores_to_rank quiet",
    families: "",
    letters: &[
        ('H', "hostfile"),
        ('i', "include"),
        ('e', "exclude"),
        ('q', "quiet"),
        ('h', "help"),
    ],
    takes_dashes: false,
    takes_abbreviations: true,
};

const NAMES: OptionNames = OptionNames {
    launcher: "deepspeed",
    size: "--hostfile",
    rank: "--node_rank",
    host: "--master_addr",
};

pub fn agent(start: Start, arguments: &Arguments, call: &Call, seat: &Seat) -> Outcome<Agent> {
    if let Some(option) = ["autotuning", "elastic_training"].iter().find(|it| arguments.has(it)) {
        return Err(not_modelled(format!("--{option} is not modelled"), arguments.place(option)));
    }
    let mut teams = hosts::teams(arguments, call, seat)?;
    let mut findings = Vec::from_iter(overruled_list(arguments, call.environment, &teams));
    let mut rendezvous = Rendezvous {
        numbering: Numbering::Told(Some(0), Default::default()),
        port: Port::of(arguments.text("master_port").unwrap_or("29500".into())),
        ..Rendezvous::private(&NAMES)
    };
    if arguments.has("no_ssh") {
        let (hosts, place) = (teams.len() as u32, arguments.place("node_rank"));
        let rank = arguments.get("node_rank").map_or(Ok(Some(-1)), Setting::number_if_known)?;
        if rank.is_some_and(|rank| !(0..hosts.into()).contains(&rank)) {
            let reason = format!("--no_ssh needs a --node_rank below {hosts}, the number of hosts");
            return Err(refused(reason, place.or(arguments.place("no_ssh"))));
        }
        let first = teams[0].host.as_deref().map(Text::from);
        (rendezvous.size, rendezvous.size_place) =
            (Some((hosts, hosts)), arguments.place("hostfile"));
        rendezvous.numbering = Numbering::Told(rank.map(clamped), place);
        rendezvous.host = arguments.text("master_addr").filter(|_| hosts > 1).or(first);
        teams = vec![teams.swap_remove(rank.unwrap_or(0) as usize)];
    }
    let mut pinning = pinning(arguments, call.environment, &mut findings)?;
    let other =
        arguments.get("launcher").filter(|it| !it.value.shown().eq_ignore_ascii_case("pdsh"));
    if let Some(other) = other.filter(|_| teams.len() > 1) {
        let doubt = "this launcher may bind the workers, which is not modelled";
        findings.push(Code::NotModelled.note(doubt).at(other.place.clone()));
        pinning = None;
    }
    let local_rank = (!arguments.has("no_local_rank")).then_some("--local_rank=0");
    Ok(Agent {
        teams: Ok(teams),
        rendezvous: Some(rendezvous),
        program: start.worker(arguments, local_rank)?,
        variables: Environment::new(),
        pinning,
        needs_gpu_each: true,
        findings,
    })
}

/// With a count of GPUs, deepspeed takes the first ones, whichever the script has chosen.
fn overruled_list(
    arguments: &Arguments,
    variables: &Environment,
    teams: &[Team],
) -> Option<Finding> {
    let list = variables.get("CUDA_VISIBLE_DEVICES")?.known().ok()?;
    let chosen: RankSet = list.parse().ok().filter(|_| arguments.has("num_gpus"))?;
    let strays = (0..teams.first()?.workers).any(|gpu| !chosen.contains(gpu));
    strays.then(|| {
        Code::SilentlyChanged
            .warning("with --num_gpus, deepspeed takes the first GPUs and not those of CUDA_VISIBLE_DEVICES")
            .advice("leave out --num_gpus")
            .at(arguments.place("num_gpus"))
    })
}

fn pinning(
    arguments: &Arguments,
    variables: &Environment,
    findings: &mut Vec<Finding>,
) -> Outcome<Option<Pinning>> {
    let list = arguments.get("bind_core_list");
    let Some(switch) = arguments.get("bind_cores_to_rank") else {
        findings.extend(list.map(|list| {
            let message = "the list of cores has no effect without --bind_cores_to_rank";
            Code::SilentlyChanged.warning(message).at(list.place.clone())
        }));
        return Ok(None);
    };
    if variables.contains_key("KMP_AFFINITY") {
        let reason = "deepspeed binds no cores while KMP_AFFINITY is set, and stops";
        return Err(refused(reason, switch.place.clone()));
    }
    let place = list.unwrap_or(switch).place.clone();
    Ok(Some(Pinning::Stretches(list.map(core_list).transpose()?, place)))
}

fn core_list(setting: &Setting) -> Outcome<Vec<u32>> {
    let mut cores: Vec<u32> = Vec::new();
    for range in setting.known()?.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        match [first, last].map(|end| end.trim().parse::<u16>().map(u32::from)) {
            [Ok(first), Ok(last)] if first <= last && cores.last() < Some(&first) => {
                cores.extend(first..=last)
            }
            _ => {
                let reason = "the cores must be rising numbers and ranges, such as 0-3,8";
                return Err(refused(reason, setting.place.clone()));
            }
        }
    }
    Ok(cores)
}
