//! Where torchrun's options send it to meet the other nodes.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::source::Text;

use crate::agent::arguments::{Arguments, Setting, clamped};
use crate::agent::{Numbering, OptionNames, Port, Rendezvous};
use crate::mpiexec::{Outcome, refused};

const STATIC_NAMES: OptionNames = OptionNames {
    launcher: "torchrun",
    size: "--nnodes",
    rank: "--node-rank",
    host: "--master-addr",
};
const ENDPOINT_NAMES: OptionNames = OptionNames { host: "--rdzv-endpoint", ..STATIC_NAMES };
const STATIC_PORT: &str = "29500";
const C10D_PORT: &str = "29400";

/// With what is left in doubt.
pub fn read(arguments: &Arguments) -> Outcome<(Rendezvous, Vec<Finding>)> {
    let mut findings = Vec::new();
    let size = match arguments.get("nnodes") {
        None => Some((1, 1)),
        Some(setting) if setting.value.is_known() => Some(size(setting)?),
        Some(setting) => {
            let doubt = Code::NotModelled
                .note("the number of nodes cannot be known here, and is taken to be right");
            findings.push(doubt.at(setting.place.clone()));
            None
        }
    };
    let rank = arguments.get("node_rank").map_or(Ok(Some(0)), Setting::number_if_known)?;
    arguments.get("master_port").map(Setting::number_if_known).transpose()?;
    let backend = arguments.get("rdzv_backend").map_or(Ok("static"), Setting::known)?;
    let given = arguments.get("rdzv_endpoint").filter(|it| !it.value.is_empty());
    let private = Rendezvous {
        size,
        size_place: arguments.place("nnodes"),
        ..Rendezvous::private(&ENDPOINT_NAMES)
    };
    let is_unaddressed = backend == "static" && given.is_none() && !arguments.has("master_port");
    if arguments.has("standalone") || is_unaddressed && size == Some((1, 1)) {
        return Ok((private, findings));
    }

    let (host, port) = given.map(|it| endpoint(&it.value)).unzip();
    if let Some(given) = given.filter(|_| host.as_ref().is_some_and(Text::is_empty)) {
        return Err(refused("the endpoint has no host", given.place.clone()));
    }
    if backend != "static" {
        let restarts = arguments.text("max_restarts");
        let has_own_server =
            arguments.text("rdzv_conf").is_some_and(|it| it.shown().contains("is_host"));
        let rendezvous = Rendezvous {
            numbering: Numbering::Dealt {
                id: arguments.text("rdzv_id").unwrap_or_default(),
                has_use_for_spares: restarts.is_some_and(|count| count != "0"),
            },
            host: host.or(private.host.clone()).filter(|_| backend == "c10d" && !has_own_server),
            port: Port::of(port.flatten().unwrap_or(C10D_PORT.into())),
            ..private
        };
        return Ok((rendezvous, findings));
    }
    if let Some(given) = given.filter(|it| it.value.is_known() && port == Some(None)) {
        let reason = "a static rendezvous needs a port in its endpoint";
        return Err(refused(reason, given.place.clone()));
    }
    let says_how = ["master_addr", "node_rank", "rdzv_backend"].iter().any(|it| arguments.has(it));
    let port = port.flatten().or(arguments.text("master_port"));
    let rendezvous = Rendezvous {
        is_unsaid: given.is_none() && !says_how,
        numbering: Numbering::Told(rank.map(clamped), arguments.place("node_rank")),
        host: host.or(arguments.text("master_addr")).or(private.host.clone()),
        port: Port::of(port.unwrap_or(STATIC_PORT.into())),
        names: if given.is_some() { &ENDPOINT_NAMES } else { &STATIC_NAMES },
        ..private
    };
    Ok((rendezvous, findings))
}

/// `N` or `MIN:MAX`.
pub fn size(setting: &Setting) -> Outcome<(u32, u32)> {
    let text = setting.known()?;
    let (least, most) = text.split_once(':').unwrap_or((text, text));
    match [least, most].map(|count| count.trim().parse::<i64>()) {
        [Ok(least @ 1..), Ok(most)] if least <= most => Ok((clamped(least), clamped(most))),
        _ => {
            let reason = "the nodes must be a positive number, or a rising MIN:MAX";
            Err(refused(reason, setting.place.clone()))
        }
    }
}

/// The host and the port of `HOST[:PORT]`.
fn endpoint(text: &Text) -> (Text, Option<Text>) {
    match text.shown().rsplit_once(':').filter(|_| !text.shown().ends_with(']')) {
        Some((host, port)) => (text.piece(host), Some(text.piece(port))),
        None => (text.clone(), None),
    }
}
