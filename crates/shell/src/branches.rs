//! Choices whose conditions may be unknown.

use rankplan_model::source::Text;

use crate::defaults;
use crate::interpreter::{Jump, Shell, Status};
use crate::state::State;

/// How the script stands after an arm that it may have taken.
struct Taken {
    state: State,
    jump: Option<Jump>,
    printed: Text,
    /// The output up to this arm's condition.
    printed_before: Text,
    /// The variable that its condition tested for a value.
    tested: Option<String>,
}

impl Shell<'_> {
    /// Takes `then` if the condition holds, and both ways if that is unknown.
    pub(crate) fn branch(
        &mut self,
        condition: Option<bool>,
        then: impl Fn(&mut Self) -> Status,
        otherwise: Status,
    ) -> Status {
        self.first_of([()], |_, ()| condition, |shell, ()| then(shell), otherwise)
    }

    /// Follows the first arm that holds, and each before it that may. This is a loop and no
    /// recursion, since a `case` can have thousands of arms.
    pub(crate) fn first_of<Arm: Copy>(
        &mut self,
        arms: impl IntoIterator<Item = Arm>,
        holds: impl Fn(&mut Self, Arm) -> Option<bool>,
        body: impl Fn(&mut Self, Arm) -> Status,
        otherwise: Status,
    ) -> Status {
        let was_conditional = self.is_conditional;
        let (mut status, mut taken) = (otherwise, Vec::new());
        for arm in arms {
            let holds = holds(self, arm);
            if !self.spend(0) {
                status = Status::Unknown;
                break;
            }
            match holds {
                Some(false) => {}
                Some(true) => {
                    if let Some(own) = self.unless_guard(|shell| body(shell, arm)) {
                        status = own;
                        break;
                    }
                }
                None => taken.push(self.try_arm(|shell| body(shell, arm))),
            }
        }
        for arm in taken.into_iter().rev() {
            self.join(arm);
            status = Status::Unknown;
        }
        self.is_conditional = was_conditional;
        status
    }

    /// Follows an arm whose condition holds. If it holds only by a default and the arm just exits, it is
    /// a guard, which a user who runs the script gets past. The arm then counts as not taken, and the
    /// result is nothing.
    fn unless_guard(&mut self, arm: impl FnOnce(&mut Self) -> Status) -> Option<Status> {
        if self.defaults.names.is_empty() {
            return Some(arm(self));
        }
        self.spend(self.state.size());
        let (names, state) = (self.defaults.names.clone(), self.state.clone());
        let launches = self.trace.invocations.len();
        let (status, printed) = self.capture(arm);
        let is_guard = self.trace.invocations.len() == launches && self.jump == Some(Jump::Exit);
        if !is_guard {
            self.output.push(&printed);
            return Some(status);
        }
        (self.state, self.jump) = (state, None);
        for name in names {
            match name.parse::<usize>() {
                Ok(_) => self.state.arguments = None,
                Err(_) => self.state.set(&name, Text::unknown(&format!("${name}"))),
            }
        }
        None
    }

    fn try_arm(&mut self, body: impl FnOnce(&mut Self) -> Status) -> Taken {
        self.spend(8 * self.state.size());
        self.is_conditional = true;
        let (before, printed_before) = (self.state.clone(), std::mem::take(&mut self.output));
        let tested = self.defaults.tested.take();
        let (_, printed) = self.capture(body);
        let state = std::mem::replace(&mut self.state, before);
        Taken { state, jump: self.jump.take(), printed, printed_before, tested }
    }

    /// Keeps what holds both after that arm and after the way that the script has gone since.
    fn join(&mut self, Taken { mut state, jump, printed, printed_before, tested }: Taken) {
        self.possible_jump = self.possible_jump.max(jump).max(self.jump);
        // After `if ...; then exit; fi`, only the other way is left.
        match (jump, self.jump) {
            (Some(Jump::Exit), _) => {}
            (_, Some(Jump::Exit)) => (self.state, self.jump) = (state, jump),
            _ => {
                if self.trace.gave_up.is_none() {
                    self.spend(2 * self.state.size());
                    if let Some(name) = tested.filter(|_| !state.doubts_defaults)
                        && defaults::share(&name, [&mut self.state, &mut state])
                    {
                        self.trace.defaults.insert(name);
                    }
                    self.state.merge(state);
                }
                self.jump = jump.min(self.jump);
            }
        }
        let is_alike = printed == std::mem::replace(&mut self.output, printed_before);
        self.print(if is_alike { printed } else { Text::unknown("what a branch prints") });
    }
}
