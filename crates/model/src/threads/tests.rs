//! The expected CPUs are those that the real runtimes gave.

use itertools::Itertools;
use proptest::prelude::*;

use super::*;
use crate::source::{Environment, Text};
use crate::system::MemorySystem;
use crate::topology;

fn settings(variables: &str) -> ThreadSettings {
    let pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
    let environment: Environment = pairs.map(|(name, it)| (name.into(), Text::from(it))).collect();
    ThreadSettings::read(&|name| environment.get(name))
}

/// On 8 cores, whose second threads are CPUs 8-15.
fn pinned(runtime: Runtime, variables: &str, cpus: &str, threads: u32) -> String {
    let node = "pack:2 core:4 pu:2(indexes=2*8:1*2)";
    let node = topology::load(&MemorySystem::new(), node).unwrap();
    let ThreadSettings { pinning, .. } = settings(variables);
    let pinned = pinning.pin(runtime, &node, &cpus.parse().unwrap(), threads, false);
    pinned.map_or("unpinned".into(), |it| it.cpus.iter().join(" "))
}

#[test]
fn the_runtimes_pin_the_same_settings_differently() {
    for (variables, cpus, threads, gnu, llvm) in [
        ("", "0-15", 2, "unpinned", "unpinned"),
        ("OMP_PROC_BIND=false OMP_PLACES=cores", "0-15", 2, "unpinned", "unpinned"),
        ("OMP_PROC_BIND=true", "0-15", 4, "0 8 1 9", "0,8 2,10 4,12 6,14"),
        ("OMP_PLACES=cores", "0-15", 2, "0,8 1,9", "0,8 4,12"),
        ("OMP_PLACES=cores OMP_PROC_BIND=spread", "0-7", 3, "0 3 6", "0 3 6"),
        ("OMP_PLACES=cores OMP_PROC_BIND=Master", "4-7", 3, "4 4 4", "4 4 4"),
        ("OMP_PLACES=cores(2) OMP_PROC_BIND=close", "4-7", 5, "4 4 5 5 4", "4 4 4 5 5"),
        ("OMP_PLACES={0:2}:4:2 OMP_PROC_BIND=close", "4-7", 2, "4-5 6-7", "unpinned"),
        ("GOMP_CPU_AFFINITY=0-2:2", "4-7", 2, "0 2", "unpinned"),
        ("KMP_AFFINITY=granularity=fine,compact", "0-15", 3, "unpinned", "0 8 1"),
        ("KMP_AFFINITY=granularity=fine,compact,1,0", "0-15", 3, "unpinned", "0 1 2"),
        ("KMP_AFFINITY=scatter", "0-15", 3, "unpinned", "0,8 4,12 1,9"),
        ("KMP_AFFINITY=proclist=[3-5,{6,7}],explicit", "4-7", 4, "unpinned", "4 5 6-7 4"),
    ] {
        let found = [Runtime::Gnu, Runtime::Llvm].map(|it| pinned(it, variables, cpus, threads));
        assert_eq!(found, [gnu, llvm], "{variables}");
    }
}

#[test]
fn a_list_of_counts_has_its_active_levels() {
    let levels = |variables| settings(variables).counts.levels.value().cloned();
    assert_eq!(levels("OMP_NUM_THREADS=4,2"), Some(vec![4, 2]));
    assert_eq!(levels("OMP_NUM_THREADS=4,2 OMP_MAX_ACTIVE_LEVELS=1"), Some(vec![4]));
    assert_eq!(levels("OMP_NUM_THREADS=4,2 OMP_NESTED=FALSE"), Some(vec![4]));
    assert_eq!(levels("OMP_NUM_THREADS=4,0"), None);
}

#[test]
fn a_value_that_cannot_be_read_is_told_from_one_that_has_no_model() {
    for places in ["{0-3}", "{0:0}", "cores(", "all", "{0},"] {
        let ThreadSettings { pinning, .. } = settings(&format!("OMP_PLACES={places}"));
        assert_eq!(pinning.invalid().count(), 1, "{places}");
    }
    for other in ["OMP_PLACES=tiles", "OMP_PLACES={0:99999}:99999", "KMP_HW_SUBSET=2c"] {
        let ThreadSettings { pinning, .. } = settings(other);
        assert!(!pinning.is_known() && pinning.invalid().next().is_none(), "{other}");
    }
}

proptest! {
    #![proptest_config(rankplan_testing::seeded(512))]
    #[test]
    fn any_list_gives_each_thread_a_place_or_none(
        name in "OMP_PLACES=|GOMP_CPU_AFFINITY=|KMP_AFFINITY=(compact,|proclist=\\[)",
        list in "([{}!,:\\]-]|[0-9]|4294967295|2147483647|\\{1\\}|\\{0:2\\}){1,8}",
    ) {
        for runtime in [Runtime::Gnu, Runtime::Llvm] {
            let found = pinned(runtime, &format!("{name}{list}"), "0-3", 5);
            assert!(found == "unpinned" || found.split(' ').count() == 5, "{found}");
        }
    }
}
