//! `JOIN ... USING` and `NATURAL JOIN`, spelt with `ON`. DataFusion takes the shared column from the
//! left table alone, so the rows that only the right one has would lose their key.

use std::ops::Range;

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, Ident, JoinConstraint, JoinOperator, SelectItem, Value,
    WildcardAdditionalOptions,
};
use planish_schema::named;

use super::scope::{Scope, missing};
use super::{Outcome, Resolver, exact, only_ident, plain_call};
use crate::error::Mistake;

/// Columns that count as one.
#[derive(Clone)]
pub(super) struct Shared {
    /// Each by the number of its table in the scope, and its name.
    columns: Vec<(usize, String)>,
    value: Expr,
}

fn binary(left: Expr, op: BinaryOperator, right: Expr) -> Expr {
    Expr::BinaryOp { left: left.into(), op, right: right.into() }
}

impl Scope {
    /// The value of the columns that `name` stands for, if joins have made them one.
    pub(super) fn shared_value(&self, name: &str) -> Option<Expr> {
        let columns = named(name, self.numbered_columns(0..self.relations.len()));
        self.sharing(&columns).map(|shared| shared.value.clone())
    }

    fn sharing(&self, columns: &[(usize, String)]) -> Option<&Shared> {
        let has_all = |shared: &&Shared| columns.iter().all(|one| shared.columns.contains(one));
        self.shared.iter().rfind(has_all).filter(|_| !columns.is_empty())
    }

    fn numbered_columns(
        &self,
        tables: Range<usize>,
    ) -> impl Iterator<Item = (&str, (usize, String))> + Clone {
        tables.flat_map(|table| {
            self.relations[table].columns.iter().map(move |name| (&**name, (table, name.clone())))
        })
    }

    fn qualified(&self, (table, column): &(usize, String), place: &Ident) -> Expr {
        let names = self.relations[*table].name.iter().chain([column]);
        match Vec::from_iter(names.map(|name| exact(name, place))) {
            mut idents if idents.len() == 1 => Expr::Identifier(idents.remove(0)),
            idents => Expr::CompoundIdentifier(idents),
        }
    }

    /// The column `ident` of one side of a join.
    fn key(&self, ident: &Ident, side: Range<usize>) -> Outcome<Shared> {
        let columns = named(&ident.value, self.numbered_columns(side.clone()));
        let value = match &columns[..] {
            _ if let Some(shared) = self.sharing(&columns) => return Ok(shared.clone()),
            [only] => self.qualified(only, ident),
            [] if self.has_blank_table => Expr::value(Value::Null),
            [] => {
                return Err(missing("column", ident, self.numbered_columns(side).map(|own| own.0)));
            }
            _ => {
                let cause = format!("one side of the join has `{}` twice; use ON", ident.value);
                return Err(Mistake::at(ident.span.start, cause));
            }
        };
        Ok(Shared { columns, value })
    }

    /// Rewrites the join of the tables `left` with those after them.
    pub(super) fn share_keys(&mut self, join: &mut JoinOperator, left: Range<usize>) -> Outcome {
        use JoinOperator::*;
        let (constraint, merge): (_, fn(Expr, Expr) -> Expr) = match join {
            Join(on) | Inner(on) | Left(on) | LeftOuter(on) => (on, |left, _| left),
            Right(on) | RightOuter(on) => (on, |_, right| right),
            FullOuter(on) => (on, |left, right| plain_call("coalesce", vec![left, right])),
            _ => return Ok(()),
        };
        let right = left.end..self.relations.len();
        let names = |side| self.numbered_columns(side).map(|own| own.0);
        let keys: Vec<_> = match constraint {
            _ if self.is_open => return Ok(()),
            JoinConstraint::Using(names) => names.iter().map(only_ident).collect::<Outcome<_>>()?,
            JoinConstraint::Natural => names(right.clone())
                .filter(|name| names(left.clone()).any(|other| other == *name))
                .map(Ident::new)
                .collect(),
            _ => return Ok(()),
        };
        let mut condition = Expr::value(Value::Boolean(true));
        for key in &keys {
            let (ours, theirs) = (self.key(key, left.clone())?, self.key(key, right.clone())?);
            let are_equal = binary(ours.value.clone(), BinaryOperator::Eq, theirs.value.clone());
            condition = binary(condition, BinaryOperator::And, are_equal);
            let columns = [ours.columns, theirs.columns].concat();
            self.shared.push(Shared { columns, value: merge(ours.value, theirs.value) });
        }
        *constraint = JoinConstraint::On(condition);
        Ok(())
    }
}

impl Resolver<'_> {
    /// Writes out each `*` that would have shared columns twice.
    pub(super) fn expand_shared(&mut self, items: &mut Vec<SelectItem>) -> Outcome {
        for item in std::mem::take(items) {
            match item {
                SelectItem::Wildcard(options) if !self.scope().shared.is_empty() => {
                    items.extend(self.each_column_once(&options)?)
                }
                other => items.push(other),
            }
        }
        Ok(())
    }

    fn each_column_once(
        &mut self,
        options: &WildcardAdditionalOptions,
    ) -> Outcome<Vec<SelectItem>> {
        let mut resolved = options.clone();
        let (kept, scope) = (self.wildcard(None, &mut resolved)?, &*self.scope());
        let [given, resolved] = [options, &resolved]
            .map(|options| options.opt_replace.iter().flat_map(|replace| &replace.items));
        let replaced: Vec<_> = resolved.map(|own| &own.column_name.value).zip(given).collect();
        let item = |(name, column): (&str, _)| {
            let alias = Ident::with_quote('"', name);
            let own = match scope.sharing(std::slice::from_ref(&column)) {
                Some(shared) if shared.columns[0] != column => return None,
                Some(shared) => shared.value.clone(),
                None => scope.qualified(&column, &alias),
            };
            let other = replaced.iter().find(|other| other.0 == name);
            let expr = other.map_or(own, |other| other.1.expr.clone());
            kept.contains(&column.1).then_some(SelectItem::ExprWithAlias { expr, alias })
        };
        Ok(scope.numbered_columns(0..scope.relations.len()).filter_map(item).collect())
    }
}
