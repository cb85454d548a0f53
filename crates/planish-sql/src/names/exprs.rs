//! The names and literals within expressions.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    AccessExpr, CastKind, DataType, ExactNumberInfo, Expr, Ident, Query, Value, VisitMut,
    VisitorMut,
};
use planish_decode::Number;

use super::scope::{Aliases, Found, Scope, missing};
use super::{Outcome, Resolver, exact, standard};
use crate::error::Mistake;

struct Visitor<'r, 'a> {
    resolver: &'r mut Resolver<'a>,
    aliases: Aliases,
    /// How many subqueries are open. Those have been resolved whole on the way in.
    subqueries: usize,
}

impl Resolver<'_> {
    /// Resolves every expression in `part`.
    pub(super) fn exprs(&mut self, part: &mut impl VisitMut, aliases: Aliases) -> Outcome {
        part.visit(&mut Visitor { resolver: self, aliases, subqueries: 0 })
            .break_value()
            .map_or(Ok(()), Err)
    }

    /// The column that `idents` start with, and the fields that the rest name in it.
    fn column(&mut self, idents: &[Ident], aliases: Aliases) -> Outcome<Expr> {
        let scopes = || self.scopes.iter().rev();
        let aliases = [aliases].into_iter().chain(std::iter::repeat(Aliases::None));
        for (depth, (scope, aliases)) in scopes().zip(aliases).enumerate() {
            let found = match scope.find_in_table(idents)? {
                None => scope.find(idents, aliases)?,
                found => found,
            };
            let Some(Found { table, column, parts, is_alias }) = found else { continue };
            let mut outer = scopes().skip(depth + 1).map(|scope| scope.find_in_table(idents));
            if table.is_none() && outer.any(|found| matches!(found, Ok(Some(_)))) {
                let cause = format!(
                    "`{column}` is a column and an outer table; give the table another name"
                );
                return Err(Mistake::at(idents[0].span.start, cause));
            }
            let column = exact(&column, &idents[parts - 1]);
            let column = match table {
                Some(table) => Expr::CompoundIdentifier(vec![exact(&table, &idents[0]), column]),
                None if !is_alias && let Some(value) = scope.shared_value(&column.value) => value,
                None => Expr::Identifier(column),
            };
            return Ok(field_of(column, idents[parts..].to_vec()));
        }
        if scopes().any(|scope| scope.is_open || scope.has_blank_table) {
            return Ok(Expr::value(Value::Null));
        }
        if self.catalog.schemas.into_iter().flatten().any(|table| planish_schema::is_growing(table))
        {
            self.resolved
                .awaited
                .push(idents.iter().map(|own| &*own.value).collect::<Vec<_>>().join("."));
            return Ok(Expr::value(Value::Null));
        }
        let is_table = |name: &str| planish_schema::same_but_for_case(name, &idents[0].value);
        Err(match (scopes().flat_map(Scope::tables).find(|table| is_table(table.0)), idents) {
            (Some((_, table)), [_, column, ..]) => {
                missing("column", column, table.columns.iter().map(String::as_str))
            }
            _ => missing(
                "column",
                &idents[0],
                scopes().flat_map(Scope::columns).map(|column| column.0),
            ),
        })
    }
}

/// `value.a.b`, in a form that DataFusion does not take for a table's name.
pub(super) fn field_of(value: Expr, names: impl IntoIterator<Item = Ident>) -> Expr {
    let access_chain: Vec<_> = names.into_iter().map(dot).collect();
    if access_chain.is_empty() {
        return value;
    }
    Expr::CompoundFieldAccess { root: Expr::Nested(value.into()).into(), access_chain }
}

fn dot(name: Ident) -> AccessExpr {
    AccessExpr::Dot(Expr::Value(Value::SingleQuotedString(name.value).with_span(name.span)))
}

/// Makes the names at the start of `a.b[1].c` one dotted name, and the others no columns.
fn split_access(root: &mut Expr, chain: &mut Vec<AccessExpr>) {
    let mut idents = match root {
        Expr::Identifier(ident) => vec![ident.clone()],
        Expr::CompoundIdentifier(idents) => idents.clone(),
        _ => Vec::new(),
    };
    for access in std::mem::take(chain) {
        match access {
            AccessExpr::Dot(Expr::Identifier(name)) if chain.is_empty() && !idents.is_empty() => {
                idents.push(name)
            }
            AccessExpr::Dot(Expr::Identifier(name)) => chain.push(dot(name)),
            other => chain.push(other),
        }
    }
    let value = if idents.is_empty() { root.clone() } else { Expr::CompoundIdentifier(idents) };
    *root = Expr::Nested(value.into());
}

/// A literal that neither a 64-bit integer nor a float holds, as a decimal.
fn exact_number(digits: &str) -> Option<Expr> {
    let number = Number::parse(digits.as_bytes())?;
    let is_held = if number.is_integer_literal {
        digits.parse::<i64>().is_ok()
    } else {
        number.significant_digits() <= 17
    };
    let precision = number.whole_digits() + number.scale();
    let mut plain = Vec::new();
    number.write(&mut plain);
    (!is_held && precision <= 76).then(|| Expr::Cast {
        kind: CastKind::Cast,
        expr: Expr::value(Value::SingleQuotedString(String::from_utf8_lossy(&plain).into())).into(),
        data_type: DataType::Decimal(ExactNumberInfo::PrecisionAndScale(
            precision,
            number.scale() as i64,
        )),
        array: false,
        format: None,
    })
}

pub(crate) fn flow(outcome: Outcome) -> ControlFlow<Mistake> {
    outcome.map_or_else(ControlFlow::Break, ControlFlow::Continue)
}

impl VisitorMut for Visitor<'_, '_> {
    type Break = Mistake;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Mistake> {
        self.subqueries += 1;
        self.resolver.resolved.outline.spans_rows = true;
        flow(if self.subqueries == 1 { self.resolver.query(query).map(drop) } else { Ok(()) })
    }

    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<Mistake> {
        self.subqueries -= 1;
        flow(Ok(()))
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Mistake> {
        if let (0, Expr::CompoundFieldAccess { root, access_chain }) = (self.subqueries, expr) {
            split_access(root, access_chain);
        }
        flow(Ok(()))
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Mistake> {
        if self.subqueries > 0 {
            return flow(Ok(()));
        }
        let new = match expr {
            Expr::Identifier(ident) => {
                self.resolver.column(std::slice::from_ref(ident), self.aliases).map(Some)
            }
            Expr::CompoundIdentifier(idents) => {
                self.resolver.column(idents, self.aliases).map(Some)
            }
            Expr::Function(call) => self.resolver.function(call),
            Expr::Value(literal) if let Value::Number(digits, _) = &literal.value => {
                Ok(exact_number(digits))
            }
            _ => standard::rewrite(expr),
        };
        flow(new.map(|new| new.into_iter().for_each(|new| *expr = new)))
    }
}
