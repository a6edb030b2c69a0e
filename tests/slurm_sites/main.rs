//! Generated jobs on generated configurations of a real Slurm, against `rankplan check` with no
//! profile. docs/site.md has the command for a long run.

mod capture;
mod jobs;
mod options;
mod outcome;
mod sites;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use itertools::Itertools;
use proptest::collection::vec;
use rankplan_testing::{ROOT, rigs};

use crate::outcome::{Outcome, Verdict};
use crate::sites::Site;

const JOBS_AT_EACH_SITE: usize = 12;

fn outcomes(site: &Site, scripts: &[String]) -> Vec<Outcome> {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::set_permissions(folder, fs::Permissions::from_mode(0o777)).unwrap();
    for (number, script) in scripts.iter().enumerate() {
        fs::write(folder.join(format!("{number}.sh")), script).unwrap();
    }
    let mut arguments = site.partitions(folder);
    arguments.extend(["--", "bash", "-ec"].map(Into::into));
    let user = if !site.accounts.is_empty() {
        "setpriv --reuid=nobody --regid=nogroup --clear-groups"
    } else {
        ""
    };
    arguments.push(format!("{{ {}\n}} >/dev/null\nexec {user} \"$@\"", site.updates));
    arguments.extend(["bash".into(), format!("{ROOT}/tests/slurm_sites/try-jobs.sh")]);
    arguments.push(env!("CARGO_BIN_EXE_rankplan").into());
    let mut rig = rigs::rig("on-slurm.sh", 400, arguments);
    rig.current_dir(folder).env("SLURM_EXTRA_CONF", &site.conf);
    rig.env("SLURM_ACCOUNTING", site.accounts);
    assert!(rig.status().unwrap().success(), "{site}");
    (0..scripts.len()).map(|number| Outcome::read(&folder.join(number.to_string()))).collect()
}

fn compare(usual_sites: u64, has_accounts: bool) {
    let jobs = vec(jobs::script(has_accounts, Path::new(rigs::show_affinity())), JOBS_AT_EACH_SITE);
    let mut tally = BTreeMap::<Verdict, usize>::new();
    for (site, scripts) in rigs::cases((sites::site(has_accounts), jobs), usual_sites) {
        let outcomes = scripts.iter().zip(outcomes(&site, &scripts)).collect_vec();
        let differing = outcomes.iter().filter(|(_, it)| it.verdict().differs()).collect_vec();
        if !differing.is_empty() {
            println!("\n{site}");
        }
        for (script, outcome) in differing {
            println!(
                "{:?}: {}\n{outcome}",
                outcome.verdict(),
                script.lines().skip(1).format(" | ")
            );
        }
        outcomes.iter().for_each(|(_, it)| *tally.entry(it.verdict()).or_default() += 1);
    }
    println!("{tally:?}");
    let count = |verdict| tally.get(&verdict).copied().unwrap_or(0);
    assert_eq!(count(Verdict::FalseError), 0);
    assert!(count(Verdict::Caught) > 2 * count(Verdict::Missed));
    assert!(count(Verdict::SameBinding) > 2 * count(Verdict::OtherBinding));
}

#[test]
#[ignore = "needs Slurm and root; see tests/real.sh"]
fn no_job_that_slurm_runs_gets_an_error() {
    compare(5, false);
}

#[test]
#[ignore = "needs slurmdbd and MariaDB too; see tests/real.sh --slurmdbd"]
fn no_job_that_slurm_runs_gets_an_error_under_slurmdbd() {
    compare(4, true);
}
