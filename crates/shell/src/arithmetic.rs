//! `$((...))`, on 64-bit integers that wrap as the shell's do.

use brush_parser::ast::{
    ArithmeticExpr, ArithmeticTarget, BinaryOperator, UnaryAssignmentOperator, UnaryOperator,
};
use rankplan_model::source::Text;

use crate::interpreter::Shell;

/// 64 binary digits, with their base.
const MAX_LITERAL: usize = 66;

impl Shell<'_> {
    /// Nothing if the value is unknown, or if the shell would fail on it.
    pub(crate) fn arithmetic(&mut self, expression: &str) -> Option<i64> {
        let expanded = self.expand_whole(&expression.into());
        self.blame(&expanded);
        // What is unknown still has its `$`. As a name that nothing sets, it is unknown here too,
        // and the assignments around it are still made.
        let text = expanded
            .known()
            .ok()
            .map_or_else(|| expanded.shown().replace(['$', '{', '}'], "_"), str::to_owned);
        let parsed = self.parse_arithmetic(&text)?;
        self.value(&parsed).filter(|_| expanded.is_known())
    }

    fn value(&mut self, expression: &ArithmeticExpr) -> Option<i64> {
        match expression {
            ArithmeticExpr::Literal(number) => Some(*number),
            ArithmeticExpr::Reference(target) => self.fetch(target),
            ArithmeticExpr::UnaryOp(operator, operand) => {
                self.value(operand).map(|value| match operator {
                    UnaryOperator::UnaryPlus => value,
                    UnaryOperator::UnaryMinus => value.wrapping_neg(),
                    UnaryOperator::BitwiseNot => !value,
                    UnaryOperator::LogicalNot => (value == 0).into(),
                })
            }
            ArithmeticExpr::BinaryOp(operator, left, right) => match (operator, self.value(left)) {
                (BinaryOperator::LogicalAnd, Some(0)) => Some(0),
                (BinaryOperator::LogicalOr, Some(left)) if left != 0 => Some(1),
                (_, left) => {
                    let right = self.value(right);
                    apply(*operator, left?, right?)
                }
            },
            ArithmeticExpr::Conditional(condition, then, otherwise) => {
                let taken = if self.value(condition)? != 0 { then } else { otherwise };
                self.value(taken)
            }
            ArithmeticExpr::Assignment(target, value) => {
                let value = self.value(value);
                self.store(target, value)
            }
            ArithmeticExpr::BinaryAssignment(operator, target, right) => {
                let value = self
                    .fetch(target)
                    .zip(self.value(right))
                    .and_then(|(a, b)| apply(*operator, a, b));
                self.store(target, value)
            }
            ArithmeticExpr::UnaryAssignment(operator, target) => {
                use UnaryAssignmentOperator::*;
                let before = self.fetch(target);
                let step =
                    if matches!(operator, PrefixIncrement | PostfixIncrement) { 1 } else { -1 };
                let after = self.store(target, before.map(|value| value.wrapping_add(step)));
                if matches!(operator, PrefixIncrement | PrefixDecrement) { after } else { before }
            }
        }
    }

    fn fetch(&mut self, target: &ArithmeticTarget) -> Option<i64> {
        let (name, index) = match target {
            ArithmeticTarget::ArrayElement(name, key) if self.is_associative(name) => {
                let ArithmeticExpr::Reference(ArithmeticTarget::Variable(key)) = &**key else {
                    return None;
                };
                return self.item_by_key(name, key)?.known().ok()?.parse().ok();
            }
            ArithmeticTarget::Variable(name) => (name, 0),
            ArithmeticTarget::ArrayElement(name, index) => {
                (name, self.value(index)?.try_into().ok()?)
            }
        };
        let variable = self.state.variables.get(name);
        if variable.is_some_and(|variable| variable.has_default) {
            self.defaults.note(name.clone());
        }
        let value = variable.map(|variable| variable.items.get(index).cloned().unwrap_or_default());
        let value = value.unwrap_or_else(|| Text::unknown(&format!("${name}")));
        self.blame(&value);
        let text = value.known().ok()?.trim();
        match text {
            "" | "0" => Some(0),
            _ if text.len() > MAX_LITERAL => None,
            // Such as `0x10`, `010` or `2#101`.
            _ if text.starts_with('0') || text.contains('#') => {
                let text = text.to_owned();
                let is_literal = text.chars().all(|c| c.is_ascii_alphanumeric() || c == '#');
                match is_literal.then(|| self.parse_arithmetic(&text))? {
                    Some(ArithmeticExpr::Literal(number)) => Some(number),
                    _ => text.parse().ok(),
                }
            }
            _ => text.parse().ok(),
        }
    }

    fn store(&mut self, target: &ArithmeticTarget, value: Option<i64>) -> Option<i64> {
        let (ArithmeticTarget::Variable(name) | ArithmeticTarget::ArrayElement(name, _)) = target;
        if self.is_associative(name) {
            self.reset_associative(name);
        }
        let stored = value.filter(|_| matches!(target, ArithmeticTarget::Variable(_)));
        self.state.set(
            name,
            stored.map_or_else(
                || Text::unknown(&format!("${name}")),
                |value| value.to_string().into(),
            ),
        );
        value
    }
}

fn apply(operator: BinaryOperator, a: i64, b: i64) -> Option<i64> {
    use BinaryOperator::*;
    Some(match operator {
        Power => a.wrapping_pow(b.try_into().ok()?),
        Multiply => a.wrapping_mul(b),
        Divide => a.checked_div(b)?,
        Modulo => a.checked_rem(b)?,
        Comma => b,
        Add => a.wrapping_add(b),
        Subtract => a.wrapping_sub(b),
        ShiftLeft => a.wrapping_shl(b as u32),
        ShiftRight => a.wrapping_shr(b as u32),
        LessThan => (a < b).into(),
        LessThanOrEqualTo => (a <= b).into(),
        GreaterThan => (a > b).into(),
        GreaterThanOrEqualTo => (a >= b).into(),
        Equals => (a == b).into(),
        NotEquals => (a != b).into(),
        BitwiseAnd => a & b,
        BitwiseXor => a ^ b,
        BitwiseOr => a | b,
        LogicalAnd => (a != 0 && b != 0).into(),
        LogicalOr => (a != 0 || b != 0).into(),
    })
}
