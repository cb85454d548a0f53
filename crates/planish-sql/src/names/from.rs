//! The tables of a FROM clause, and `*`.

use datafusion::sql::sqlparser::ast::{
    ExcludeSelectItem, Expr, Ident, ObjectName, SelectItem, SetExpr, TableAlias, TableFactor,
    TableWithJoins, WildcardAdditionalOptions,
};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::Parser;
use planish_schema::named;

use super::exprs::field_of;
use super::scope::{Aliases, Relation, choose};
use super::{Outcome, Resolver, exact, only_ident, unsupported};
use crate::functions::{Elements, One};

/// `columns`, under the names that `alias` gives the first of them.
pub(super) fn renamed(mut columns: Vec<String>, alias: Option<&TableAlias>) -> Vec<String> {
    let names = alias.iter().flat_map(|alias| &alias.columns);
    columns.iter_mut().zip(names).for_each(|(column, new)| column.clone_from(&new.name.value));
    columns
}

impl Resolver<'_> {
    pub(super) fn tables(&mut self, tables: &mut TableWithJoins) -> Outcome {
        let first = self.scope().relations.len();
        if !tables.joins.is_empty() {
            self.name_subquery(&mut tables.relation);
        }
        self.table(&mut tables.relation)?;
        for join in &mut tables.joins {
            let left = first..self.scope().relations.len();
            self.name_subquery(&mut join.relation);
            self.table(&mut join.relation)?;
            self.exprs(&mut join.join_operator, Aliases::None)?;
            self.scope().share_keys(&mut join.join_operator, left)?;
        }
        Ok(())
    }

    /// Gives a name to a subquery that has none, by which a join can tell its columns.
    fn name_subquery(&mut self, table: &mut TableFactor) {
        if let TableFactor::Derived { alias: alias @ None, .. } = table {
            let name = Ident::with_quote('"', format!("({})", self.scope().relations.len() + 1));
            *alias = Some(TableAlias { explicit: true, name, columns: Vec::new(), at: None });
        }
    }

    fn table(&mut self, table: &mut TableFactor) -> Outcome {
        if let TableFactor::UNNEST { .. } = table {
            return self.unnest(table);
        }
        self.resolved.outline.spans_rows |= !self.scope().relations.is_empty();
        let (name, columns, alias) = match table {
            TableFactor::Table { name, alias, args: None, sample: None, version: None, .. } => {
                let ident = only_ident(name)?;
                let queries =
                    self.named_queries.iter().rev().map(|query| (query.0.as_str(), query));
                let (own, columns) = match named(&ident.value, queries).first() {
                    Some(&query) => query.clone(),
                    None => self.stored_table(name)?,
                };
                *name = exact(&own, &ident).into();
                (Some(own), columns, alias)
            }
            TableFactor::Derived { lateral, subquery, alias, sample: None } => {
                let beside =
                    if *lateral { Vec::new() } else { std::mem::take(&mut self.scope().relations) };
                let columns = self.query(subquery)?;
                self.scope().relations.extend(beside);
                (None, columns, alias)
            }
            TableFactor::NestedJoin { table_with_joins, alias: None } => {
                return self.tables(table_with_joins);
            }
            other => return unsupported("this kind of table", other),
        };
        let name = alias.as_ref().map(|alias| alias.name.value.clone()).or(name);
        self.scope().has_blank_table |= columns.is_empty();
        self.scope().relations.push(Relation { name, columns: renamed(columns, alias.as_ref()) });
        Ok(())
    }

    fn stored_table(&mut self, name: &ObjectName) -> Outcome<(String, Vec<String>)> {
        let (table, read) = (self.catalog.table(name)?, &mut self.resolved.outline.tables);
        if !read.contains(&table) {
            read.push(table);
        }
        let fields = self.catalog.schemas.iter().flat_map(|schemas| schemas[table].fields());
        Ok((self.catalog.names[table].clone(), fields.map(|field| field.name().clone()).collect()))
    }

    /// `UNNEST(x) AS u(e)` becomes `LATERAL (SELECT one(elements(x)).0 AS e) AS u`, which DataFusion
    /// can type. [`crate::unnest`] makes a plan of that.
    fn unnest(&mut self, table: &mut TableFactor) -> Outcome {
        let TableFactor::UNNEST { alias, array_exprs, with_offset: false, with_ordinality, .. } =
            table
        else {
            return unsupported("WITH OFFSET", table);
        };
        let [array] = &mut array_exprs[..] else {
            return unsupported("UNNEST of several arrays", table);
        };
        self.exprs(array, Aliases::None)?;
        let name = alias.as_ref().map_or(Ident::new("EXPR$0"), |alias| alias.name.clone());
        let mut columns: Vec<_> = alias
            .iter()
            .flat_map(|alias| &alias.columns)
            .map(|column| column.name.value.clone())
            .collect();
        columns.extend(columns.is_empty().then(|| name.value.clone()));
        columns.extend((*with_ordinality && columns.len() == 1).then(|| "ORDINALITY".to_owned()));

        let width = columns.len() - usize::from(*with_ordinality);
        let elements = self.call(Elements::new(width, *with_ordinality), vec![array.clone()]);
        let element = self.call(One, vec![elements]);
        let item = |(index, column): (usize, &String)| SelectItem::ExprWithAlias {
            expr: field_of(Expr::clone(&element), [Ident::new(index.to_string())]),
            alias: exact(column, &name),
        };
        let parsed = Parser::new(&GenericDialect)
            .try_with_sql("SELECT 0")
            .and_then(|mut parser| parser.parse_query());
        let mut subquery = parsed.expect("the query is valid");
        if let SetExpr::Select(select) = &mut *subquery.body {
            select.projection = columns.iter().enumerate().map(item).collect();
        }
        self.scope().relations.push(Relation { name: Some(name.value.clone()), columns });
        let alias = Some(TableAlias { explicit: true, name, columns: Vec::new(), at: None });
        *table = TableFactor::Derived { lateral: true, subquery, alias, sample: None };
        Ok(())
    }

    /// The columns that `*` or `table.*` stands for.
    pub(super) fn wildcard(
        &mut self,
        table: Option<&mut ObjectName>,
        options: &mut WildcardAdditionalOptions,
    ) -> Outcome<Vec<String>> {
        let mut columns: Vec<String> = match table {
            None => self.scope().columns().map(|(_, column)| column.clone()).collect(),
            Some(name) => {
                let ident = only_ident(name)?;
                let relation = choose("table", &ident, self.scope().tables())?;
                *name = exact(relation.name.as_deref().unwrap_or_default(), &ident).into();
                relation.columns.clone()
            }
        };
        let mut left_out = Vec::new();
        for name in options.opt_exclude.iter_mut().flat_map(|exclude| match exclude {
            ExcludeSelectItem::Single(name) => std::slice::from_mut(name),
            ExcludeSelectItem::Multiple(names) => names,
        }) {
            left_out.push(self.column_name(name)?);
        }
        if let Some(except) = &mut options.opt_except {
            for ident in
                std::iter::once(&mut except.first_element).chain(&mut except.additional_elements)
            {
                left_out.push(self.column_ident(ident)?);
            }
        }
        for replaced in options.opt_replace.iter_mut().flat_map(|replace| &mut replace.items) {
            self.exprs(&mut replaced.expr, Aliases::None)?;
            self.column_ident(&mut replaced.column_name)?;
        }
        columns.retain(|column| !left_out.contains(column));
        Ok(columns)
    }

    fn column_name(&mut self, name: &mut ObjectName) -> Outcome<String> {
        let mut ident = only_ident(name)?;
        let column = self.column_ident(&mut ident)?;
        *name = ident.into();
        Ok(column)
    }

    fn column_ident(&mut self, ident: &mut Ident) -> Outcome<String> {
        if !self.scope().is_open {
            *ident = exact(choose("column", ident, self.scope().columns())?, ident);
        }
        Ok(ident.value.clone())
    }
}
