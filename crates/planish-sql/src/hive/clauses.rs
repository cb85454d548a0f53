//! Translates a query's clauses to the standard dialect: tables get their full names, views are
//! written out, and functions that give rows become `UNNEST`.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    self, Expr, GroupByExpr, GroupByWithModifier, Ident, Join, JoinConstraint, JoinOperator,
    Select, SelectFlavor, SelectItem, Spanned, TableAlias, TableAliasColumnDef, TableFactor,
    TableWithJoins, Value, VisitMut, VisitorMut, visit_expressions_mut,
};

use super::exprs::{self, call, name_of, take_arguments};
use super::{Catalog, Relation};
use crate::error::Mistake;
use crate::names::{flow, number, plain_call};

/// Each view is written out wherever it is read, so a few that read one another can fill any memory.
const MAX_EXTENT: Extent = Extent { tokens: 2_000_000, depth: 32 };

/// How large a query is with its views.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    tokens: usize,
    depth: usize,
}

/// The functions that give rows, with the names that their columns have by default.
pub(super) const GENERATORS: [(&str, &[&str]); 5] = [
    ("explode", &["col"]),
    ("posexplode", &["pos", "val"]),
    ("inline", &[]),
    ("json_tuple", &[]),
    ("stack", &[]),
];

/// The column that has a bit for each key that a group leaves out.
const GROUPING_ID: &str = "grouping__id";

struct Translator<'a> {
    catalog: &'a dyn Catalog,
    /// The names that each open query's `WITH` gives.
    named_queries: Vec<Vec<String>>,
    tables: Vec<String>,
    extent: Extent,
}

/// Returns the tables that `query`, which has so many `tokens`, names.
pub(super) fn translate(
    query: &mut ast::Query,
    catalog: &dyn Catalog,
    tokens: usize,
) -> Result<(Vec<String>, Extent), Mistake> {
    let extent = Extent { tokens, depth: 0 };
    let mut translator =
        Translator { catalog, named_queries: Vec::new(), tables: Vec::new(), extent };
    query.visit(&mut translator).break_value().map_or(Ok(()), Err)?;
    translator.tables.sort();
    translator.tables.dedup();
    Ok((translator.tables, translator.extent))
}

fn alias(name: Ident, columns: impl IntoIterator<Item = impl Into<String>>) -> TableAlias {
    let columns = columns.into_iter().map(TableAliasColumnDef::from_name).collect();
    TableAlias { explicit: true, name, columns, at: None }
}

impl Translator<'_> {
    fn table(&mut self, table: &mut TableFactor) -> Result<(), Mistake> {
        let TableFactor::Table { name, alias: given, args: None, .. } = table else {
            return Ok(());
        };
        let parts: Vec<_> = name.0.iter().filter_map(|part| part.as_ident()).collect();
        let spelt: Vec<_> = parts.iter().map(|part| part.value.to_lowercase()).collect();
        let (spelt, place) = (spelt.join("."), name.span());
        let Some(&last) =
            parts.last().filter(|_| !self.named_queries.iter().flatten().any(|own| *own == spelt))
        else {
            return Ok(());
        };
        let own = given.take().map_or(last.clone(), |given| given.name);
        match self.catalog.relation(&spelt).map_err(|cause| Mistake::at(place.start, cause))? {
            Relation::Table(full) => {
                *name = Ident::with_quote_and_span('"', place, &full).into();
                *given = Some(alias(own, None::<String>));
                self.tables.push(full);
            }
            Relation::View(view) => {
                self.extent.tokens += view.extent.tokens;
                self.extent.depth = self.extent.depth.max(view.extent.depth + 1);
                if self.extent.tokens > MAX_EXTENT.tokens || self.extent.depth > MAX_EXTENT.depth {
                    let cause =
                        "views may be at most 32 deep, and 2,000,000 words long when written out";
                    return Err(Mistake::at(place.start, cause));
                }
                self.tables.extend_from_slice(&view.tables);
                let (subquery, alias) =
                    ((*view.body).clone().into(), Some(alias(own, &view.columns)));
                *table = TableFactor::Derived { lateral: false, subquery, alias, sample: None };
            }
        }
        Ok(())
    }
}

/// Makes the call of a generator the array or map of its rows. `names` are those of its columns,
/// and are filled in if there are none.
fn generator(expr: &mut Expr, names: &mut Vec<TableAliasColumnDef>) -> Result<(), Mistake> {
    let (name, place) = (name_of(expr).unwrap_or_default(), expr.span().start);
    let refuse = |cause: &str| Err(Mistake::at(place, format!("`{name}` {cause}")));
    let (Some((_, usual)), Expr::Function(function)) =
        (GENERATORS.iter().find(|own| own.0 == name), &mut *expr)
    else {
        return refuse("is not supported as a function that gives rows");
    };
    let mut arguments = take_arguments(function)?;
    let row = |mut cells: Vec<Expr>| {
        if cells.len() == 1 { cells.remove(0) } else { call("struct", cells) }
    };
    let (rows, defaults): (_, Vec<_>) = match (&*name, &arguments[..]) {
        ("json_tuple", [json, keys @ ..]) if !keys.is_empty() => {
            let members =
                keys.iter().map(|key| call("json_tuple", vec![json.clone(), key.clone()]));
            (
                Some(vec![row(members.collect())]),
                (0..keys.len()).map(|at| format!("c{at}")).collect(),
            )
        }
        ("stack", [count, cells @ ..])
            if let Ok(count @ 1..) = count.to_string().parse::<usize>()
                && count <= cells.len() =>
        {
            let width = cells.len().div_ceil(count);
            arguments.resize(1 + width * count, Expr::value(Value::Null));
            let rows = arguments[1..].chunks(width).map(|cells| row(cells.to_vec()));
            (Some(rows.collect()), (0..width).map(|at| format!("col{at}")).collect())
        }
        ("explode" | "posexplode" | "inline", [_]) => {
            (None, usual.iter().map(|&name| name.to_owned()).collect())
        }
        _ => return refuse("cannot take these arguments"),
    };
    if names.is_empty() {
        names.extend(defaults.iter().map(TableAliasColumnDef::from_name));
    }
    *expr = match rows {
        _ if names.is_empty() => return refuse("needs a name for each column, after AS"),
        Some(_) if names.len() != defaults.len() => {
            return refuse(&format!("gives {} columns", defaults.len()));
        }
        Some(rows) => call("array", rows),
        None => call(&name, vec![arguments.remove(0), number(names.len() as u64)]),
    };
    Ok(())
}

/// `SELECT explode(x) AS e FROM t` is `SELECT g.* FROM t CROSS JOIN UNNEST(explode(x)) AS g(e)`.
fn generator_as_table(select: &mut Select) {
    let (expr, names) = match &select.projection[..] {
        [SelectItem::UnnamedExpr(expr)] => (expr, &[][..]),
        [SelectItem::ExprWithAlias { expr, alias }] => (expr, std::slice::from_ref(alias)),
        [SelectItem::ExprWithAliases { expr, aliases }] => (expr, &aliases[..]),
        _ => return,
    };
    let Some(name) = name_of(expr).filter(|name| GENERATORS.iter().any(|own| own.0 == name)) else {
        return;
    };
    let name = Ident::with_quote('"', format!("{name}()"));
    let relation = TableFactor::UNNEST {
        alias: Some(alias(name.clone(), names.iter().map(|name| &name.value))),
        array_exprs: vec![expr.clone()],
        with_offset: false,
        with_offset_alias: None,
        with_ordinality: false,
    };
    let table = ast::SelectItemQualifiedWildcardKind::ObjectName(name.into());
    select.projection = vec![SelectItem::QualifiedWildcard(table, Default::default())];
    let join_operator = JoinOperator::CrossJoin(JoinConstraint::None);
    match select.from.last_mut() {
        Some(tables) => tables.joins.push(Join { relation, global: false, join_operator }),
        None => select.from.push(TableWithJoins { relation, joins: Vec::new() }),
    }
}

fn is_grouping_id(expr: &Expr) -> bool {
    matches!(expr, Expr::Identifier(name) if name.value.eq_ignore_ascii_case(GROUPING_ID))
}

fn select(select: &mut Select) -> Result<(), Mistake> {
    if std::mem::replace(&mut select.flavor, SelectFlavor::Standard)
        == SelectFlavor::FromFirstNoSelect
    {
        return Err(Mistake::at(select.select_token.0.span.start, "this FROM has no SELECT"));
    }
    select.distribute_by.clear();
    generator_as_table(select);
    for item in &mut select.projection {
        // A bare literal gets its type from a call, as any other does.
        if let SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } = item
            && matches!(expr, Expr::Value(literal) if matches!(literal.value, Value::Number(..)))
        {
            *expr = call("positive", vec![expr.clone()]);
        }
    }
    if let GroupByExpr::Expressions(keys, modifiers) = &mut select.group_by {
        for modifier in std::mem::take(modifiers) {
            let id = call("bigint", vec![plain_call("grouping", keys.clone())]);
            let mut replace = |expr: &mut Expr| {
                if is_grouping_id(expr) {
                    expr.clone_from(&id);
                }
                ControlFlow::<()>::Continue(())
            };
            for item in &mut select.projection {
                if let SelectItem::UnnamedExpr(expr) = item
                    && is_grouping_id(expr)
                {
                    *item = SelectItem::ExprWithAlias {
                        expr: expr.clone(),
                        alias: Ident::new(GROUPING_ID),
                    };
                }
            }
            _ = visit_expressions_mut(&mut select.projection, &mut replace);
            _ = visit_expressions_mut(&mut select.having, &mut replace);
            let each = keys.drain(..).map(|key| vec![key]).collect();
            keys.push(match modifier {
                GroupByWithModifier::GroupingSets(sets) => sets,
                GroupByWithModifier::Cube => Expr::Cube(each),
                _ => Expr::Rollup(each),
            });
        }
    }
    Ok(())
}

impl VisitorMut for Translator<'_> {
    type Break = Mistake;

    fn pre_visit_query(&mut self, query: &mut ast::Query) -> ControlFlow<Mistake> {
        let named = query.with.iter().flat_map(|with| &with.cte_tables);
        self.named_queries.push(named.map(|cte| cte.alias.name.value.to_lowercase()).collect());
        flow(Ok(()))
    }

    fn post_visit_query(&mut self, _: &mut ast::Query) -> ControlFlow<Mistake> {
        self.named_queries.pop();
        flow(Ok(()))
    }

    fn pre_visit_select(&mut self, own: &mut Select) -> ControlFlow<Mistake> {
        flow(select(own))
    }

    fn pre_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<Mistake> {
        let TableFactor::UNNEST { alias: Some(alias), array_exprs, .. } = table else {
            return flow(Ok(()));
        };
        flow(array_exprs.iter_mut().try_for_each(|expr| generator(expr, &mut alias.columns)))
    }

    fn post_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<Mistake> {
        flow(self.table(table))
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Mistake> {
        let own = std::mem::replace(expr, Expr::value(Value::Null));
        flow(exprs::translate(own, self.catalog).map(|new| *expr = new))
    }
}
