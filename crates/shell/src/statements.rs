//! Where a script's commands stand, for comments that speak of "the next command".

use brush_parser::ast::{Command, CompoundCommand, CompoundList, SourceLocation};
use rankplan_model::source::Span;

use crate::syntax::Parsed;

impl Parsed {
    /// Each pipeline with those that `&&` and `||` join to it, at any depth. A loop, a branch or a
    /// function is one with all that it holds.
    pub fn statements(&self) -> Vec<Span> {
        let mut spans = Vec::new();
        self.program.complete_commands.iter().for_each(|list| _ = self.gather(list, &mut spans));
        spans
    }

    /// Gives the span of the list's last statement.
    fn gather(&self, CompoundList(items): &CompoundList, spans: &mut Vec<Span>) -> Option<Span> {
        let mut last = None;
        for item in items {
            let own = item.location().and_then(|it| self.script.region(&it).place().span);
            // The parser has an `if` end with that word.
            let lists = item.0.iter().flat_map(|(_, it)| &it.seq).flat_map(lists_in);
            let inner = lists.filter_map(|list| self.gather(list, spans));
            last = own.into_iter().chain(inner).reduce(|all, part| all.join(&part));
            spans.extend(last.clone());
        }
        last
    }
}

fn lists_in(command: &Command) -> Vec<&CompoundList> {
    let compound = match command {
        Command::Compound(compound, _) => compound,
        Command::Function(function) => &function.body.0,
        Command::Simple(_) | Command::ExtendedTest(..) => return Vec::new(),
    };
    match compound {
        CompoundCommand::Arithmetic(_) => Vec::new(),
        CompoundCommand::ArithmeticForClause(it) => vec![&it.body.list],
        CompoundCommand::BraceGroup(it) => vec![&it.list],
        CompoundCommand::CaseClause(it) => it.cases.iter().flat_map(|case| &case.cmd).collect(),
        CompoundCommand::Coprocess(it) => lists_in(&it.body),
        CompoundCommand::ForClause(it) => vec![&it.body.list],
        CompoundCommand::IfClause(it) => {
            let elses = it.elses.iter().flatten();
            let elses = elses.flat_map(|it| it.condition.iter().chain([&it.body]));
            [&it.condition, &it.then].into_iter().chain(elses).collect()
        }
        CompoundCommand::Subshell(it) => vec![&it.list],
        CompoundCommand::UntilClause(it) | CompoundCommand::WhileClause(it) => {
            vec![&it.0, &it.1.list]
        }
    }
}
