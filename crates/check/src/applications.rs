//! The known applications among a launch's programs, with the files that the script leaves them.

use std::rc::Rc;

use rankplan_applications::{Program, Programs, Ranks, Reading};
use rankplan_model::job::JobOptions;
use rankplan_model::plan::COPY_PLACEHOLDER;
use rankplan_model::source::Word;
use rankplan_model::system::System;
use rankplan_shell::Invocation;

use crate::input::{Input, Reader};
use crate::pass::Pass;
use crate::script_files::ScriptFiles;
use crate::wrappers::{self, Wrapped};

impl Pass<'_> {
    /// The first rank of each program stands for all.
    pub(crate) fn applications(&self, wrapped: &Wrapped) -> Programs {
        let read = |program| {
            let own = wrapped.commands.iter().filter(|it| it.binding.program == program);
            let mut own = own.map(|command| &*command.invocation);
            let first = own.next()?;
            let is_alike = own.all(|other| is_alike(first, other));
            let words = wrappers::application_behind(&first.words).unwrap_or(&first.words);
            read(self.checker.planner.system, self.input, first, words, is_alike).map(Rc::new)
        };
        (0..wrapped.plan.program_count()).map(read).collect()
    }
}

/// For the words after `--`, which start in this folder and may begin with a wrapper.
pub fn read_programs(system: &dyn System, programs: &[Vec<String>], job: &JobOptions) -> Programs {
    let input = &Input::without_text();
    let words = |words: &Vec<String>| words.iter().map(|word| word.as_str().into()).collect();
    programs.iter().map(|program| read_command(system, input, words(program), job)).collect()
}

/// Looks behind wrappers and containers, with no rank's variables. The first copy stands for all.
pub fn read_command(
    system: &dyn System,
    input: &Input,
    words: Vec<Word>,
    job: &JobOptions,
) -> Option<Rc<Reading>> {
    let disk = &|path: &str| input.read_beside(system, path, Reader::Shell);
    let own = in_first_copy(&words, job);
    let invocation = &wrappers::innermost(own.clone(), disk)?;
    let reading = read(system, input, invocation, &invocation.words, true)?;
    // A wrapper that comes before the program may read the copy's number.
    let is_bare = own.ends_with(&invocation.words);
    let is_same_in_all_copies = job.copy_count() > 1 && own == words && is_bare;
    Some(Rc::new(Reading { is_same_in_all_copies, ..reading }))
}

/// The program's words as copy 0 gets them.
pub fn in_first_copy(words: &[Word], job: &JobOptions) -> Vec<Word> {
    let numbered = |word: &Word| match word.known() {
        Ok(text) if job.copies.is_some() && text.contains(COPY_PLACEHOLDER) => {
            Word { value: text.replace(COPY_PLACEHOLDER, "0").into(), ..word.clone() }
        }
        _ => word.clone(),
    };
    words.iter().map(numbered).collect()
}

fn is_alike(first: &Invocation, other: &Invocation) -> bool {
    let folder = |it: &Invocation| it.state.folders.resolve(".");
    std::ptr::eq(first, other)
        || first.words == other.words
            && first.input == other.input
            && folder(first) == folder(other)
}

fn read(
    system: &dyn System,
    input: &Input,
    invocation: &Invocation,
    words: &[Word],
    is_alike_on_all_ranks: bool,
) -> Option<Reading> {
    let state = &invocation.state;
    let files = ScriptFiles::new(system, input, state);
    files.note_standard_input(&invocation.input);
    let program = Program {
        words,
        environment: &state.environment(),
        standard_input: Some(&*invocation.input).filter(|text| text.is_known()),
        files: &files,
        is_alike_on_all_ranks,
    };
    let mut reading = rankplan_applications::read(&program)?;
    // A command that is not followed may change how the program binds itself.
    if let Some(rules) = reading.rules.take_if(|_| words.len() < invocation.words.len()) {
        reading.rules =
            Some(Box::new(move |ranks: &Ranks| rules(&Ranks { knows_cpus: false, ..*ranks })));
    }
    Some(files.with_doubts(reading))
}
