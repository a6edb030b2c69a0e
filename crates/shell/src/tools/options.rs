//! The options of a small tool.

/// The long names that job scripts use. No two tools here share one.
const LONG: [(&str, char); 11] = [
    ("count", 'c'),
    ("delimiter", 'd'),
    ("fields", 'f'),
    ("invert-match", 'v'),
    ("lines", 'l'),
    ("numeric-sort", 'n'),
    ("numeric-suffixes", 'd'),
    ("quiet", 'n'),
    ("separator", 's'),
    ("suffix-length", 'a'),
    ("unique", 'u'),
];

#[derive(Default)]
pub struct Options<'a> {
    /// In order, each with its value or an empty text.
    pub given: Vec<(char, &'a str)>,
    pub operands: Vec<&'a str>,
}

impl<'a> Options<'a> {
    /// Nothing if there is an option with another letter. `-4` is `-n 4`.
    pub fn read(words: &[&'a str], valued: &str, flags: &str) -> Option<Self> {
        let (mut options, mut words) = (Self::default(), words.iter().copied());
        while let Some(word) = words.next() {
            let Some(mut letters) = word.strip_prefix('-') else {
                options.operands.push(word);
                continue;
            };
            if let Some(long) = letters.strip_prefix('-') {
                let (name, value) = long.split_once('=').unwrap_or((long, ""));
                let &(_, letter) = LONG.iter().find(|(own, _)| *own == name)?;
                let is_next = valued.contains(letter) && !long.contains('=');
                options.given.push((letter, if is_next { words.next()? } else { value }));
                continue;
            }
            if letters.parse::<usize>().is_ok() {
                options.given.push(('n', letters));
                continue;
            }
            while let Some(letter) = letters.chars().next() {
                letters = &letters[letter.len_utf8()..];
                let value = match valued.contains(letter) {
                    true if letters.is_empty() => words.next()?,
                    true => std::mem::take(&mut letters),
                    false => "",
                };
                options.given.push((letter, value));
            }
        }
        let is_known =
            |&(letter, _): &(char, &str)| valued.contains(letter) || flags.contains(letter);
        options.given.iter().all(is_known).then_some(options)
    }

    pub fn value(&self, letter: char) -> Option<&'a str> {
        self.given.iter().rfind(|(own, _)| *own == letter).map(|&(_, value)| value)
    }

    pub fn has(&self, letter: char) -> bool {
        self.value(letter).is_some()
    }

    /// The program of sed, awk or grep: the values of `-e`, or else the first operand.
    pub fn take_program(&mut self) -> Option<Vec<&'a str>> {
        let given = self.given.iter().filter(|(letter, _)| *letter == 'e');
        let parts: Vec<_> = given.map(|&(_, value)| value).collect();
        match parts.is_empty() {
            true => (!self.operands.is_empty()).then(|| vec![self.operands.remove(0)]),
            false => Some(parts),
        }
    }
}
