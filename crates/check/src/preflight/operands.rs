//! The files that a command's arguments name, and without which it stops.

use rankplan_applications::Program;
use rankplan_model::source::{Text, Word};
use rankplan_model::topology::excerpt;
use rankplan_shell::{Container, State};

use super::examiner::Examiner;
use super::fault::Fault;
use super::names::{is_spelt, named};
use super::sight::Sought;
use crate::script_files::ScriptFiles;

const INTERPRETERS: [&str; 9] =
    ["Rscript", "bash", "dash", "julia", "ksh", "perl", "ruby", "sh", "zsh"];
/// They start a Python script, which is among their arguments.
pub const PYTHON_LAUNCHERS: [&str; 4] = ["accelerate", "deepspeed", "horovodrun", "torchrun"];

impl Examiner<'_> {
    pub fn operands(&self, state: &State, words: &[Word]) -> Vec<Fault> {
        let check = |noun, sought| move |path| self.input(state, path, &named(noun, path), sought);
        let script = script_of(words).and_then(check("script", Sought::Program));
        let copied = sources_of(words).into_iter().filter_map(check("file", Sought::Data));
        let logs = words[1..].iter().filter(|word| words[0] == "tee" && !is_option(word));
        let logs = logs.filter_map(|path| self.output(state, path));
        let of_application = self.inputs_of_application(state, words);
        script.into_iter().chain(copied).chain(logs).chain(of_application).collect()
    }

    fn inputs_of_application(&self, state: &State, words: &[Word]) -> Vec<Fault> {
        let only_asks = |word: &Word| {
            ["h", "help", "version"].contains(&word.shown().trim_start_matches('-'))
                && is_option(word)
        };
        if !rankplan_applications::is_known(words) || words.iter().any(only_asks) {
            return Vec::new();
        }
        let files = &ScriptFiles::new(self.system, self.pass.input, state);
        let program = Program {
            words,
            environment: &state.environment(),
            standard_input: None,
            files,
            is_alike_on_all_ranks: true,
        };
        let Some(reading) = rankplan_applications::read(&program) else { return Vec::new() };
        let each = reading.inputs.iter().filter_map(|path| {
            // The application may put the name together from its arguments.
            let what = match !path.shown().starts_with('/') && words[1..].iter().all(is_spelt) {
                true => format!("{}'s input `{}`", reading.name, excerpt(path.shown())),
                false => named("input", path),
            };
            let fault = self.input(state, path, &what, Sought::Data)?;
            Some(Fault { finding: fault.finding.at(&words[0]), ..fault })
        });
        each.collect()
    }

    /// `state` is that of the command which starts the container.
    pub fn image(&self, state: &State, container: &Container) -> Option<Fault> {
        let option = &container.started_by;
        let of_plugin = option
            .strip_prefix("--container-image=")
            .filter(|it| it.shown().starts_with(['/', '.']));
        let image = container.image.clone().or(of_plugin.map(Word::from))?;
        let is_file =
            |image: &Text| !image.shown().contains(':') && !image.shown().starts_with('-');
        is_file(&image)
            .then(|| self.input(state, &image, &named("image", &image), Sought::Program))?
    }
}

fn is_option(word: &Word) -> bool {
    word.shown().starts_with(['-', '+'])
}

/// The file that an interpreter is to run.
fn script_of(words: &[Word]) -> Option<&Word> {
    let (name, mut rest) = words.split_first().map(|(name, rest)| (name.base_name(), rest))?;
    let first_script = |words: &'_ [Word]| {
        let is_other = |word: &Word| {
            ["-m", "--module"].contains(&word.shown()) || word.shown().starts_with("--no")
        };
        let at = words.iter().position(|word| !is_option(word) && word.shown().ends_with(".py"))?;
        (!words[..at].iter().any(is_other)).then_some(at)
    };
    if PYTHON_LAUNCHERS.contains(&name) {
        return rest.get(first_script(rest)?);
    }
    if INTERPRETERS.contains(&name) {
        return rest.first().filter(|word| !is_option(word) && word.shown().contains(['/', '.']));
    }
    name.strip_prefix("python")
        .filter(|version| version.chars().all(|c| c.is_ascii_digit() || c == '.'))?;
    loop {
        let word = rest.split_off_first()?;
        match word.shown() {
            "-m" if rest.first()?.shown().starts_with("torch.distributed.") => {
                return rest.get(first_script(rest)?);
            }
            "-m" if *rest.first()? == "mpi4py" => rest = &rest[1..],
            "-W" | "-X" => rest = rest.get(1..)?,
            "-u" | "-B" | "-O" | "-OO" | "-E" | "-I" | "-s" | "-S" => {}
            _ => return Some(word).filter(|word| !is_option(word)),
        }
    }
}

/// What `cp`, `cat` or `sbcast` reads.
fn sources_of(words: &[Word]) -> Vec<&Word> {
    let Some((name, arguments)) = words.split_first() else { return Vec::new() };
    let mut operands: Vec<&Word> = arguments.iter().filter(|word| !is_option(word)).collect();
    let takes_value =
        |word: &Word| is_option(word) && word.shown().contains(['t', 'S', 'j', 'F', 'Z']);
    match name.shown() {
        _ if arguments.iter().any(takes_value) => Vec::new(),
        "cat" => operands,
        "cp" | "sbcast" if operands.pop().is_some() => operands,
        _ => Vec::new(),
    }
}
