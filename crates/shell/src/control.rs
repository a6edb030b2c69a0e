//! Lists, pipelines and branches.

use std::rc::Rc;

use brush_parser::ast::{
    AndOr, AndOrList, CaseItem, Command, CompoundCommand, CompoundList, IfClauseCommand, Pipeline,
    Program, SeparatorOperator,
};
use rankplan_model::source::Text;

use crate::interpreter::{Shell, Status};
use crate::state::Function;

impl Status {
    pub(crate) fn truth(self) -> Option<bool> {
        match self {
            Self::True => Some(true),
            Self::False => Some(false),
            Self::Presumed | Self::Unknown => None,
        }
    }
}

impl Shell<'_> {
    pub(crate) fn program(&mut self, program: &Program) -> Status {
        program.complete_commands.iter().fold(Status::True, |_, list| self.list(list))
    }

    pub(crate) fn list(&mut self, list: &CompoundList) -> Status {
        let mut status = Status::True;
        for item in &list.0 {
            if !self.spend(0) {
                break;
            }
            self.defaults.clear();
            status = match item.1 {
                SeparatorOperator::Sequence => self.and_or(&item.0),
                SeparatorOperator::Async => {
                    self.has_background_jobs = true;
                    let first = self.need_count();
                    self.jobs.push(self.job_count);
                    self.job_count += 1;
                    let status = self.in_subshell(|shell| shell.and_or(&item.0));
                    self.jobs.pop();
                    self.survive(first);
                    status
                }
            };
        }
        status
    }

    fn and_or(&mut self, list: &AndOrList) -> Status {
        let first = self.need_count();
        list.additional.iter().fold(self.pipeline(&list.first), |status, next| {
            let (runs_on, pipeline) = match next {
                AndOr::And(pipeline) => (true, pipeline),
                AndOr::Or(pipeline) => (false, pipeline),
            };
            let succeeded = status.truth().or((status == Status::Presumed).then_some(true));
            let runs = succeeded.map(|succeeded| succeeded == runs_on);
            let follow =
                |shell: &mut Self| shell.branch(runs, |shell| shell.pipeline(pipeline), status);
            let result = if runs_on {
                self.pass_over(first);
                self.resting_on_last(first, follow)
            } else {
                let goes_on =
                    self.need_count() > first && self.fall_back(first, &pipeline.to_string());
                if goes_on && status == Status::Presumed {
                    self.allow_for(|shell| shell.pipeline(pipeline));
                }
                follow(self)
            };
            match result {
                Status::True if status == Status::Presumed => status,
                result => result,
            }
        })
    }

    fn pipeline(&mut self, pipeline: &Pipeline) -> Status {
        let first = self.need_count();
        let status = match pipeline.seq.as_slice() {
            [command] => self.command(command),
            commands => {
                let (outer, changes) = (Rc::clone(&self.input), self.state.changes.clone());
                let status = commands.iter().fold(Status::True, |_, command| {
                    if !self.state.pipes_fail {
                        self.pass_over(first);
                    }
                    let own = self.need_count();
                    let (status, output) =
                        self.capture(|shell| shell.in_subshell(|shell| shell.command(command)));
                    self.start_tee_at(own, &changes);
                    self.input = Rc::new(output);
                    status
                });
                let output = std::mem::replace(&mut self.input, outer);
                self.print(Rc::unwrap_or_clone(output));
                status
            }
        };
        if pipeline.bang {
            self.handle(first);
        }
        if pipeline.bang { status.truth().map(|truth| !truth).into() } else { status }
    }

    fn command(&mut self, command: &Command) -> Status {
        let run = |shell: &mut Self| match command {
            Command::Simple(simple) => shell.simple(simple),
            Command::Compound(compound, redirects) => shell
                .redirected(redirects.iter().flat_map(|list| &list.0), |shell| {
                    shell.compound(compound)
                }),
            Command::Function(function) => {
                shell.spend(function.to_string().len());
                let defined =
                    Function { definition: function.clone(), context: shell.context.clone() };
                shell.state.functions.insert(function.fname.value.clone(), Rc::new(defined));
                Status::True
            }
            Command::ExtendedTest(test, _) => shell.extended_test(&test.expr).into(),
        };
        self.spend(1);
        self.nested(run).unwrap_or(Status::Unknown)
    }

    pub(crate) fn compound(&mut self, compound: &CompoundCommand) -> Status {
        match compound {
            CompoundCommand::Arithmetic(command) => {
                self.arithmetic(&command.expr.value).map(|value| value != 0).into()
            }
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(group) => self.in_subshell(|shell| shell.list(&group.list)),
            CompoundCommand::Coprocess(coprocess) => {
                self.in_subshell(|shell| shell.command(&coprocess.body))
            }
            CompoundCommand::IfClause(clause) => self.if_clause(clause),
            CompoundCommand::CaseClause(clause) => {
                let value = self.expand_whole_word(&clause.value);
                self.cases(&value, &clause.cases)
            }
            CompoundCommand::ForClause(clause) => self.for_each(clause),
            CompoundCommand::ArithmeticForClause(clause) => self.counted_loop(clause),
            CompoundCommand::WhileClause(clause) => self.conditional_loop(clause, true),
            CompoundCommand::UntilClause(clause) => self.conditional_loop(clause, false),
        }
    }

    fn if_clause(&mut self, clause: &IfClauseCommand) -> Status {
        let others =
            clause.elses.iter().flatten().map(|other| (other.condition.as_ref(), &other.body));
        self.first_of(
            [(Some(&clause.condition), &clause.then)].into_iter().chain(others),
            |shell, (condition, _)| {
                condition.map_or(Some(true), |list| shell.handled(|shell| shell.list(list)).truth())
            },
            |shell, (_, body)| shell.list(body),
            Status::True,
        )
    }

    fn cases(&mut self, value: &Text, cases: &[CaseItem]) -> Status {
        let matches = |shell: &mut Self, case: &CaseItem| {
            shell.spend(case.patterns.len());
            let each: Vec<_> =
                case.patterns.iter().map(|pattern| shell.matches(value, &pattern.value)).collect();
            if each.contains(&Some(true)) {
                Some(true)
            } else {
                (!each.contains(&None)).then_some(false)
            }
        };
        let body = |shell: &mut Self, case: &CaseItem| {
            case.cmd.as_ref().map_or(Status::True, |body| shell.list(body))
        };
        self.first_of(cases, matches, body, Status::True)
    }
}
