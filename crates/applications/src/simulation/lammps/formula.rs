//! The plain arithmetic of `variable NAME equal` and `$(...)`.

/// Brackets and variables that lie deeper are not worked out.
const MAX_DEPTH: usize = 16;
const MAX_STEPS: usize = 1000;

/// Nothing if it has a function, or a name for which `variable` has no formula.
pub fn evaluate<'a>(formula: &'a str, variable: &dyn Fn(&str) -> Option<&'a str>) -> Option<f64> {
    Parser { rest: formula, variable, steps: 0 }.whole(0)
}

struct Parser<'a, 'b> {
    rest: &'a str,
    variable: &'b dyn Fn(&str) -> Option<&'a str>,
    steps: usize,
}

impl Parser<'_, '_> {
    fn whole(&mut self, depth: usize) -> Option<f64> {
        self.sum(depth).filter(|value| value.is_finite() && self.rest.trim().is_empty())
    }

    fn take(&mut self, signs: &str) -> Option<char> {
        let rest = self.rest.trim_start();
        let sign = rest.chars().next().filter(|&next| signs.contains(next))?;
        self.rest = &rest[1..];
        Some(sign)
    }

    fn sum(&mut self, depth: usize) -> Option<f64> {
        let mut value = self.product(depth)?;
        while let Some(sign) = self.take("+-") {
            let term = self.product(depth)?;
            value += if sign == '+' { term } else { -term };
        }
        Some(value)
    }

    fn product(&mut self, depth: usize) -> Option<f64> {
        let mut value = self.factor(depth)?;
        while let Some(sign) = self.take("*/") {
            let factor = self.factor(depth)?;
            value = if sign == '*' { value * factor } else { value / factor };
        }
        Some(value)
    }

    fn factor(&mut self, depth: usize) -> Option<f64> {
        self.steps += 1;
        if depth > MAX_DEPTH || self.steps > MAX_STEPS {
            return None;
        }
        if self.take("(").is_some() {
            return self.sum(depth + 1).filter(|_| self.take(")").is_some());
        }
        let text = self.rest.trim_start();
        let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"_.".contains(c));
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        let value = match word.strip_prefix("v_") {
            Some(name) => {
                self.rest = (self.variable)(name)?;
                self.whole(depth + 1)
            }
            None => word.parse().ok(),
        };
        self.rest = rest;
        value
    }
}
