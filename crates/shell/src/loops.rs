//! `for`, `while` and `until`.

use brush_parser::ast::{
    ArithmeticForClauseCommand, CompoundList, ForClauseCommand, WhileOrUntilClauseCommand,
};

use crate::interpreter::{Jump, Shell, Status};
use crate::state::State;

/// A `while true` that has launched nothing after so many turns only watches or waits.
const MAX_IDLE_TURNS: usize = 100;

impl Shell<'_> {
    pub(crate) fn for_each(&mut self, clause: &ForClauseCommand) -> Status {
        let values = match &clause.values {
            Some(words) => words
                .iter()
                .flat_map(|word| self.expand_item(&self.context.script.word(word)))
                .collect(),
            None => self.expand(&"\"$@\"".into()),
        };
        let mut values = values.into_iter();
        let advance = |shell: &mut Self| {
            Some(values.next().map(|value| shell.state.set(&clause.variable_name, value)).is_some())
        };
        self.repeat(advance, &clause.body.list, |_| {}, false)
    }

    pub(crate) fn counted_loop(&mut self, clause: &ArithmeticForClauseCommand) -> Status {
        let evaluate =
            |shell: &mut Self, part: &Option<brush_parser::ast::UnexpandedArithmeticExpr>| {
                part.as_ref()
                    .filter(|part| !part.value.trim().is_empty())
                    .map_or(Some(1), |part| shell.arithmetic(&part.value))
            };
        evaluate(self, &clause.initializer);
        let is_endless = clause.condition.as_ref().is_none_or(|it| it.value.trim().is_empty());
        let goes_on = |shell: &mut Self| evaluate(shell, &clause.condition).map(|value| value != 0);
        self.repeat(
            goes_on,
            &clause.body.list,
            |shell| _ = evaluate(shell, &clause.updater),
            is_endless,
        )
    }

    pub(crate) fn conditional_loop(
        &mut self,
        clause: &WhileOrUntilClauseCommand,
        goes_on_if: bool,
    ) -> Status {
        let condition = clause.0.to_string();
        self.spend(condition.len() / 8);
        let is_endless = ["true", ":", "false", "1"]
            .contains(&condition.trim_matches(|c| "[]() ;\n".contains(c)));
        let goes_on = |shell: &mut Self| {
            shell.handled(|shell| shell.list(&clause.0)).truth().map(|truth| truth == goes_on_if)
        };
        self.repeat(goes_on, &clause.1.list, |_| {}, is_endless)
    }

    /// Once it is unknown whether a loop goes on, its body is followed one last time. An endless one is
    /// left after the first turn that may leave it, and what that turn changed is then unknown.
    fn repeat(
        &mut self,
        mut goes_on: impl FnMut(&mut Self) -> Option<bool>,
        body: &CompoundList,
        step: impl Fn(&mut Self),
        is_endless: bool,
    ) -> Status {
        let (launches, outer) = (self.trace.invocations.len(), self.possible_jump.take());
        let (mut status, mut turns) = (Status::True, 0);
        while self.spend(1) {
            let condition = goes_on(self);
            let before =
                (is_endless && self.spend(self.state.size())).then(|| self.state.variables.clone());
            let turn = |shell: &mut Self| {
                shell.list(body);
                shell.jump.take_if(|jump| *jump == Jump::Continue);
                step(shell);
                Status::True
            };
            // The body of a loop is no guard.
            self.defaults.clear();
            self.branch(condition, turn, Status::True);
            let is_left = self.jump.take_if(|jump| *jump == Jump::Break).is_some();
            if condition != Some(true) || is_left {
                status = if condition.is_none() { Status::Presumed } else { status };
                break;
            }
            turns += 1;
            let is_idle = turns >= MAX_IDLE_TURNS && self.trace.invocations.len() == launches;
            if let Some(variables) =
                before.filter(|_| is_idle || self.possible_jump >= Some(Jump::Break))
            {
                self.state.merge(State { variables, ..self.state.clone() });
                break;
            }
        }
        self.possible_jump = outer.max(self.possible_jump.filter(|&jump| jump > Jump::Break));
        status
    }
}
