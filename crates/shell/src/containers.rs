//! Commands that start a container, and run the rest of their line in it.

use std::rc::Rc;

use rankplan_model::source::{Text, Word};

use crate::state::{Container, State};

/// Options of `exec` and `run` that take a value, in Apptainer 1.4 and SingularityCE 4.
const APPTAINER_VALUED: &str = "B H S W o add-caps app apply-cgroups authfile bind blkio-weight \
    blkio-weight-device cdi-dirs containlibs cpu-shares cpus cpuset-cpus cpuset-mems cwd data device \
    dns docker-host drop-caps env env-file fusemount home hostname memory memory-reservation \
    memory-swap mount netns-path network network-args no-env no-mount overlay pem-path pids-limit \
    pwd scratch security tmpdir workdir";
const APPTAINER_CLEANING: &str = "C e cleanenv compat containall";
const APPTAINER_PREFIXES: [&str; 2] = ["SINGULARITY", "APPTAINER"];
const SHIFTER_VALUED: &str = "V e i m env env-file image module volume";
const IMAGE_ENDINGS: [&str; 4] = [".sif", ".simg", ".img", ".sqsh"];

/// A line that starts a container.
#[derive(Default)]
pub(crate) struct Entry {
    container: Container,
    cleaned_by: Option<Word>,
    /// Later ones win.
    variables: Vec<(String, Text)>,
    pub variable_files: Vec<Text>,
    folder: Option<Text>,
    /// Each path of the host's, and where it appears in the container.
    binds: Vec<(Text, Text)>,
    /// What runs in it. That is the image itself if it has a command of its own.
    pub command: Vec<Word>,
}

struct Opt<'w> {
    /// Without dashes.
    name: &'w str,
    value: Option<Text>,
    word: &'w Word,
}

impl Entry {
    /// Nothing for any other command.
    pub fn of(words: &[Word], state: &State) -> Option<Self> {
        let (name, arguments) = words.split_first()?;
        let mut entry = match name.base_name() {
            "apptainer" | "singularity" => apptainer(arguments, state, true),
            // CSC's, whose image is in a variable.
            "apptainer_wrapper" | "singularity_wrapper" => apptainer(arguments, state, false),
            "shifter" => Some(shifter(arguments)),
            "ch-run" => after_dashes(arguments),
            "uenv" => after_dashes(arguments).filter(|_| arguments[0] == "run"),
            _ => None,
        }?;
        entry.container.started_by = name.clone();
        // A user environment only adds a folder.
        entry.container.hides_host = name.base_name() != "uenv";
        (!entry.command.is_empty()).then_some(entry)
    }

    /// `files` has the text of each of `variable_files` that can be read.
    pub fn enter(&self, state: &mut State, files: &[Text]) {
        *state = state.for_child();
        if let Some(word) = &self.cleaned_by {
            state.clear_environment(word);
        }
        let lines = files.iter().flat_map(|file| file.shown().lines().map(|line| file.piece(line)));
        let from_files = lines.filter_map(|line| assignment(&line));
        for (name, value) in from_files.chain(self.variables.iter().cloned()) {
            state.export(&name, value);
        }
        if let Some(folder) = &self.folder {
            state.folders.change("cd", &[self.on_host(folder)]);
        }
        state.container = Some(Rc::new(self.container.clone()));
    }

    fn on_host(&self, folder: &Text) -> Text {
        let through = |(outside, inside): &(Text, Text)| {
            let rest = folder.strip_prefix(inside.known().ok()?.trim_end_matches('/'))?;
            let is_below = rest.is_empty() || rest.shown().starts_with('/');
            is_below.then(|| Text::joined([outside, &rest], ""))
        };
        let deepest = self.binds.iter().filter_map(|bind| Some((bind.1.len(), through(bind)?)));
        deepest.max_by_key(|(length, _)| *length).map_or_else(|| folder.clone(), |(_, path)| path)
    }
}

fn apptainer(arguments: &[Word], state: &State, has_image: bool) -> Option<Entry> {
    let (_, rest) = options(arguments, "c config");
    let (_, mut rest) =
        rest.split_first().filter(|(verb, _)| **verb == "exec" || **verb == "run")?;
    let mut entry = Entry::default();
    for prefix in APPTAINER_PREFIXES {
        for (name, value) in state.exported() {
            let Some(name) = name.strip_prefix(prefix) else { continue };
            let is_on = ["1", "true"].contains(&value.shown().to_lowercase().as_str());
            match name.strip_prefix("ENV_") {
                Some(name) => entry.variables.push((name.to_owned(), value.clone())),
                None if is_on
                    && is_among(name.trim_start_matches('_'), "CLEANENV COMPAT CONTAINALL") =>
                {
                    entry.cleaned_by = Some(value.clone().into());
                }
                None => {}
            }
        }
    }
    loop {
        let (found, after) = options(rest, APPTAINER_VALUED);
        for Opt { name, value, word } in found {
            let is_on = value.as_ref().is_none_or(|value| *value != "false");
            match (name, value) {
                _ if is_among(name, APPTAINER_CLEANING) => {
                    entry.cleaned_by = is_on.then(|| word.clone())
                }
                ("env", Some(list)) => entry.variables.extend(assignments(&list)),
                ("env-file", Some(path)) => entry.variable_files.push(path),
                ("B" | "bind", Some(list)) => entry.binds.extend(binds(&list)),
                ("cwd" | "pwd", folder) => entry.folder = folder,
                _ => {}
            }
        }
        match after {
            [first, next @ ..] if has_image && stands_for_options(first, next) => rest = next,
            _ => {
                rest = after;
                break;
            }
        }
    }
    entry.container.image = rest.first().filter(|_| has_image).cloned();
    let program = rest.get(usize::from(has_image)..)?;
    let has_own_command = program.first().is_none_or(|first| first.shown().starts_with('-'));
    entry.command = if has_own_command { rest } else { program }.to_vec();
    Some(entry)
}

/// Whether an unknown word in the image's place is not the image, as in `exec $BINDS box.sif app`.
fn stands_for_options(word: &Word, next: &[Word]) -> bool {
    let is_image = |word: &Word| {
        let name = word.shown().to_lowercase();
        let is_named_so = ["sif", "image", "img", "container"].iter().any(|it| name.contains(it));
        name.contains("://")
            || IMAGE_ENDINGS.iter().any(|ending| name.ends_with(ending))
            || !word.is_known() && is_named_so
    };
    let precedes_image = next.first().is_some_and(|it| is_image(it) || it.shown().starts_with('-'));
    word.may_be_options() && precedes_image && !(is_image(word) && next[0].shown().starts_with('-'))
}

fn shifter(arguments: &[Word]) -> Entry {
    let (found, command) = options(arguments, SHIFTER_VALUED);
    let mut entry = Entry { command: command.to_vec(), ..Entry::default() };
    for Opt { name, value, word } in found {
        match (name, value) {
            ("E" | "clearenv", _) => entry.cleaned_by = Some(word.clone()),
            ("e" | "env", Some(pair)) => entry.variables.extend(assignment(&pair)),
            ("env-file", Some(path)) => entry.variable_files.push(path),
            ("w" | "workdir", folder) => {
                entry.folder = folder.or(Some(Text::unknown("$(the image's folder)")));
            }
            _ => {}
        }
    }
    entry
}

fn after_dashes(arguments: &[Word]) -> Option<Entry> {
    let dashes = arguments.iter().position(|word| *word == "--")?;
    Some(Entry { command: arguments[dashes + 1..].to_vec(), ..Entry::default() })
}

/// The options at the start of `words`, and what follows them. Letters may be run together.
fn options<'w>(mut words: &'w [Word], valued: &str) -> (Vec<Opt<'w>>, &'w [Word]) {
    let mut found = Vec::new();
    while let Some(word) = words.first().filter(|word| word.known_start().starts_with('-')) {
        words = &words[1..];
        let next = || words.split_off_first().map(|word| word.value.clone());
        match word.shown().strip_prefix("--") {
            Some("") => break,
            Some(long) => {
                let name = long.split('=').next().unwrap_or(long);
                let attached = word.split_once('=').map(|(_, value)| value);
                let value = attached.or_else(|| is_among(name, valued).then(next)?);
                found.push(Opt { name, value, word });
            }
            None => {
                let letters = word.known_start();
                for (at, letter) in letters.char_indices().skip(1) {
                    let (end, name) =
                        (at + letter.len_utf8(), &letters[at..at + letter.len_utf8()]);
                    if is_among(name, valued) {
                        let attached =
                            Some(word.slice(end..word.len())).filter(|it| !it.is_empty());
                        found.push(Opt { name, value: attached.or_else(next), word });
                        break;
                    }
                    found.push(Opt { name, value: None, word });
                }
            }
        }
    }
    (found, words)
}

/// The folder that Pyxis starts in, as the host calls it, if srun's `words` choose one.
pub fn pyxis_folder(words: &[Word]) -> Option<Text> {
    let value = |name: &str| {
        let first = |at| options(&words[at..], name).0.into_iter().next();
        (0..words.len()).filter_map(first).rfind(|option| option.name == name)?.value
    };
    let binds = value("container-mounts").iter().flat_map(binds).collect();
    Some(Entry { binds, ..Entry::default() }.on_host(&value("container-workdir")?))
}

/// `/a:/b,/c:/d:ro`. A path that keeps its name is left out.
fn binds(list: &Text) -> impl Iterator<Item = (Text, Text)> {
    list.shown().split(',').filter_map(|bind| {
        let mut paths = bind.split(':').map(|path| list.piece(path));
        Some((paths.next()?, paths.next()?))
    })
}

/// `A=1,B=2`. With a single `=`, the commas are the value's.
fn assignments(list: &Text) -> Vec<(String, Text)> {
    match list.shown().matches('=').count() {
        1 => assignment(list).into_iter().collect(),
        _ => list.shown().split(',').filter_map(|pair| assignment(&list.piece(pair))).collect(),
    }
}

fn assignment(pair: &Text) -> Option<(String, Text)> {
    let (name, value) = pair.split_once('=')?;
    let name = name.known().ok()?.trim().trim_start_matches("export ");
    Some((name.to_owned(), value.piece(value.shown().trim().trim_matches(['"', '\'']))))
}

fn is_among(name: &str, names: &str) -> bool {
    names.split_whitespace().any(|own| own == name)
}
