//! The QOS and accounts of slurmdbd, as they hold in each partition.

use std::collections::BTreeSet;

use itertools::Itertools;
use rankplan_model::topology::Record;
use rankplan_model::units::TimeLimit;

use super::keys::{Keys, quoted};
use super::policy::Config;

pub const QOS_COLUMNS: &str =
    "Name,Flags,MaxWall,MaxTRES,MaxTRESPerNode,MinTRES,MaxTRESPerUser,GrpTRES,MaxTRESPerAccount";
pub const ASSOCIATION_COLUMNS: &str = "Account,Partition,QOS,DefaultQOS,MaxWall,AdminLevel";

/// A QOS's flag, and the partition's limit that it lifts.
const LIFTS: [(&str, &str); 3] = [
    ("PartitionTimeLimit", "max-time"),
    ("PartitionMinNodes", "min-nodes"),
    ("PartitionMaxNodes", "max-nodes"),
];

pub struct Accounting<'a> {
    qos: Vec<Record<'a>>,
    /// The user's own. None for a profile that is meant for everybody.
    associations: Vec<Record<'a>>,
    /// Slurm lets an operator use any QOS.
    is_operator: bool,
}

fn rows<'a>(columns: &'static str, text: &'a str) -> Vec<Record<'a>> {
    let lines = text.lines().filter(|line| line.contains('|'));
    lines.map(|line| Record::of(columns.split(',').zip(line.split('|')))).collect()
}

impl<'a> Accounting<'a> {
    pub fn parse(qos: &'a str, associations: &'a str, is_root: bool) -> Self {
        let mut associations = rows(ASSOCIATION_COLUMNS, associations);
        associations.retain(|association| association.get("Account").is_some());
        let has_rank = |it: &Record| it.get("AdminLevel").is_some_and(|level| level != "None");
        let is_operator = is_root || associations.iter().any(has_rank);
        Self { qos: rows(QOS_COLUMNS, qos), associations, is_operator }
    }

    /// Where slurmdbd did not answer.
    pub fn unknown() -> Keys {
        let mut keys = Keys::default();
        keys.infer(&LIFTS.map(|(_, limit)| limit));
        keys
    }

    pub fn policy_of(&self, config: &Config, partition: &Record) -> Keys {
        let is_here = |it: &&Record| {
            it.get("Partition").is_none_or(|own| own.eq_ignore_ascii_case(partition.name()))
        };
        let own = self.associations.iter().filter(is_here).collect_vec();
        let mut keys = Keys::default();
        if config.enforces("associations") && !own.is_empty() {
            let accounts =
                own.iter().map(|it| it.name()).filter(|name| !partition.has("DenyAccounts", name));
            keys.set("accounts", accounts.unique().collect_vec());
        }

        let usual: BTreeSet<_> = own.iter().map(|association| default_qos(association)).collect();
        keys.set("default-qos", usual.first().copied().unwrap_or("normal"));
        if usual.len() != 1 {
            keys.infer(&["default-qos"]);
        }
        if !config.enforces("qos") {
            keys.infer(&["qos"]);
        }
        let is_free = self.is_operator || own.is_empty() || !config.enforces("qos");
        let admits_all = partition.get("AllowQos").is_none() || partition.has("AllowQos", "ALL");
        let is_admitted = |qos: &&Record| {
            (admits_all || partition.has("AllowQos", qos.name()))
                && !partition.has("DenyQos", qos.name())
        };
        let is_own = |qos: &&Record| is_free || own.iter().any(|it| it.has("QOS", qos.name()));
        let mut allowed = self.qos.iter().filter(is_admitted).collect_vec();
        // A profile with no QOS admits any, which is further from the truth than the partition's list.
        if allowed.iter().any(is_own) {
            allowed.retain(is_own);
        }
        // The job may name any of the user's accounts.
        let times: Option<Vec<TimeLimit>> = own.iter().map(|it| it.parsed("MaxWall")).collect();
        let time_of_accounts = times.into_iter().flatten().max();
        let of_partition = self.qos.iter().find(|qos| partition.has("QoS", qos.name()));
        for qos in allowed {
            let mut table = Keys::default();
            if config.enforces("limits") {
                table = limits(qos, of_partition, time_of_accounts);
            }
            let lifts = LIFTS.iter().filter(|(flag, _)| qos.has("Flags", flag)).map(|it| it.1);
            table.set_some("lifts", Some(lifts.collect_vec()).filter(|lifts| !lifts.is_empty()));
            keys.set(&format!("qos.{}", quoted(qos.name())), table.into_table());
        }
        keys
    }
}

fn default_qos<'a>(association: &Record<'a>) -> &'a str {
    let only = association.list("QOS").exactly_one().ok();
    association.get("DefaultQOS").or(only).unwrap_or("normal")
}

/// Of each limit, the partition's QOS has the first word, then the job's, then the association.
fn limits(
    own: &Record,
    of_partition: Option<&Record>,
    time_of_accounts: Option<TimeLimit>,
) -> Keys {
    let mut both = of_partition.into_iter().chain([own]).collect_vec();
    if own.has("Flags", "OverPartQOS") {
        both.reverse();
    }
    let first = |columns: &[&str], resource| {
        let least =
            |qos: &&Record| columns.iter().filter_map(|column| amount(qos, column, resource)).min();
        both.iter().find_map(least)
    };
    // No job can pass a limit on all jobs together.
    let most = |resource| {
        let limits: [&[&str]; 3] =
            [&["MaxTRES"], &["MaxTRESPerUser", "GrpTRES"], &["MaxTRESPerAccount"]];
        limits.into_iter().filter_map(|columns| first(columns, resource)).min()
    };
    let mut keys = Keys::default();
    keys.set_some("min-nodes", first(&["MinTRES"], "node"));
    keys.set_some("max-nodes", most("node"));
    keys.set_some("max-cpus", most("cpu"));
    keys.set_some("max-cpus-per-node", first(&["MaxTRESPerNode"], "cpu"));
    keys.set_some("min-gpus", first(&["MinTRES"], "gres/gpu"));
    keys.set_some("max-gpus", most("gres/gpu"));
    let time = both.iter().find_map(|qos| qos.parsed::<TimeLimit>("MaxWall"));
    keys.set_text("max-time", time.or(time_of_accounts));
    keys.flag(
        "refuses",
        !keys.is_empty() && both.iter().any(|qos| qos.has("Flags", "DenyOnLimit")),
    );
    keys
}

/// From a list such as `cpu=8,gres/gpu=2`.
fn amount(qos: &Record, column: &str, resource: &str) -> Option<u32> {
    qos.list(column).find_map(|item| item.strip_prefix(resource)?.strip_prefix('=')?.parse().ok())
}
