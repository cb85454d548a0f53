//! The parser takes all that follows `IS DISTINCT FROM` for its right side, `AND` and `OR` too. So
//! it is given an operator of the right precedence, which is then put back.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{BinaryOperator, Expr, VisitMut, visit_expressions_mut};
use datafusion::sql::sqlparser::keywords::Keyword::{self, DISTINCT, FROM, IS, NOT};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

const DIFFERS: &str = "IS DISTINCT FROM";
const IS_SAME: &str = "IS NOT DISTINCT FROM";
const PHRASES: [(&str, &[Keyword]); 2] =
    [(DIFFERS, &[IS, DISTINCT, FROM]), (IS_SAME, &[IS, NOT, DISTINCT, FROM])];

/// `tokens`, with one operator for each such phrase.
pub(crate) fn as_operators(mut tokens: &[TokenWithSpan]) -> Vec<TokenWithSpan> {
    let mut all = Vec::with_capacity(tokens.len());
    while let [first, ..] = tokens {
        let keywords = tokens.iter().map_while(|own| match &own.token {
            Token::Word(word) => Some(&word.keyword),
            _ => None,
        });
        let phrase = PHRASES.iter().find(|own| keywords.clone().take(own.1.len()).eq(own.1));
        let operator = phrase.map(|own| Token::CustomBinaryOperator(own.0.to_owned()));
        all.push(TokenWithSpan::new(operator.unwrap_or_else(|| first.token.clone()), first.span));
        tokens = &tokens[phrase.map_or(1, |own| own.1.len())..];
    }
    all
}

/// Undoes [`as_operators`] in what was parsed.
pub(crate) fn as_phrases(parsed: &mut impl VisitMut) {
    _ = visit_expressions_mut(parsed, |expr| {
        if let Expr::BinaryOp { left, op: BinaryOperator::Custom(name), right } = expr {
            match name.as_str() {
                DIFFERS => *expr = Expr::IsDistinctFrom(left.clone(), right.clone()),
                IS_SAME => *expr = Expr::IsNotDistinctFrom(left.clone(), right.clone()),
                _ => {}
            }
        }
        ControlFlow::<()>::Continue(())
    });
}
