//! Tools that name, copy and divide files.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::source::{Text, Word};

use super::options::Options;
use super::output::{as_output, on_path};
use crate::interpreter::Shell;
use crate::limit::steps_to_copy;

impl Shell<'_> {
    /// These work on paths that are partly unknown. Nothing for any other tool.
    pub(super) fn file_tool(&mut self, name: &str, arguments: &[Word]) -> Option<Text> {
        let is_option = |word: &&Word| word.shown().starts_with('-');
        let paths = arguments.iter().filter(|word| !is_option(word)).collect_vec();
        let line = |text: &Text| Text::joined([text, &Text::default()], "\n");
        match (name, &paths[..]) {
            ("mktemp", _) => {
                let path = format!("/tmp/tmp.{}", self.state.files.len());
                self.write_file(&path, &Text::default(), false);
                Some(format!("{path}\n").into())
            }
            ("which", [program]) => Some(on_path(program)),
            ("realpath" | "readlink", [path]) => {
                let is_relative = path.known_start().starts_with(|c| c != '/');
                let here = [&self.state.folders.working(), &path.value];
                Some(line(&if is_relative { Text::joined(here, "/") } else { path.value.clone() }))
            }
            ("basename", [path]) => Some(line(&path.piece(path.base_name()))),
            ("dirname", [path]) => {
                let slash = path.shown().trim_end_matches('/').rfind('/')?;
                let is_plain = path.slice(slash..path.len()).is_known();
                is_plain.then(|| line(&path.slice(0..slash.max(1))))
            }
            ("cp" | "mv" | "ln", [from, to]) => {
                let is_own = |path: &Word| self.state.has_written(path.shown());
                if is_own(from) || is_own(to) {
                    let content =
                        self.find_file(from).unwrap_or_else(|| Text::unknown(from.shown()));
                    self.write_file(to.shown(), &content, false);
                }
                Some(Text::default())
            }
            ("rm", _) => {
                self.spend(self.state.size());
                let files = Rc::make_mut(&mut self.state.files);
                paths
                    .iter()
                    .for_each(|path| _ = files.remove(&self.state.folders.resolve(path.shown())));
                Some(Text::default())
            }
            ("tee", _) => {
                let (input, appends) =
                    (Rc::clone(&self.input), arguments.iter().any(|it| *it == "-a"));
                for path in &paths {
                    self.spend(steps_to_copy([&*input])).then_some(())?;
                    self.write_file(path.shown(), &input, appends);
                }
                Some(Rc::unwrap_or_clone(input))
            }
            ("sed", _) if arguments.iter().any(|word| word.shown().starts_with("-i")) => {
                let path = arguments.last()?;
                let rest = arguments.iter().filter(|word| !word.shown().starts_with("-i"));
                let edited = self.tool(name, &rest.cloned().collect_vec());
                self.write_file(
                    path.shown(),
                    &edited.unwrap_or_else(|| Text::unknown(path.shown())),
                    false,
                );
                Some(Text::default())
            }
            ("split", _) => self.split(arguments).map(|()| Text::default()),
            _ => None,
        }
    }

    /// `split -l`, into files with letters or numbers at their ends.
    fn split(&mut self, arguments: &[Word]) -> Option<()> {
        let words = arguments.iter().map(|word| word.shown()).collect_vec();
        let options = Options::read(&words, "la", "d")?;
        let each: usize = options.value('l')?.parse().ok().filter(|&each| each > 0)?;
        let width = usize::from(options.value('a').map_or(Some(2), |it| it.parse::<u8>().ok())?);
        let first: Option<usize> = options.value('d').map(|first| first.parse().unwrap_or(0));
        let contents = self.contents(options.operands.get(..1).unwrap_or_default());
        let lines = self.lines_of(&contents)?.collect_vec();
        let prefix = options.operands.get(1).unwrap_or(&"x");
        for (position, part) in lines.chunks(each).enumerate() {
            let letter = |place| {
                let digit =
                    26_usize.checked_pow(place as u32).map_or(0, |unit| position / unit % 26);
                char::from(b'a' + digit as u8)
            };
            let suffix = match first {
                Some(first) => format!("{:0width$}", first.saturating_add(position)),
                None => (0..width).rev().map(letter).collect(),
            };
            let path = format!("{prefix}{suffix}");
            self.spend(4 + path.len() / 8).then_some(())?;
            self.write_file(&path, &as_output(part), false);
        }
        Some(())
    }
}
