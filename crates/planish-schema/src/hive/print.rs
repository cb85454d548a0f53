//! From a schema to Hive's types, and to the statement that registers its Parquet files.

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef};

use super::types::PLAIN;
use crate::distinct::{Distinct, identifier};
use crate::{
    Column, ColumnKind, Layout, Members, Scalar, Schema, SchemaError, Selection, Type, Unit,
};

/// The statement that registers some Parquet files.
#[derive(Clone, Debug)]
pub struct Ddl {
    /// The statement.
    pub text: String,
    /// What keeps some versions of Hive from reading the files.
    pub notices: Vec<String>,
}

/// Writes the `CREATE EXTERNAL TABLE` for the Parquet files that hold rows of `schema`, and lie
/// in a level of folders for each of `partitions`.
///
/// Hive finds a file's columns by name, in any case. Where it cannot have some name, such as the
/// dotted path of a flattened column, the table is told to find them by position.
pub fn to_ddl(
    schema: Arc<Schema>,
    name: &str,
    location: Option<&str>,
    partitions: &[&str],
) -> Result<Ddl, SchemaError> {
    let (layout, mut printer) = (Layout::new(schema, &Selection::All)?, Printer::default());
    if layout.root.columns.is_empty() {
        let cause = "Hive needs at least one column".to_owned();
        return Err(SchemaError::Invalid { place: name.to_owned(), cause });
    }
    let columns = printer.members(&layout.root, |name, ty, column| {
        let own = Some(column.field.name()).filter(|own| own.to_lowercase() != name);
        let notes: Vec<_> =
            own.map(|own| format!("the file's {own}")).into_iter().chain(meaning(column)).collect();
        let comment = if notes.is_empty() {
            String::new()
        } else {
            format!(" COMMENT {}", string(&notes.join(", ")))
        };
        format!("  `{name}` {ty}{comment}")
    });
    let name = identifier(name).trim_start_matches('_').to_lowercase();
    let name = if name.is_empty() { "records" } else { &name };
    let mut ddl = format!("CREATE EXTERNAL TABLE `{name}` (\n{}\n)", columns.join(",\n"));
    let partitions: Vec<_> = partitions
        .iter()
        .map(|own| format!("`{}` string", own.to_lowercase().replace('`', "``")))
        .collect();
    ddl.extend(
        (!partitions.is_empty()).then(|| format!("\nPARTITIONED BY ({})", partitions.join(", "))),
    );
    ddl += "\nSTORED AS PARQUET";
    ddl.extend(location.map(|location| format!("\nLOCATION {}", string(location))));
    ddl.extend(
        printer.has_renamed.then_some("\nTBLPROPERTIES ('parquet.column.index.access'='true')"),
    );
    ddl.extend((!partitions.is_empty()).then(|| format!(";\nMSCK REPAIR TABLE `{name}`")));
    Ok(Ddl { text: ddl + ";\n", notices: printer.notices() })
}

/// An Arrow type, as `DESCRIBE` spells it.
pub fn type_name(ty: &DataType) -> String {
    let name = |field: &FieldRef| type_name(field.data_type());
    match ty {
        DataType::Null => "void".to_owned(),
        DataType::List(element) => format!("array<{}>", name(element)),
        DataType::Map(entry, _) if let DataType::Struct(pair) = entry.data_type() => {
            format!("map<string,{}>", name(&pair[1]))
        }
        DataType::Struct(fields) => {
            let fields: Vec<_> =
                fields.iter().map(|field| format!("{}:{}", field.name(), name(field))).collect();
            format!("struct<{}>", fields.join(","))
        }
        other => {
            let schema = Schema::from_arrow(&vec![Field::new("", other.clone(), true)].into());
            match &schema[schema.root].fields[0].slot.ty {
                Type::Scalar(scalar) => scalar_name(scalar),
                _ => "string".to_owned(),
            }
        }
    }
}

/// What Hive sees of a type that it lacks.
fn meaning(column: &Column) -> Option<String> {
    match &column.kind {
        ColumnKind::Scalar(Scalar::Time(unit)) => Some(format!("{unit} from midnight")),
        ColumnKind::Scalar(Scalar::Geometry(_)) => Some("for ST_GeomFromWKB".to_owned()),
        _ => None,
    }
}

/// `text` as a literal. Hive's shell ends a statement at a bare `;`, and replaces `${...}`.
fn string(text: &str) -> String {
    let spell = |c: char| match c {
        '\'' | '\\' => format!("\\{c}"),
        ';' | '$' | ..' ' | '\x7f' => format!("\\{:03o}", u32::from(c)),
        _ => crate::printable(&c.to_string()).into_owned(),
    };
    format!("'{}'", text.chars().map(spell).collect::<String>())
}

#[derive(Default)]
struct Printer {
    has_renamed: bool,
    /// The first name that Hive's reader cannot parse, and the first column in a newer encoding.
    unreadable: Option<String>,
    too_new: Option<String>,
}

impl Printer {
    fn notices(self) -> Vec<String> {
        let unreadable = self.unreadable.map(|name| {
            format!("Hive's Parquet reader fails on a space or any of ,;=(){{}} in a name, as in `{name}`; rename it with --field or SQL")
        });
        let too_new = self.too_new.map(|name| {
            format!("`{name}` needs Hive 4: Hive 2 reads no timestamp or decimal that Parquet stores as an integer; cast it to a string for that")
        });
        unreadable.into_iter().chain(too_new).collect()
    }

    /// What `spell` makes of each column, given its name and type in Hive.
    fn members(
        &mut self,
        members: &Members,
        spell: impl Fn(&str, &str, &Column) -> String,
    ) -> Vec<String> {
        let mut names = Distinct::default();
        let member = |(_, column): &(usize, Column)| {
            let own = column.field.name().to_ascii_lowercase();
            let plain = own.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            let name = names.fresh(if plain.is_empty() { "_" } else { &plain });
            self.has_renamed |= name != own;
            if own.contains(|c: char| c.is_ascii_whitespace() || ",;=(){}".contains(c)) {
                self.unreadable.get_or_insert_with(|| column.field.name().clone());
            }
            spell(&name, &self.ty(column), column)
        };
        members.columns.iter().map(member).collect()
    }

    /// Every name is quoted, since any may be a reserved word.
    fn ty(&mut self, column: &Column) -> String {
        match &column.kind {
            ColumnKind::Scalar(scalar) => {
                if matches!(
                    scalar,
                    Scalar::Timestamp { .. } | Scalar::Decimal { precision: ..=18, .. }
                ) {
                    self.too_new.get_or_insert_with(|| column.field.name().clone());
                }
                scalar_name(scalar)
            }
            ColumnKind::Dynamic(_) => "string".to_owned(),
            ColumnKind::List(element) => format!("array<{}>", self.ty(element)),
            ColumnKind::Map(value) => format!("map<string,{}>", self.ty(value)),
            ColumnKind::Struct(members) => {
                let fields = self.members(members, |name, ty, _| format!("`{name}`:{ty}"));
                format!("struct<{}>", fields.join(","))
            }
        }
    }
}

/// A narrow type is named by the wider one that a file has.
fn scalar_name(scalar: &Scalar) -> String {
    let scalar = scalar.widened();
    match scalar {
        _ if let Some((name, _)) = PLAIN.iter().find(|plain| plain.1 == *scalar) => name,
        Scalar::Decimal { precision, scale } => return format!("decimal({precision},{scale})"),
        Scalar::Timestamp { .. } => "timestamp",
        Scalar::Time(Unit::Millis) => "int",
        Scalar::Time(_) => "bigint",
        Scalar::Fixed(_) => "binary",
        _ => "string",
    }
    .to_owned()
}
