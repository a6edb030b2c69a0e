//! Into how many parts a case is to be cut, and into how many it has been.

use itertools::Itertools;
use rankplan_model::source::{Text, Word};

use super::dictionary::Dictionary;
use crate::program::Program;
use crate::reading::Reading;
use crate::simulation::flags::{Flags, Number, implied, inside};
use crate::simulation::verdicts::not_understood;

const DICTIONARY: &str = "decomposeParDict";
/// The options that name another dictionary. The second is the Foundation's, for decomposePar.
const OTHER_DICTIONARY: [&str; 2] = ["decomposeParDict", "dict"];
/// Of a processor's folder, these many time folders are searched for a mesh.
const MAX_TIMES: usize = 8;
const MAX_NEIGHBOURS: usize = 64;

pub struct Case<'a> {
    program: &'a Program<'a>,
    folder: Option<&'a Word>,
}

/// What decomposeParDict asks for.
pub struct Decomposition {
    pub parts: Number,
    /// The product of `n`, for the methods that have it.
    pub divisions: Option<Number>,
    /// Each rank's folder is on a disk of its own.
    pub is_distributed: bool,
}

/// The processor folders, when the program starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Folders {
    /// They cannot be told.
    Unknown,
    None,
    /// An earlier command of the script makes them, from the usual dictionary.
    AsDictionary,
    Each(u32),
    /// In one `processorsN`.
    Collated(u32),
}

impl<'a> Case<'a> {
    pub fn new(program: &'a Program, flags: &Flags<'a>) -> Self {
        Self { program, folder: flags.value("case") }
    }

    pub fn path(&self, name: &str) -> Word {
        match self.folder {
            Some(folder) => implied(inside(folder, &name.into()), folder),
            None => implied(name, &self.program.words[0]),
        }
    }

    fn root(&self) -> Option<&'a str> {
        self.folder.map_or(Some("."), |folder| folder.known().ok())
    }

    /// `given` is from the case's folder, unless it starts with a dot. It may be a folder itself.
    pub fn dictionary_path(&self, given: Option<&Word>) -> Word {
        let Some(given) = given else { return self.path(&format!("system/{DICTIONARY}")) };
        let mut path = match self.folder.filter(|_| !given.shown().starts_with('.')) {
            Some(folder) => inside(folder, given),
            None => given.value.clone(),
        };
        if path
            .known()
            .is_ok_and(|path| self.program.files.read(&format!("{path}/{DICTIONARY}")).is_some())
        {
            path = inside(&path, &DICTIONARY.into());
        }
        implied(path, given)
    }

    /// Where it gives nothing, `reading` is told why.
    pub fn decomposition(&self, path: &Word, reading: &mut Reading) -> Option<Decomposition> {
        let known = path.known().ok().zip(self.root());
        let found =
            known.and_then(|(path, root)| Some((path, root, self.program.files.read(path)?)));
        let Some((path, root, text)) = found else {
            reading.unread.push(DICTIONARY);
            return None;
        };
        let dictionary = Dictionary::parse(self.program, root, path, &text);
        let decomposition = dictionary.as_ref().and_then(Decomposition::of);
        match dictionary {
            _ if decomposition.is_some() => {}
            Some(it) if it.lacks_a_file => reading.unread.push("included dictionaries"),
            _ => reading.findings.push(not_understood(DICTIONARY, &text)),
        }
        decomposition
    }

    pub fn folders(&self) -> Folders {
        let Some(root) = self.root() else { return Folders::Unknown };
        let Some(names) = self.program.files.list(root) else {
            return self.of_earlier_command(root).unwrap_or(Folders::Unknown);
        };
        let names = names.iter().filter_map(|name| name.strip_prefix("processor")).collect_vec();
        // Groups of ranks may each write a folder, such as `processors8_0-3`.
        let collated =
            names.iter().filter_map(|it| it.strip_prefix('s')?.split('_').next()?.parse().ok());
        let numbers = names.iter().filter_map(|name| name.parse::<u32>().ok()).sorted();
        let each = numbers.zip(0..).take_while(|(own, next)| own == next).count() as u32;
        match (each, collated.unique().at_most_one()) {
            (0, Ok(None)) => Folders::None,
            (0, Ok(Some(parts))) => Folders::Collated(parts),
            (_, Ok(None)) => Folders::Each(each),
            _ => Folders::Unknown,
        }
    }

    fn of_earlier_command(&self, root: &str) -> Option<Folders> {
        let command = self.program.files.last_change(&format!("{root}/processor0"))?;
        let words = command.text().split_whitespace().map(Word::from);
        let words = words.skip_while(|word| word.base_name() != "decomposePar").collect_vec();
        let flags = Flags::of(words.get(1..)?);
        let Some(other) = flags.value(&OTHER_DICTIONARY.join(" ")) else {
            return Some(Folders::AsDictionary);
        };
        let other =
            self.decomposition(&self.dictionary_path(Some(other)), &mut Reading::default())?;
        Some(Folders::Each(other.parts.value))
    }

    /// Whether this folder remains from a decomposition into more parts than the ones below it have
    /// now. redistributePar empties its mesh, and decomposePar may leave it as it was.
    pub fn is_left_over(&self, processor: u32) -> bool {
        let disowns = |&other: &u32| {
            other < processor && self.neighbours(other).iter().any(|it| !it.contains(&processor))
        };
        self.neighbours(processor).iter().any(|it| it.is_empty() || it.iter().any(disowns))
    }

    /// For each mesh of a processor that is at hand, the processors that it borders on.
    fn neighbours(&self, processor: u32) -> Vec<Vec<u32>> {
        let (files, folder) = (self.program.files, self.path(&format!("processor{processor}")));
        let times = files.list(folder.shown()).unwrap_or_default();
        let times =
            ["constant"].into_iter().chain(times.iter().map(String::as_str).take(MAX_TIMES));
        let of_time = |time| {
            let boundary = files.read(&format!("{folder}/{time}/polyMesh/boundary"))?;
            let patches = boundary.shown().split_once("FoamFile")?.1.split("neighbProcNo").skip(1);
            patches
                .map(|rest| rest.split(';').next()?.trim().parse().ok())
                .take(MAX_NEIGHBOURS)
                .collect()
        };
        times.unique().filter_map(of_time).collect()
    }
}

impl Decomposition {
    fn of(dictionary: &Dictionary) -> Option<Self> {
        let word = |path| Some(dictionary.get(path)?.first()?.shown());
        let [parts] = dictionary.get("numberOfSubdomains")? else { return None };
        let method = word("method").filter(|method| ["simple", "hierarchical"].contains(method));
        let divisions = method.and_then(|method| {
            let places = [&format!("{method}Coeffs/n"), &format!("{method}/n"), "coeffs/n"];
            let sides: &[Text; 3] =
                places.iter().find_map(|it| dictionary.get(it))?.try_into().ok()?;
            let [x, y, z] = sides.each_ref().map(Number::positive);
            let (x, y, z) = (x?, y?, z?);
            Some(Number {
                value: x.value.checked_mul(y.value)?.checked_mul(z.value)?,
                place: x.place.join(z.place),
            })
        });
        let is_distributed =
            word("distributed").is_some_and(|it| !["no", "false", "off"].contains(&it));
        Some(Self { parts: Number::positive(parts)?, divisions, is_distributed })
    }
}
