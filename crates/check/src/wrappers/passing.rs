//! Commands that are not followed, and that start a known application as their line has it.

use rankplan_model::finding::Code;
use rankplan_model::source::Word;

use super::missing;

/// Profilers and debuggers, which run the rest of their line as it stands.
const OBSERVERS: &str = "ddt ltrace map ncu nsys nvprof perf perf-report rocprof rocprofv2 \
    rocprofv3 scan spindle stat-cl strace valgrind";
const MAX_OWN_WORDS: usize = 64;

pub fn is_observer(command: &Word) -> bool {
    OBSERVERS.split(' ').any(|name| name == command.base_name())
}

/// Its words, behind a profiler, or behind a wrapper that is taken to do no more than pick GPUs.
pub fn application_behind(words: &[Word]) -> Option<&[Word]> {
    let only_picks_gpus = || missing::note(words).is_some_and(|it| it.code == Code::Assumed);
    // An option's value may be named after the application, as in `-o lmp_profile`.
    let may_take_value =
        |word: &Word| word.shown().starts_with('-') && *word != "--" && !word.shown().contains('=');
    let starts = 1..if is_observer(&words[0]) || only_picks_gpus() {
        words.len().min(MAX_OWN_WORDS)
    } else {
        0
    };
    let mut rests = starts.filter(|&at| !may_take_value(&words[at - 1])).map(|at| &words[at..]);
    rests.find(|rest| rankplan_applications::is_known(rest))
}
