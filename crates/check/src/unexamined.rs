//! What an all-clear says nothing about, though it was not a gap in following the script.

use rankplan_applications::Programs;

use crate::wrappers::RankCommand;

pub fn of_launch(programs: &Programs, commands: &[RankCommand]) -> Vec<String> {
    let is_unknown = programs.iter().any(Option::is_none);
    let is_contained = commands.first().is_some_and(|it| it.invocation.state.container.is_some());
    let unread = programs.iter().flatten().flat_map(|reading| {
        reading.unread.iter().map(|input| format!("{}'s {input}", reading.name))
    });
    let others = [
        is_unknown.then_some("what the program itself needs of its ranks"),
        is_contained.then_some("what the container holds"),
    ];
    unread.chain(others.into_iter().flatten().map(str::to_owned)).collect()
}
