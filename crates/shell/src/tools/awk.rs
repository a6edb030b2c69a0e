//! The awk programs of one rule that pick lines by their numbers and print fields.

use std::collections::HashSet;

use itertools::Itertools;

use super::options::Options;

struct Record<'a> {
    options: &'a Options<'a>,
    number: usize,
    line: &'a str,
}

pub fn run(program: &str, options: &Options, lines: &[&str]) -> Option<Vec<String>> {
    let (condition, action) = program.trim().split_once('{').unwrap_or((program, "print}"));
    let printed = action.strip_suffix('}')?.trim().trim_end_matches(';').strip_prefix("print")?;
    let condition = condition.replace(' ', "");
    let (mut seen, mut output) = (HashSet::new(), Vec::new());
    for (number, &line) in (1..).zip(lines) {
        let record = Record { options, number, line };
        let is_picked = match condition.as_str() {
            "" => true,
            "END" => number == lines.len(),
            first if first.starts_with('!') && first.ends_with("[$0]++") => seen.insert(line),
            tests => tests
                .split("&&")
                .map(|test| record.holds(test))
                .fold_options(true, |a, b| a && b)?,
        };
        if is_picked {
            output.push(if printed.is_empty() {
                line.to_owned()
            } else {
                record.print(printed)?
            });
        }
    }
    Some(output).filter(|_| !lines.is_empty())
}

impl Record<'_> {
    /// Such as `NR>2` or `NR%4==1`.
    fn holds(&self, test: &str) -> Option<bool> {
        let operator =
            ["==", "!=", "<=", ">=", "<", ">"].into_iter().find(|it| test.contains(it))?;
        let (left, right) = test.split_once(operator)?;
        let number = |term: &str| self.value(term)?.parse::<i64>().ok();
        let left = match left.split_once('%') {
            Some((a, b)) => number(a)?.checked_rem(number(b)?)?,
            None => number(left)?,
        };
        let order = left.cmp(&number(right)?);
        Some(match operator {
            "!=" => order.is_ne(),
            _ => operator.contains(['<', '=', '>'][(order as i8 + 1) as usize]),
        })
    }

    /// Such as `$2 " slots=" $1`.
    fn print(&self, list: &str) -> Option<String> {
        let mut output = String::new();
        for (position, part) in list.split('"').enumerate() {
            if position % 2 == 1 {
                output += Some(part).filter(|text| !text.contains('\\'))?;
                continue;
            }
            for term in part.replace(',', " , ").replace('$', " $").split_whitespace() {
                output += &if term == "," { " ".to_owned() } else { self.value(term)? };
            }
        }
        Some(output)
    }

    fn value(&self, term: &str) -> Option<String> {
        let fields = match self.options.value('F').filter(|&separator| separator != " ") {
            Some(separator) => self.line.split(separator.chars().exactly_one().ok()?).collect_vec(),
            None => self.line.split_whitespace().collect(),
        };
        let mut given = self.options.given.iter().filter_map(|(_, value)| value.split_once('='));
        let name = term.strip_prefix('$').unwrap_or(term);
        let value = match name {
            "NR" => self.number.to_string(),
            "NF" => fields.len().to_string(),
            _ if name.parse::<usize>().is_ok() => name.to_owned(),
            _ => given.find(|(own, _)| *own == name)?.1.to_owned(),
        };
        if name == term {
            return Some(value);
        }
        let field = value.parse::<usize>().ok()?.checked_sub(1);
        Some(
            field
                .map_or(self.line, |field| fields.get(field).copied().unwrap_or_default())
                .to_owned(),
        )
    }
}
