//! From text to statements, each checked as far as it can be before any data is read.

mod limits;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::sql::sqlparser::ast;
use datafusion::sql::sqlparser::dialect::{self, GenericDialect};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer};
use planish_engine::{Compiled, Query};
use planish_io::Error;

use crate::error::{Mistake, Place, offset};
use crate::mend::distinct_from;
use crate::names::{self, Catalog, Outline, Resolved};
use crate::{session, stages};

/// A language of queries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// Standard SQL, as NiFi has it.
    #[default]
    Standard,
    /// HiveQL, with the statements of its scripts.
    Hive,
}

impl FromStr for Dialect {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match &*name.to_ascii_lowercase() {
            "standard" => Ok(Self::Standard),
            "hive" => Ok(Self::Hive),
            _ => Err(format!("no dialect is called `{name}`")),
        }
    }
}

/// One statement of a script.
#[derive(Clone, Debug)]
pub enum Statement {
    /// A query.
    Query(Sql),
    /// `EXPLAIN`: how a query would be run.
    Explain(Sql),
    /// `DESCRIBE`: the type of the table with this number.
    Describe(usize),
    /// `SHOW TABLES`.
    ShowTables,
}

/// A query whose syntax, tables, functions and paths are known to be good.
#[derive(Clone, Debug)]
pub struct Sql {
    /// The whole script, and the bytes of it that are this query.
    script: Arc<str>,
    range: std::ops::Range<usize>,
    tokens: Arc<[TokenWithSpan]>,
    query: Arc<ast::Query>,
    /// The names of the tables that it reads.
    names: Vec<String>,
    outline: Outline,
    dialect: Dialect,
}

/// Parses the statements of `text`, which may read the tables called `tables`.
pub fn parse(text: &str, tables: &[String]) -> Result<Vec<Statement>, Error> {
    // The tokenizer ends a comment only at a line feed.
    let text = &if text.contains('\n') { text.to_owned() } else { text.replace('\r', "\n") };
    let mark = |mistake: Mistake| mistake.marked(text, |_| None);
    let tokens = tokenize(text).map_err(mark)?;
    let script = Arc::from(text.as_str());
    let statements =
        tokens.split(|token| token.token == Token::SemiColon).filter(|tokens| !tokens.is_empty());
    statements.map(|tokens| statement(&script, tokens, tables).map_err(mark)).collect()
}

/// Whether `text` is a whole number of statements, each ended by a semicolon.
pub fn is_complete(text: &str) -> bool {
    match tokenize(text) {
        Ok(tokens) => tokens.last().is_none_or(|last| last.token == Token::SemiColon),
        Err(Mistake { cause, .. }) => !cause.contains("EOF") && !cause.starts_with("Unterminated"),
    }
}

/// The tokens, without space. JSON's keys are often keywords, so a word is a name wherever it can
/// be nothing else.
fn tokenize(text: &str) -> Result<Vec<TokenWithSpan>, Mistake> {
    let tokens = Tokenizer::new(&GenericDialect, text).tokenize_with_location();
    let mut tokens = tokens.map_err(|error| Mistake::at(error.location, error.message))?;
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    for index in 0..tokens.len() {
        let is_period =
            |at: usize| tokens.get(at).is_some_and(|token| token.token == Token::Period);
        let is_dotted = is_period(index + 1) || is_period(index.wrapping_sub(1));
        if let Token::Word(word) = &mut tokens[index].token
            && (is_dotted || word.keyword == Keyword::USER)
        {
            word.keyword = Keyword::NoKeyword;
        }
    }
    Ok(tokens)
}

fn statement(
    script: &Arc<str>,
    tokens: &[TokenWithSpan],
    tables: &[String],
) -> Result<Statement, Mistake> {
    let (start, dialect) = (tokens[0].span.start, Dialect::Standard);
    let sql = |query: Box<ast::Query>| Sql::new(script, tokens, *query, tables, dialect);
    match parse_tokens(&GenericDialect, tokens, |parser| parser.parse_statement())? {
        ast::Statement::Query(query) => sql(query).map(Statement::Query),
        ast::Statement::Explain { statement, analyze: false, .. }
            if let ast::Statement::Query(query) = *statement.clone() =>
        {
            sql(query).map(Statement::Explain)
        }
        ast::Statement::ExplainTable { table_name, .. } => {
            Catalog { names: tables, schemas: None, dialect }
                .table(&table_name)
                .map(Statement::Describe)
        }
        ast::Statement::ShowTables { .. } => Ok(Statement::ShowTables),
        _ => {
            Err(Mistake::at(start, "only queries, EXPLAIN, DESCRIBE and SHOW TABLES are supported"))
        }
    }
}

/// What `read` makes of `tokens`, all of which it must take.
pub(crate) fn parse_tokens<T: ast::VisitMut>(
    grammar: &dyn dialect::Dialect,
    tokens: &[TokenWithSpan],
    read: impl FnOnce(&mut Parser) -> Result<T, ParserError>,
) -> Result<T, Mistake> {
    limits::check_tokens(tokens)?;
    let mut parser =
        Parser::new(grammar).with_tokens_with_locations(distinct_from::as_operators(tokens));
    let parsed = read(&mut parser).and_then(|parsed| match parser.peek_token() {
        next if next.token == Token::EOF => Ok(parsed),
        next => parser.expected("the end of the statement", next),
    });
    let mut parsed =
        parsed.map_err(|error| syntax_mistake(error, tokens[tokens.len() - 1].span.end))?;
    distinct_from::as_phrases(&mut parsed);
    Ok(parsed)
}

/// The parser gives the place only as part of its message.
fn syntax_mistake(error: ParserError, end: Location) -> Mistake {
    let message = match error {
        ParserError::TokenizerError(message) | ParserError::ParserError(message) => message,
        ParserError::RecursionLimitExceeded => {
            return Mistake { cause: "it is nested too deep".to_owned(), place: Place::Unknown };
        }
    };
    let (cause, place) = message.rsplit_once(" at Line: ").unwrap_or((&message, ""));
    let place = place.split_once(", Column: ");
    let location = place
        .and_then(|(line, column)| Some(Location::new(line.parse().ok()?, column.parse().ok()?)));
    let cause =
        cause.replacen("Expected: ", "expected ", 1).replacen("found: EOF", "found the end", 1);
    Mistake::at(location.unwrap_or(end), cause.replacen("found: ", "found ", 1))
}

impl Sql {
    /// Checks `query`, which `tokens` of `script` spell and which may read `tables`.
    pub(crate) fn new(
        script: &Arc<str>,
        tokens: &[TokenWithSpan],
        query: ast::Query,
        tables: &[String],
        dialect: Dialect,
    ) -> Result<Self, Mistake> {
        limits::check_growth(&query)?;
        let outline =
            names::resolve(&mut query.clone(), Catalog { names: tables, schemas: None, dialect })?
                .outline;
        let names = outline.tables.iter().map(|&table| tables[table].clone()).collect();
        let range =
            offset(script, tokens[0].span.start)..offset(script, tokens[tokens.len() - 1].span.end);
        Ok(Self {
            script: script.clone(),
            range,
            tokens: tokens.into(),
            query: query.into(),
            names,
            outline,
            dialect,
        })
    }

    /// The tables that it reads, by their numbers among those that it was parsed for. Its step must
    /// have them for inputs, in this order.
    pub fn tables(&self) -> &[usize] {
        &self.outline.tables
    }

    /// Whether each row of the result comes of one row of one table, whatever the others hold.
    pub fn is_row_wise(&self) -> bool {
        !self.outline.spans_rows
    }

    fn find(&self, name: &str) -> Option<Location> {
        let spells = |token: &&TokenWithSpan| match &token.token {
            Token::Word(word) if self.dialect == Dialect::Hive => {
                word.value.eq_ignore_ascii_case(name)
            }
            Token::Word(word) => word.value == name,
            Token::SingleQuotedString(text) => text == name,
            mark => mark.to_string() == name,
        };
        self.tokens.iter().find(spells).map(|token| token.span.start)
    }
}

impl Query for Sql {
    fn is_row_wise(&self) -> bool {
        Sql::is_row_wise(self)
    }

    fn compile(&self, schemas: &[SchemaRef], sizes: &[u64]) -> Result<Compiled, Error> {
        let compile = || {
            let (mut query, catalog) = (
                (*self.query).clone(),
                Catalog { names: &self.names, schemas: Some(schemas), dialect: self.dialect },
            );
            let Resolved { functions, awaited, .. } = names::resolve(&mut query, catalog)?;
            let compiled = stages::compile(session::plan(query, catalog, &functions)?, sizes)?;
            let notice = |name| format!("no record has had `{name}` yet, so it is null");
            Ok(Compiled { notices: awaited.iter().map(notice).collect(), ..compiled })
        };
        compile().map_err(|mistake: Mistake| mistake.marked(&self.script, |name| self.find(name)))
    }
}

impl fmt::Display for Sql {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.script[self.range.clone()].lines().try_for_each(|line| writeln!(f, "{}", line.trim()))
    }
}
