//! HiveQL's queries.
//!
//! A query is parsed ([`syntax`]) and translated to the standard dialect ([`clauses`], [`exprs`]),
//! with a call in place of each operator and function. What such a call does depends on the types of
//! its arguments, so it only stands in until the query is planned, and is then expanded ([`call`],
//! [`functions`]). From there on it is a query like any other. The rules are those of Hive 2.3.

mod assignment;
mod call;
mod clauses;
mod convert;
mod decimal;
mod exprs;
mod functions;
mod rows;
mod syntax;

use std::sync::Arc;

use datafusion::sql::sqlparser::ast;
use planish_io::Error;
use planish_schema::hive::Token;

pub use assignment::{Assignment, Origin};
pub(crate) use call::{expand, stand_in};

use crate::error::Mistake;
use crate::statement::{Dialect, parse_tokens};
use crate::{Sql, session};

/// What a script has declared so far.
pub trait Catalog {
    /// What `name`, which is in lower case and may have a database, stands for; or why nothing.
    fn relation(&self, name: &str) -> Result<Relation<'_>, String>;

    /// The function that `name`, in lower case, has been made another name for.
    fn function(&self, name: &str) -> Option<&str>;
}

/// What a query can read.
pub enum Relation<'a> {
    /// The table with this full name.
    Table(String),
    /// A view.
    View(&'a Query),
}

/// A query, with the views that it reads written out.
#[derive(Clone, Debug)]
pub struct Query {
    /// The step that runs it.
    pub sql: Sql,
    /// The full names of the tables that the step must have for inputs.
    pub tables: Vec<String>,
    /// Names for its first columns, if it is a view that has some.
    pub columns: Vec<String>,
    body: Arc<ast::Query>,
    extent: clauses::Extent,
}

impl Query {
    /// Parses `tokens`, which are of `script`.
    pub fn parse(
        script: &Arc<str>,
        tokens: &[Token],
        catalog: &dyn Catalog,
    ) -> Result<Self, Error> {
        let parse = || {
            let spelt = syntax::tokens(script, tokens)?;
            let mut body = parse_tokens(&syntax::HiveQl, &spelt, |parser| parser.parse_query())?;
            let (names, extent) = clauses::translate(&mut body, catalog, tokens.len())?;
            let sql = Sql::new(script, &spelt, (*body).clone(), &names, Dialect::Hive)?;
            let tables = sql.tables().iter().map(|&table| names[table].clone()).collect();
            Ok(Self { sql, tables, columns: Vec::new(), body: body.into(), extent })
        };
        parse().map_err(|mistake: Mistake| mistake.marked(script, |_| None))
    }
}

/// The function that a Java class of Esri's stands for.
pub fn function_of_class(class: &str) -> Option<String> {
    let name = class.trim().rsplit('.').next()?.to_lowercase();
    (name.starts_with("st_") && session::kind_of(&name).is_some()).then_some(name)
}
