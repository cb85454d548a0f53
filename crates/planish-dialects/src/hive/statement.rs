//! A script's statements as plain data. Their queries stay tokens, since what those name depends on
//! the statements before.

use planish_schema::hive::{Cursor, Fault, Format, Kind, Table, Token};

pub(super) enum Statement {
    Query(Vec<Token>),
    Explain(Box<Self>),
    /// With the query after its `AS`, if it has one.
    CreateTable(Table, Vec<Token>),
    CreateView {
        name: String,
        if_exists: IfExists,
        columns: Vec<String>,
        query: Vec<Token>,
    },
    CreateFunction {
        name: String,
        class: String,
    },
    Drop(String),
    DropDatabase(String),
    DropFunction(String),
    Alter(String, Change),
    Use(String),
    Describe(String),
    ShowTables,
    Load {
        path: String,
        table: String,
        partition: Partition,
        overwrites: bool,
    },
    Truncate(String, Partition),
    /// Several, if they share a `FROM`.
    Insert(Vec<Insert>),
    /// One for the metastore alone.
    Nothing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum IfExists {
    Fail,
    Keep,
    Replace,
}

pub(super) enum Change {
    Rename(String),
    Location(String),
    Properties(Vec<(String, String)>),
    /// Each with its folder, if that is not the usual one.
    AddPartitions(Vec<(Partition, Option<String>)>),
}

/// Partition columns, each with its value unless the rows give that.
pub(super) type Partition = Vec<(String, Option<String>)>;

pub(super) struct Insert {
    pub destination: Destination,
    pub overwrites: bool,
    pub query: Vec<Token>,
}

pub(super) enum Destination {
    Table { name: String, partition: Partition, columns: Option<Vec<String>> },
    Directory(String, Format),
}

type Outcome<T> = Result<T, Fault>;

/// The statements that change nothing where there is no metastore.
const FOR_METASTORE: [&str; 6] =
    ["CREATE DATABASE", "CREATE SCHEMA", "MSCK", "ANALYZE TABLE", "DELETE JAR", "DELETE FILE"];

impl Statement {
    pub fn parse(tokens: &[Token]) -> Outcome<Self> {
        let mut cursor = Cursor::new(tokens);
        let statement = Self::read(&mut cursor)?;
        cursor.end().map(|()| statement)
    }

    fn read(cursor: &mut Cursor) -> Outcome<Self> {
        Ok(if let Some(table) = Table::read(cursor)? {
            Self::CreateTable(table, if cursor.take("AS") { query(cursor)? } else { Vec::new() })
        } else if ["SELECT", "WITH", "FROM", "INSERT", "("].iter().any(|word| cursor.sees(word)) {
            query_or_inserts(cursor)?
        } else if !cursor.sees("EXPLAIN EXPLAIN") && cursor.take("EXPLAIN") {
            Self::Explain(Self::read(cursor)?.into())
        } else if cursor.take("CREATE VIEW") {
            let if_exists =
                if cursor.take("IF NOT EXISTS") { IfExists::Keep } else { IfExists::Fail };
            view(cursor, if_exists)?
        } else if cursor.take("CREATE OR REPLACE VIEW") {
            view(cursor, IfExists::Replace)?
        } else if cursor.take("CREATE TEMPORARY FUNCTION") || cursor.take("CREATE FUNCTION") {
            let name = cursor.table_name()?;
            cursor.expect("AS")?;
            let class = cursor.text()?.to_owned();
            if cursor.take("USING") {
                cursor.until(|_| false);
            }
            Self::CreateFunction { name, class }
        } else if cursor.take("DROP TABLE") || cursor.take("DROP VIEW") {
            cursor.take("IF EXISTS");
            let name = cursor.table_name()?;
            cursor.take("PURGE");
            Self::Drop(name)
        } else if cursor.take("DROP DATABASE") || cursor.take("DROP SCHEMA") {
            cursor.take("IF EXISTS");
            let name = cursor.name()?;
            _ = cursor.take("CASCADE") || cursor.take("RESTRICT");
            Self::DropDatabase(name)
        } else if cursor.take("DROP TEMPORARY FUNCTION") || cursor.take("DROP FUNCTION") {
            cursor.take("IF EXISTS");
            Self::DropFunction(cursor.table_name()?)
        } else if cursor.take("ALTER TABLE") {
            Self::Alter(cursor.table_name()?, change(cursor)?)
        } else if cursor.take("USE") {
            Self::Use(cursor.name()?)
        } else if cursor.take("DESCRIBE") || cursor.take("DESC") {
            if cursor.rest.len() > 1 && cursor.rest[1].kind != Kind::Mark {
                return unsupported(cursor, "DESCRIBE ");
            }
            Self::Describe(cursor.table_name()?)
        } else if cursor.take("SHOW TABLES") {
            Self::ShowTables
        } else if cursor.take("LOAD DATA") {
            cursor.take("LOCAL");
            cursor.expect("INPATH")?;
            let (path, overwrites) = (cursor.text()?.to_owned(), cursor.take("OVERWRITE"));
            cursor.expect("INTO TABLE")?;
            Self::Load {
                path,
                table: cursor.table_name()?,
                partition: partition(cursor)?,
                overwrites,
            }
        } else if cursor.take("TRUNCATE TABLE") {
            Self::Truncate(cursor.table_name()?, partition(cursor)?)
        } else if FOR_METASTORE.iter().any(|words| cursor.sees(words)) {
            cursor.until(|_| false);
            Self::Nothing
        } else {
            return unsupported(cursor, "");
        })
    }

    /// Whether it prints rows.
    pub fn gives_rows(&self) -> bool {
        matches!(self, Self::Query(_) | Self::Explain(_) | Self::Describe(_) | Self::ShowTables)
    }

    /// The tokens of its queries.
    pub fn queries(&self) -> Vec<&Token> {
        match self {
            Self::Query(query) | Self::CreateTable(_, query) | Self::CreateView { query, .. } => {
                query.iter().collect()
            }
            Self::Explain(statement) => statement.queries(),
            Self::Insert(inserts) => inserts.iter().flat_map(|insert| &insert.query).collect(),
            _ => Vec::new(),
        }
    }
}

/// Refuses by name what the next words start, after the words `before`.
fn unsupported<T>(cursor: &Cursor, before: &str) -> Outcome<T> {
    let has_second =
        ["CREATE", "DROP", "ALTER", "SHOW", "ADD", "SET"].iter().any(|word| cursor.sees(word));
    let words = cursor
        .rest
        .iter()
        .take(1 + usize::from(has_second))
        .take_while(|token| token.kind != Kind::Text);
    let words: Vec<_> = words.map(|token| token.text.to_uppercase()).collect();
    if words.is_empty() {
        return cursor.expected("a statement");
    }
    cursor.refuse(format!("`{before}{}` is not supported", words.join(" ")))
}

fn query(cursor: &mut Cursor) -> Outcome<Vec<Token>> {
    if cursor.rest.is_empty() || cursor.sees("INSERT") {
        return cursor.expected("a query");
    }
    Ok(cursor.until(|cursor| cursor.sees("INSERT")).to_vec())
}

fn view(cursor: &mut Cursor, if_exists: IfExists) -> Outcome<Statement> {
    let name = cursor.table_name()?;
    let column = |cursor: &mut Cursor| {
        cursor.name().and_then(|name| cursor.text_after("COMMENT").map(|_| name))
    };
    let columns = if cursor.sees("(") { cursor.enclosed(column)? } else { Vec::new() };
    cursor.text_after("COMMENT")?;
    Format::default().read(cursor)?;
    cursor.expect("AS")?;
    Ok(Statement::CreateView { name, if_exists, columns, query: query(cursor)? })
}

fn change(cursor: &mut Cursor) -> Outcome<Change> {
    if cursor.take("RENAME TO") {
        return cursor.table_name().map(Change::Rename);
    }
    if let Some(location) = cursor.text_after("SET LOCATION")? {
        return Ok(Change::Location(location));
    }
    if cursor.take("SET TBLPROPERTIES") || cursor.take("SET SERDEPROPERTIES") {
        return cursor.properties().map(Change::Properties);
    }
    let adds =
        cursor.take("ADD IF NOT EXISTS") || (cursor.sees("ADD PARTITION") && cursor.take("ADD"));
    if !adds {
        return unsupported(cursor, "ALTER TABLE ... ");
    }
    let mut partitions = Vec::new();
    while cursor.sees("PARTITION") {
        partitions.push((partition(cursor)?, cursor.text_after("LOCATION")?));
    }
    Ok(Change::AddPartitions(partitions))
}

fn partition(cursor: &mut Cursor) -> Outcome<Partition> {
    let value = |cursor: &mut Cursor| {
        cursor.take("DATE");
        let sign = if cursor.take("-") { "-" } else { "" };
        let is_truth = cursor.sees("TRUE") || cursor.sees("FALSE");
        let kinds = if is_truth { &[Kind::Word][..] } else { &[Kind::Text, Kind::Number] };
        Ok(format!("{sign}{}", cursor.next("a string or a number", kinds)?))
    };
    let column = |cursor: &mut Cursor| {
        Ok((cursor.name()?, cursor.take("=").then(|| value(cursor)).transpose()?))
    };
    if cursor.take("PARTITION") { cursor.enclosed(column) } else { Ok(Vec::new()) }
}

/// A `WITH` or a `FROM` before an `INSERT` is part of its query.
fn query_or_inserts(cursor: &mut Cursor) -> Outcome<Statement> {
    let (shared, mut inserts) = (cursor.until(|cursor| cursor.sees("INSERT")), Vec::new());
    while cursor.take("INSERT") {
        let overwrites = cursor.take("OVERWRITE");
        let destination =
            if overwrites && (cursor.take("LOCAL DIRECTORY") || cursor.take("DIRECTORY")) {
                let (path, mut format) = (cursor.text()?.to_owned(), Format::default());
                format.read(cursor)?;
                Destination::Directory(path, format)
            } else {
                cursor.expect(if overwrites { "TABLE" } else { "INTO" })?;
                cursor.take("TABLE");
                let (name, partition) = (cursor.table_name()?, partition(cursor)?);
                if cursor.sees("IF NOT EXISTS") {
                    return cursor.refuse("IF NOT EXISTS in an INSERT is not supported");
                }
                let is_query =
                    ["( SELECT", "( WITH", "( FROM", "( ("].iter().any(|words| cursor.sees(words));
                let columns = (cursor.sees("(") && !is_query)
                    .then(|| cursor.enclosed(Cursor::name))
                    .transpose()?;
                Destination::Table { name, partition, columns }
            };
        inserts.push(Insert { destination, overwrites, query: [shared, &query(cursor)?].concat() });
    }
    Ok(if inserts.is_empty() {
        Statement::Query(shared.to_vec())
    } else {
        Statement::Insert(inserts)
    })
}
