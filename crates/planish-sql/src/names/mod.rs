//! Finds what each name in a query stands for, and spells the query as DataFusion needs it.
//!
//! A name matches exactly, or else in any case if only one thing fits. DataFusion can do only one or
//! the other, so it is given exact names. This walk knows each scope, and so can also say where a
//! name is wrong and which was meant.

mod calls;
mod exprs;
mod from;
mod scope;
mod standard;
mod using;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::logical_expr::ScalarUDF;
use datafusion::sql::sqlparser::ast::{
    self, Expr, Ident, LimitClause, ObjectName, Query, Select, SelectItem,
    SelectItemQualifiedWildcardKind, SetExpr, Spanned, Value,
};

use crate::Dialect;
use crate::error::Mistake;
pub(crate) use calls::{arguments, literal, plain_call};
pub(crate) use exprs::flow;
use scope::{Aliases, Scope, choose};
pub(crate) use standard::number;

/// By name.
pub(crate) type Functions = HashMap<String, Arc<ScalarUDF>>;

type Outcome<T = ()> = Result<T, Mistake>;

/// The tables that a query may read.
#[derive(Clone, Copy)]
pub(crate) struct Catalog<'a> {
    pub names: &'a [String],
    /// Their columns. Until those are known, any column is taken to exist.
    pub schemas: Option<&'a [SchemaRef]>,
    pub dialect: Dialect,
}

/// What can be told of a query without its tables' columns.
#[derive(Clone, Debug, Default)]
pub(crate) struct Outline {
    /// The tables that it reads, in order of first mention.
    pub tables: Vec<usize>,
    /// Whether it looks at more than one row at a time.
    pub spans_rows: bool,
}

#[derive(Default)]
pub(crate) struct Resolved {
    pub outline: Outline,
    /// Functions that were made for this query, such as one for each constant path.
    pub functions: Functions,
    /// The columns that a growing table does not have yet, and that are null so far.
    pub awaited: Vec<String>,
}

struct Resolver<'a> {
    catalog: Catalog<'a>,
    resolved: Resolved,
    /// From the outermost.
    scopes: Vec<Scope>,
    /// The common table expressions in force, with their columns.
    named_queries: Vec<(String, Vec<String>)>,
}

pub(crate) fn resolve(query: &mut Query, catalog: Catalog) -> Outcome<Resolved> {
    let mut resolver = Resolver {
        catalog,
        resolved: Resolved::default(),
        scopes: Vec::new(),
        named_queries: Vec::new(),
    };
    resolver.query(query)?;
    Ok(resolver.resolved)
}

impl Catalog<'_> {
    pub fn table(&self, name: &ObjectName) -> Outcome<usize> {
        choose("table", &only_ident(name)?, self.names.iter().map(String::as_str).zip(0..))
    }
}

fn only_ident(name: &ObjectName) -> Outcome<Ident> {
    match &name.0[..] {
        [only] if let Some(ident) = only.as_ident() => Ok(ident.clone()),
        _ => Err(Mistake::at(name.span().start, format!("`{name}` has more parts than one"))),
    }
}

/// A name that is never taken for a keyword or a variable.
fn exact(name: &str, place: &Ident) -> Ident {
    Ident::with_quote_and_span('"', place.span, name)
}

fn unsupported<T>(what: &str, place: &impl Spanned) -> Outcome<T> {
    Err(Mistake::at(place.span().start, format!("{what} is not supported")))
}

/// `name`, or if that is taken, the first of `name0`, `name1` and so on that is not.
pub(crate) fn unused(name: &str, taken: &mut HashSet<String>) -> String {
    let numbered = (0..).map(|number| format!("{name}{number}"));
    let mut names = std::iter::once(name.to_owned()).chain(numbered);
    names.find(|name| taken.insert(name.clone())).unwrap_or_default()
}

impl Resolver<'_> {
    /// Returns the names of the columns.
    fn query(&mut self, query: &mut Query) -> Outcome<Vec<String>> {
        let named_before = self.named_queries.len();
        for (cte, is_recursive) in query
            .with
            .iter_mut()
            .flat_map(|with| with.cte_tables.iter_mut().zip(std::iter::repeat(with.recursive)))
        {
            let name = cte.alias.name.value.clone();
            if let (true, SetExpr::SetOperation { left, .. }) = (is_recursive, &*cte.query.body) {
                let columns = from::renamed(self.body(&mut left.clone(), None)?, Some(&cte.alias));
                self.named_queries.push((name.clone(), columns));
            }
            let columns = from::renamed(self.query(&mut cte.query)?, Some(&cte.alias));
            self.named_queries.push((name, columns));
        }
        if !query.pipe_operators.is_empty()
            || query.settings.is_some()
            || query.format_clause.is_some()
        {
            return unsupported("this clause", &*query.body);
        }
        fetch_as_limit(query)?;
        self.resolved.outline.spans_rows |=
            query.order_by.is_some() || query.limit_clause.is_some();
        let columns = self.body(&mut query.body, query.order_by.as_mut())?;
        self.exprs(&mut query.limit_clause, Aliases::None)?;
        self.named_queries.truncate(named_before);
        Ok(columns)
    }

    fn body(
        &mut self,
        body: &mut SetExpr,
        order_by: Option<&mut ast::OrderBy>,
    ) -> Outcome<Vec<String>> {
        let columns = match body {
            SetExpr::Select(select) => return self.select(select, order_by),
            SetExpr::Query(query) => self.query(query)?,
            SetExpr::SetOperation { left, right, .. } => {
                self.resolved.outline.spans_rows = true;
                let columns = self.body(left, None)?;
                self.body(right, None)?;
                columns
            }
            SetExpr::Values(values) => {
                self.resolved.outline.spans_rows = true;
                self.exprs(values, Aliases::None)?;
                (1..=values.rows.first().map_or(0, |row| row.len()))
                    .map(|at| format!("column{at}"))
                    .collect()
            }
            other => return unsupported("this statement", other),
        };
        self.scopes.push(Scope {
            aliases: columns.clone(),
            is_open: self.catalog.schemas.is_none(),
            ..Scope::default()
        });
        order_by.into_iter().try_for_each(|order_by| self.exprs(order_by, Aliases::First))?;
        self.scopes.pop();
        Ok(columns)
    }

    fn select(
        &mut self,
        select: &mut Select,
        order_by: Option<&mut ast::OrderBy>,
    ) -> Outcome<Vec<String>> {
        if select.into.is_some() || select.top.is_some() || select.prewhere.is_some() {
            return Err(Mistake::at(
                select.select_token.0.span.start,
                "INTO, TOP and PREWHERE are not supported",
            ));
        }
        let is_grouped =
            !matches!(&select.group_by, ast::GroupByExpr::Expressions(keys, _) if keys.is_empty());
        self.resolved.outline.spans_rows |=
            is_grouped || select.distinct.is_some() || select.from.is_empty();
        self.scopes.push(Scope { is_open: self.catalog.schemas.is_none(), ..Scope::default() });
        select.from.iter_mut().try_for_each(|tables| self.tables(tables))?;
        self.exprs(&mut select.selection, Aliases::None)?;
        self.expand_shared(&mut select.projection)?;
        let (columns, aliases) = self.projection(&mut select.projection)?;
        self.scope().aliases = aliases;
        self.exprs(&mut select.group_by, Aliases::Last)?;
        self.exprs(&mut select.having, Aliases::Last)?;
        self.exprs(&mut select.qualify, Aliases::Last)?;
        self.exprs(&mut select.named_window, Aliases::None)?;
        self.exprs(&mut select.distinct, Aliases::First)?;
        order_by.into_iter().try_for_each(|order_by| self.exprs(order_by, Aliases::First))?;
        self.scopes.pop();
        Ok(columns)
    }

    /// Gives each item a name of its own. Returns all the names, and those that are no column's.
    fn projection(&mut self, items: &mut [SelectItem]) -> Outcome<(Vec<String>, Vec<String>)> {
        let mut expansions = Vec::new();
        for item in items.iter_mut() {
            expansions.push(match item {
                SelectItem::Wildcard(options) => self.wildcard(None, options)?,
                SelectItem::QualifiedWildcard(
                    SelectItemQualifiedWildcardKind::ObjectName(table),
                    options,
                ) => self.wildcard(Some(table), options)?,
                _ => Vec::new(),
            });
        }
        let mut taken: HashSet<_> = expansions.iter().flatten().cloned().collect();
        let (mut columns, mut aliases) = (Vec::new(), Vec::new());
        for (item, expansion) in items.iter_mut().zip(expansions) {
            columns.extend(expansion);
            let (expr, name) = match item {
                SelectItem::ExprWithAlias { expr, alias } => (expr, alias.value.clone()),
                SelectItem::UnnamedExpr(expr) => {
                    let stem = if self.catalog.dialect == Dialect::Hive { "_c" } else { "EXPR$" };
                    let name =
                        last_name(expr).unwrap_or_else(|| format!("{stem}{}", columns.len()));
                    (expr, name)
                }
                _ => continue,
            };
            self.exprs(expr, Aliases::None)?;
            let (expr, name) =
                (std::mem::replace(expr, Expr::value(Value::Null)), unused(&name, &mut taken));
            let is_column = matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_));
            *item = if is_column && last_name(&expr).as_ref() == Some(&name) {
                SelectItem::UnnamedExpr(expr)
            } else {
                SelectItem::ExprWithAlias { expr, alias: Ident::with_quote('"', &name) }
            };
            aliases.push(name.clone());
            columns.push(name);
        }
        Ok((columns, aliases))
    }

    fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("every SELECT opens a scope")
    }
}

/// What a column or a field is called in the query.
fn last_name(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Identifier(ident) => Some(ident.value.clone()),
        Expr::CompoundIdentifier(idents) => Some(idents.last()?.value.clone()),
        Expr::CompoundFieldAccess { access_chain, .. } => match access_chain.last()? {
            ast::AccessExpr::Dot(name) => last_name(name),
            ast::AccessExpr::Subscript(_) => None,
        },
        _ => None,
    }
}

/// DataFusion has no `FETCH FIRST`.
fn fetch_as_limit(query: &mut Query) -> Outcome {
    let Some(fetch) = query.fetch.take() else { return Ok(()) };
    let none = LimitClause::LimitOffset { limit: None, offset: None, limit_by: Vec::new() };
    match query.limit_clause.get_or_insert(none) {
        LimitClause::LimitOffset { limit: limit @ None, .. }
            if !fetch.with_ties && !fetch.percent =>
        {
            *limit = fetch.quantity.or(Some(Expr::value(Value::Number("1".to_owned(), false))));
            Ok(())
        }
        _ => unsupported("FETCH with TIES, PERCENT or LIMIT", &fetch),
    }
}
