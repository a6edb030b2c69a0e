//! Launches that only prepare or tidy. They run no MPI and no OpenMP, so any binding suits them.

use rankplan_model::finding::Code;
use rankplan_model::source::Word;

use crate::checked::CheckedLine;

const PROGRAMS: &str = "cat chgrp chmod chown cp date df du echo find free gunzip gzip hostname \
    id killall ln ls lscpu lstopo md5sum mkdir mv nproc nvidia-smi pkill printenv printf pwd rm \
    rmdir rocm-smi rsync sbcast sleep sync tar touch true uname unzip uptime";

const ABOUT_PERFORMANCE: [Code; 12] = [
    Code::CpusNotInherited,
    Code::CutOff,
    Code::GpuFar,
    Code::GpuIsolation,
    Code::IdleCores,
    Code::IdleGpus,
    Code::IdleNodes,
    Code::NicFar,
    Code::SharedCores,
    Code::Straddle,
    Code::UnevenRanks,
    Code::UnmeantCopies,
];

/// `./sync` is the user's own.
pub fn is_chore(words: &[Word]) -> bool {
    let path = words.first().map_or("", |path| path.shown());
    let name = path.trim_start_matches("/usr").trim_start_matches("/bin/");
    PROGRAMS.split(' ').any(|own| own == name)
}

/// Whether that is all which a launch's programs do.
pub fn is_all(programs: &[Vec<Word>]) -> bool {
    !programs.is_empty() && programs.iter().all(|words| is_chore(words))
}

pub fn excuse(launches: &mut [CheckedLine]) {
    for launch in launches.iter_mut().filter(|launch| launch.is_housekeeping) {
        launch.findings.retain(|it| it.is_error() || !ABOUT_PERFORMANCE.contains(&it.code));
    }
}
