//! `CREATE TABLE`, as plain data.

use super::script::Variables;
use super::tokens::{Cursor, Fault, Kind, tokens};
use super::types::{Column, Types};
use crate::{Record, RecordId, Schema, SchemaError, did_you_mean};

/// What a `CREATE TABLE` says, up to any `AS`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    /// In lower case, with its database if the statement names one.
    pub name: String,
    /// Whether it may exist already.
    pub if_not_exists: bool,
    /// The table that it is `LIKE`.
    pub like: Option<String>,
    /// The columns that its files hold.
    pub columns: Vec<Column>,
    /// Those that the names of its folders hold.
    pub partitions: Vec<Column>,
    /// The structs within the columns' types.
    pub records: Vec<Record>,
    /// How its files are spelt.
    pub format: Format,
    /// Its folder.
    pub location: Option<String>,
}

/// The clauses on a table's files.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Format {
    /// The class of `ROW FORMAT SERDE`.
    pub serde: Option<String>,
    /// The word of `STORED AS`, or the class of its `INPUTFORMAT`.
    pub stored_as: Option<String>,
    /// Its properties and its SerDe's. The clauses of `ROW FORMAT DELIMITED` are among them, under
    /// the names that Hive gives them.
    pub properties: Vec<(String, String)>,
}

/// The clauses of `ROW FORMAT DELIMITED`, and the properties that they set.
const DELIMITERS: [(&str, &str); 6] = [
    ("FIELDS TERMINATED BY", "field.delim"),
    ("ESCAPED BY", "escape.delim"),
    ("COLLECTION ITEMS TERMINATED BY", "collection.delim"),
    ("MAP KEYS TERMINATED BY", "mapkey.delim"),
    ("LINES TERMINATED BY", "line.delim"),
    ("NULL DEFINED AS", "serialization.null.format"),
];

impl Format {
    /// The last value that `name` is given.
    pub fn property(&self, name: &str) -> Option<&str> {
        self.properties.iter().rfind(|pair| pair.0.eq_ignore_ascii_case(name)).map(|pair| &*pair.1)
    }

    /// Reads the clauses that come next, if any.
    pub fn read(&mut self, cursor: &mut Cursor) -> Result<(), Fault> {
        loop {
            if cursor.take("ROW FORMAT SERDE") {
                self.serde = Some(cursor.text()?.trim().to_owned());
            } else if cursor.take("ROW FORMAT DELIMITED") {
                self.serde = Some("LazySimpleSerDe".to_owned());
                while let Some((_, name)) = DELIMITERS.iter().find(|pair| cursor.take(pair.0)) {
                    self.properties.push(((*name).to_owned(), cursor.text()?.to_owned()));
                }
            } else if cursor.take("WITH SERDEPROPERTIES") || cursor.take("TBLPROPERTIES") {
                self.properties.extend(cursor.properties()?);
            } else if cursor.take("STORED AS INPUTFORMAT") {
                self.stored_as = Some(cursor.text()?.trim().to_owned());
                cursor.text_after("OUTPUTFORMAT")?;
            } else if cursor.take("STORED AS") {
                self.stored_as = Some(cursor.next("a file format", &[Kind::Word])?.to_uppercase());
            } else if cursor.sees("STORED BY") {
                return cursor.refuse("STORED BY is not supported");
            } else {
                return Ok(());
            }
        }
    }
}

impl Table {
    /// Reads a `CREATE TABLE` up to its `AS` or its end, if the statement is one.
    pub fn read(cursor: &mut Cursor) -> Result<Option<Self>, Fault> {
        let mut ahead = cursor.clone();
        let is_create = ahead.take("CREATE");
        while ["TEMPORARY", "EXTERNAL", "TRANSACTIONAL", "MANAGED"]
            .iter()
            .any(|word| ahead.take(word))
        {}
        if !is_create || !ahead.take("TABLE") {
            return Ok(None);
        }
        *cursor = ahead;
        let (mut table, mut types) = (Self::default(), Types::default());
        table.if_not_exists = cursor.take("IF NOT EXISTS");
        table.name = cursor.table_name()?;
        let mut columns = |cursor: &mut Cursor| {
            let columns = types.columns(cursor, 1)?;
            cursor.expect(")").map(|()| columns)
        };
        if cursor.take("LIKE") {
            table.like = Some(cursor.table_name()?);
        } else if cursor.take("(") {
            table.columns = columns(cursor)?;
        }
        loop {
            table.format.read(cursor)?;
            if cursor.take("PARTITIONED BY (") {
                table.partitions = columns(cursor)?;
                let is_taken = |own: &&Column| {
                    table.columns.iter().any(|other| other.field.name == own.field.name)
                };
                if let Some(own) = table.partitions.iter().find(is_taken) {
                    return cursor
                        .refuse(format!("`{}` is both a column and a partition", own.field.name));
                }
            } else if cursor.take("CLUSTERED BY") {
                // Buckets only say which file a row is in.
                cursor.until(|cursor| cursor.sees("BUCKETS"));
                cursor.expect("BUCKETS")?;
            } else if cursor.sees("SKEWED BY") {
                return cursor.refuse("SKEWED BY is not supported");
            } else if let Some(location) = cursor.text_after("LOCATION")? {
                table.location = Some(location);
            } else if cursor.text_after("COMMENT")?.is_none() {
                return Ok(Some(Self { records: types.records, ..table }));
            }
        }
    }

    /// The table called `name` of those that `script` declares, or else its only one.
    pub fn find(script: &str, name: Option<&str>) -> Result<Self, SchemaError> {
        let script = Variables::lenient().expand(script)?;
        let mut tables = Vec::<Self>::new();
        for statement in script.statements {
            let read = tokens(&script.text, statement).and_then(|tokens| {
                let mut cursor = Cursor::new(&tokens);
                let table = Self::read(&mut cursor)?.filter(|table| !table.columns.is_empty());
                table.map(|table| cursor.end().map(|()| table)).transpose()
            });
            if let Some(table) = read.map_err(|fault| fault.in_text(&script.text))? {
                let earlier = tables.iter().position(|own| own.name == table.name);
                tables.retain(|own| own.name != table.name || table.if_not_exists);
                tables.extend((earlier.is_none() || !table.if_not_exists).then_some(table));
            }
        }
        let wanted = name.map(str::to_lowercase);
        let is_wanted = |table: &&Self| {
            wanted
                .as_ref()
                .is_none_or(|name| table.name == *name || table.name.ends_with(&format!(".{name}")))
        };
        let found: Vec<_> = tables.iter().filter(is_wanted).collect();
        let cause = match (&found[..], name) {
            ([only], _) => return Ok((*only).clone()),
            ([], None) => "none is declared with its columns".to_owned(),
            ([], Some(name)) => {
                format!(
                    "none is called `{name}`{}",
                    did_you_mean(name, tables.iter().map(|own| &*own.name))
                )
            }
            _ => {
                let names: Vec<_> = found.iter().map(|table| format!("`{}`", table.name)).collect();
                format!("there are {}; name one with --type", names.join(", "))
            }
        };
        Err(SchemaError::Invalid { place: "tables".to_owned(), cause })
    }

    /// The type of rows that have these of its columns. Keys fill them in any case.
    pub fn schema<'a>(&self, columns: impl IntoIterator<Item = &'a Column>) -> Schema {
        let fields = columns.into_iter().map(|column| column.field.clone()).collect();
        let mut records = self.records.clone();
        records.push(Record { name: Some(self.name.clone()), fields });
        Schema { ignores_case: true, ..Schema::new(records, RecordId(self.records.len())) }
    }
}
