//! The known applications among a launch's programs, with the files that the script leaves them.

use std::rc::Rc;

use rankplan_applications::{Program, Programs, Reading};
use rankplan_model::source::Text;
use rankplan_model::system::System;
use rankplan_shell::{Invocation, State, follow_command};

use crate::input::{Input, Reader};
use crate::pass::Pass;
use crate::script_files::ScriptFiles;
use crate::wrappers::Wrapped;

impl Pass<'_> {
    /// The first rank of each program stands for all.
    pub(crate) fn applications(&self, wrapped: &Wrapped) -> Programs {
        let read = |program| {
            let first = wrapped.commands.iter().find(|it| it.binding.program == program)?;
            read(self.checker.planner.system, self.input, &first.invocation)
        };
        (0..wrapped.plan.program_count()).map(read).collect()
    }
}

/// For the words after `--`, which start in this folder and may begin with a wrapper.
pub fn read_programs(system: &dyn System, programs: &[Vec<String>]) -> Programs {
    let input = &Input::without_text();
    let disk = &|path: &str| input.read_beside(system, path, Reader::Shell);
    let read = |words: &Vec<String>| {
        let words = words.iter().map(|word| word.as_str().into()).collect();
        let unknown = &Rc::new(Text::unknown("standard input"));
        let trace = follow_command(words, State::default(), unknown, disk, &|_| true);
        read(system, input, trace.invocations.last()?)
    };
    programs.iter().map(read).collect()
}

fn read(system: &dyn System, input: &Input, invocation: &Invocation) -> Option<Rc<Reading>> {
    let Invocation { words, state, .. } = invocation;
    let files = ScriptFiles::new(system, input, state);
    files.note_standard_input(&invocation.input);
    let program = Program {
        words,
        environment: &state.environment(),
        standard_input: Some(&*invocation.input).filter(|text| text.is_known()),
        files: &files,
    };
    let reading = rankplan_applications::read(&program)?;
    Some(Rc::new(files.with_doubts(reading)))
}
