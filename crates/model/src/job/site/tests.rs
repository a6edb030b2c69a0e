use std::path::Path;

use super::Site;
use crate::system::MemorySystem;
use crate::units::{Mebibytes, TimeLimit};

fn read(text: &str) -> Result<Site, String> {
    Site::parse(&MemorySystem::new(), text, Path::new("site.toml")).map_err(|it| it.to_string())
}

const MIXED: &str = r#"
[defaults]
memory = "10G"
inferred = ["socket"]
qos.short = { max-time = "10", max-nodes = 4 }

[partitions.mixed]
inferred = ["Threads_Per_Core"]
qos.short.max-nodes = 2
kinds = [{ nodes = "a[1-2]" }, { nodes = "b1", memory = 99 }]
"#;

#[test]
fn a_kind_inherits_from_its_partition_and_that_from_the_defaults() {
    let site = read(MIXED).unwrap();
    let mixed = &site.partitions["mixed"];
    let [a, b] = mixed.each_kind() else { panic!("{mixed:?}") };
    assert_eq!([a.memory, b.memory], [10240, 99].map(|size| Some(Mebibytes(size))));
    assert_eq!([mixed, a, b].map(|it| it.hosts.len()), [3, 2, 1]);
    assert_eq!(b.inferred, ["socket", "threads-per-core"]);
    let limits = &b.qos["short"].limits;
    assert_eq!((limits.max_time, limits.max_nodes), (Some(TimeLimit::Minutes(10)), Some(2)));
}

#[test]
fn a_wrong_key_is_named_at_every_depth() {
    for (right, wrong) in [
        ("max-nodes = 2", "max-node = 2"),
        ("memory = 99", "memry = 99"),
        ("\"socket\"", "\"sockt\""),
    ] {
        let error = read(&MIXED.replace(right, wrong)).unwrap_err();
        assert!(error.contains("did you mean"), "{error}");
    }
}

#[test]
fn a_small_job_has_the_time_limit_of_its_size() {
    let limits = "max-time = '600'\nmax-time-by-nodes = { 91 = '120', 183 = '360' }";
    let site = read(&format!("[partitions.p]\n{limits}")).unwrap();
    let limits = [91, 92, 184].map(|nodes| site.partitions["p"].limits.max_time_on(nodes));
    assert_eq!(limits, [120, 360, 600].map(|minutes| Some(TimeLimit::Minutes(minutes))));
}

#[test]
fn every_centre_cites_its_guide_and_names_only_machines_that_load() {
    for site in super::centres() {
        let site = site.unwrap();
        let name = site.path.display();
        assert!(site.title.is_some() && !site.sources.is_empty() && site.incomplete, "{name}");
        assert!(site.partition(None).unwrap().is_some(), "{name}");
        for kind in site.each_kind() {
            crate::topology::load(&MemorySystem::new(), kind.topology.as_ref().unwrap()).unwrap();
        }
    }
}

#[test]
fn a_machine_brings_the_centre_that_it_is_named_after() {
    let has_centre =
        |name: &&str| !name.starts_with("genoa") && !["frontier-64", "lassen-44"].contains(name);
    for (machine, _) in crate::topology::builtins() {
        let site = Site::of_machine(machine).unwrap();
        let usual = site.as_ref().and_then(|site| site.partition(None).unwrap()?.topology.clone());
        assert_eq!(usual.as_deref(), Some(machine).filter(has_centre));
    }
}

#[test]
fn an_inferred_default_holds_no_job_to_its_limits() {
    let site = read("[partitions.p]\nmin-nodes = 9\ninferred = ['default']").unwrap();
    let least = |name| site.partition(name).unwrap().unwrap().limits.min_nodes;
    assert_eq!([least(None), least(Some("p"))], [None, Some(9)]);
}
