//! The options of `accelerate launch`, and the agent that they make.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::source::{Place, Text};

use super::{configuration, variables};
use crate::agent::arguments::{Arguments, Grammar, Setting, clamped};
use crate::agent::python::Start;
use crate::agent::{Agent, Numbering, OptionNames, Port, Rendezvous, Seat, Team};
use crate::call::Call;
use crate::deepspeed;
use crate::mpiexec::{Outcome, not_modelled, refused};

pub const GRAMMAR: Grammar = Grammar {
    launcher: "accelerate",
    valued: "config_file mixed_precision num_processes num_machines num_cpu_threads_per_process \
        dynamo_backend dynamo_mode gpu_ids machine_rank main_process_ip main_process_port tee \
        log_dir role rdzv_backend rdzv_conf max_restarts monitor_interval vm env \
        main_training_function zero_stage gradient_accumulation_steps gradient_clipping \
        mpirun_hostfile mpirun_ccl",
    flags: "quiet cpu multi_gpu tpu ipex use_xpu enable_cpu_affinity dynamo_use_fullgraph \
        dynamo_use_dynamic dynamo_use_regional_compilation use_deepspeed use_fsdp \
        use_parallelism_config use_megatron_lm same_network module no_python tpu_cluster \
        no_tpu_cluster tpu_use_sudo downcast_bf16 fp8_use_autocast_during_eval debug",
    families: "deepspeed_ offload_ zero3_ fsdp_ megatron_lm_ fp8_ aws_ parallelism_config_",
    letters: &[('m', "module"), ('q', "quiet"), ('t', "tee"), ('h', "help")],
    takes_dashes: true,
    takes_abbreviations: false,
};

const NAMES: OptionNames = OptionNames {
    launcher: "accelerate",
    size: "--num_machines",
    rank: "--machine_rank",
    host: "--main_process_ip",
};
const DISTRIBUTED: [&str; 4] = ["multi_gpu", "use_deepspeed", "use_fsdp", "use_megatron_lm"];

pub fn agent(start: Start, call: &Call, seat: &Seat) -> Outcome<Option<Agent>> {
    let Some(mut arguments) = GRAMMAR.read(start.arguments)? else { return Ok(None) };
    refuse_conflicts(&arguments)?;
    configuration::apply(&mut arguments, call)?;
    let arguments = &arguments;
    if let Some(option) = ["tpu", "mpirun_hostfile"].iter().find(|it| arguments.has(it)) {
        return Err(not_modelled(format!("{option} is not modelled"), arguments.place(option)));
    }
    let mut agent = Agent {
        teams: Ok(Team::here(1, Place::default())),
        rendezvous: None,
        program: start.worker(arguments, None)?,
        variables: variables::of(arguments, call.environment),
        pinning: None,
        needs_gpu_each: false,
        findings: Vec::new(),
    };
    let has_file = arguments.has("config_file");
    if !has_file && !arguments.has("cpu") && !arguments.has("num_processes") {
        let doubt =
            "accelerate is taken to have no default configuration, which would set the workers";
        agent.findings.push(Code::NotModelled.note(doubt).advice("give it --num_processes"));
    }
    let processes = match arguments.number("num_processes")? {
        Some(count) => clamped(count),
        None if has_file || seat.gpus == Some(&[]) => 1,
        None => seat.gpu_count(Place::default())?,
    };
    let machines = arguments.number("num_machines")?.map_or(1, clamped).max(1);
    let finds_gpus = !has_file && processes > 1 && seat.gpus.is_none_or(|gpus| gpus.len() > 1);
    if arguments.has("cpu") || !(finds_gpus || DISTRIBUTED.iter().any(|it| arguments.has(it))) {
        agent.findings.extend(lone_process(arguments, processes));
        return Ok(Some(agent));
    }

    let (each, place) = (processes / machines, arguments.place("num_processes"));
    if each == 0 {
        let finding = Code::LauncherRefuses
            .error(format!("{processes} processes leave none for each of {machines} machines"));
        return Err(finding
            .advice("count the processes of all machines together")
            .at(place)
            .into());
    }
    if each * machines < processes {
        let message =
            format!("of {processes} processes, {machines} machines start only {each} each");
        agent.findings.push(Code::SilentlyChanged.warning(message).at(place.clone()));
    }
    let remote = arguments.text("deepspeed_multinode_launcher").unwrap_or("pdsh".into());
    if arguments.has("use_deepspeed") && machines > 1 && remote != "standard" {
        let inner =
            deepspeed::line::agent(start, &for_deepspeed(arguments, remote, each), call, seat)?;
        agent.findings.extend(inner.findings);
        (agent.teams, agent.rendezvous) = (inner.teams, inner.rendezvous);
    } else {
        let gpus = arguments.get("gpu_ids").map(gpu_ids).transpose()?.flatten();
        agent.teams = Ok(vec![Team { workers: each, place, host: None, gpus }]);
        agent.rendezvous = Some(rendezvous(arguments, machines)?);
    }
    Ok(Some(Agent { needs_gpu_each: true, ..agent }))
}

fn refuse_conflicts(arguments: &Arguments) -> Outcome<()> {
    let modes = ["multi_gpu", "cpu", "tpu", "use_deepspeed", "use_fsdp"];
    let mut given = modes.into_iter().filter(|mode| arguments.has(mode));
    if let (Some(first), Some(second)) = (given.next(), given.next()) {
        let reason = format!("--{first} and --{second} exclude each other");
        return Err(refused(reason, arguments.place(second)));
    }
    if arguments.has("multi_gpu") && arguments.number("num_processes")?.is_some_and(|it| it < 2) {
        let reason = "--multi_gpu needs at least 2 processes";
        return Err(refused(reason, arguments.place("num_processes")));
    }
    Ok(())
}

/// On CPUs, the other processes are those that an MPI's launcher starts.
fn lone_process(arguments: &Arguments, processes: u32) -> Option<Finding> {
    let on_cpus = arguments.has("cpu") || arguments.has("use_cpu");
    (processes > 1 && !on_cpus).then(|| {
        let message = format!("accelerate starts one process, and not {processes}");
        let finding = match arguments.has("config_file") {
            true => Code::SilentlyChanged
                .warning(message)
                .detail("its configuration is not distributed"),
            false => Code::NotModelled.warning(message).detail(
                "this holds if it has no default configuration, since it sees no second GPU",
            ),
        };
        finding.advice("add --multi_gpu").at(arguments.place("num_processes"))
    })
}

/// Nothing for all.
fn gpu_ids(setting: &Setting) -> Outcome<Option<Vec<usize>>> {
    Ok(setting.known()?.split(',').map(|id| id.trim().parse().ok()).collect())
}

fn rendezvous(arguments: &Arguments, machines: u32) -> Outcome<Rendezvous> {
    // It finds another port if this one is taken.
    if machines == 1 {
        return Ok(Rendezvous::private(&NAMES));
    }
    let host = match arguments.text("main_process_ip") {
        None if arguments.has("config_file") => {
            let reason = "several machines need a main_process_ip";
            return Err(refused(reason, arguments.place("num_machines")));
        }
        host => host.unwrap_or_else(|| Text::unknown("main_process_ip")),
    };
    let rank = arguments.get("machine_rank").map_or(Ok(Some(0)), Setting::number_if_known)?;
    let backend = arguments.get("rdzv_backend").map_or(Ok("static"), Setting::known)?;
    let has_use_for_spares = arguments.text("max_restarts").is_some_and(|count| count != "0");
    Ok(Rendezvous {
        size: Some((machines, machines)),
        size_place: arguments.place("num_machines"),
        numbering: match backend {
            "static" => Numbering::Told(rank.map(clamped), arguments.place("machine_rank")),
            _ => Numbering::Dealt { id: Text::default(), has_use_for_spares },
        },
        host: Some(host).filter(|_| ["static", "c10d"].contains(&backend)),
        port: Port::of(arguments.text("main_process_port").unwrap_or("29500".into())),
        names: &NAMES,
        is_unsaid: false,
    })
}

/// The line that it gives the deepspeed launcher.
fn for_deepspeed<'a>(arguments: &Arguments<'a>, remote: Text, each: u32) -> Arguments<'a> {
    let renamed = [
        ("deepspeed_hostfile", "hostfile"),
        ("deepspeed_exclusion_filter", "exclude"),
        ("deepspeed_inclusion_filter", "include"),
        ("machine_rank", "node_rank"),
        ("main_process_ip", "master_addr"),
        ("main_process_port", "master_port"),
    ];
    let given = |(ours, theirs): (&str, &str)| Some((theirs.into(), arguments.get(ours)?.clone()));
    let options = renamed.into_iter().filter_map(given).collect();
    let mut line = Arguments { options, rest: &arguments.rest[..1] };
    if !line.has("include") && !line.has("exclude") {
        line.add_default(
            "num_accelerators",
            each.to_string().into(),
            arguments.place("num_processes"),
        );
    }
    let name = if remote == "nossh" { "no_ssh" } else { "launcher" };
    line.add_default(name, remote, arguments.place("deepspeed_multinode_launcher"));
    line.add_default("no_python", Text::default(), Place::default());
    line
}
