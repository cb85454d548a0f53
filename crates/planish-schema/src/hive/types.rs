//! Hive's types, read into the type model.

use std::collections::HashSet;

use super::tokens::{Cursor, Fault, Kind, tokens};
use crate::limits::MAX_DEPTH;
use crate::{
    Collection, Field, Length, Record, RecordId, Scalar, Schema, SchemaError, Slot, Type, Unit,
    did_you_mean,
};

/// Hive's `timestamp`. Nanoseconds would not reach the year 9999, which its users like for "never".
pub const TIMESTAMP: Scalar = Scalar::Timestamp { unit: Unit::Micros, utc: true };

/// The types that have no parameter. The first name of each is Hive's own.
pub(super) const PLAIN: [(&str, Scalar); 16] = [
    ("boolean", Scalar::Boolean),
    ("tinyint", Scalar::Int8),
    ("byte", Scalar::Int8),
    ("smallint", Scalar::Int16),
    ("short", Scalar::Int16),
    ("int", Scalar::Int32),
    ("integer", Scalar::Int32),
    ("bigint", Scalar::Int64),
    ("long", Scalar::Int64),
    ("float", Scalar::Float32),
    ("real", Scalar::Float32),
    ("double", Scalar::Float64),
    ("string", Scalar::Text),
    ("binary", Scalar::Bytes),
    ("date", Scalar::Date),
    ("timestamp", TIMESTAMP),
];

/// A column or a struct's field, as it is declared.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// Its name and type.
    pub field: Field,
    /// The type as `DESCRIBE` spells it.
    pub type_name: String,
    /// Its `COMMENT`, or nothing.
    pub comment: String,
}

/// Reads one type, such as `array<struct<a:int>>`, as the type of the only field of a record.
/// Names keep their case.
pub fn parse_type(text: &str) -> Result<Schema, SchemaError> {
    parse(text, |types, cursor| Ok(vec![Field::new("value", types.slot(cursor, 1)?.0)]))
}

/// Reads a list of columns, `a INT, b STRING`, or the same as `struct<a:int,b:string>`. Names keep
/// their case.
pub fn parse_columns(text: &str) -> Result<Schema, SchemaError> {
    parse(text, |types, cursor| {
        let is_struct = cursor.take("struct <");
        let columns = types.columns(cursor, 1)?;
        if is_struct {
            cursor.expect(">")?;
        }
        Ok(columns.into_iter().map(|column| column.field).collect())
    })
}

fn parse(
    text: &str,
    fields: impl Fn(&mut Types, &mut Cursor) -> Result<Vec<Field>, Fault>,
) -> Result<Schema, SchemaError> {
    let parse = || {
        let (tokens, mut types) =
            (tokens(text, 0..text.len())?, Types { keeps_case: true, records: Vec::new() });
        let mut cursor = Cursor::new(&tokens);
        let fields = fields(&mut types, &mut cursor)?;
        cursor.end()?;
        let root = types.record(fields);
        Ok(Schema::new(types.records, root))
    };
    parse().map_err(|fault: Fault| SchemaError::Invalid {
        place: format!("character {}", text[..fault.at].chars().count() + 1),
        cause: fault.cause,
    })
}

/// Gathers the structs of some types.
#[derive(Default)]
pub(super) struct Types {
    keeps_case: bool,
    pub records: Vec<Record>,
}

impl Types {
    fn record(&mut self, fields: Vec<Field>) -> RecordId {
        self.records.push(Record { name: None, fields });
        RecordId(self.records.len() - 1)
    }

    /// A list of columns, which lie within `depth` containers.
    pub fn columns(&mut self, cursor: &mut Cursor, depth: usize) -> Result<Vec<Column>, Fault> {
        let mut seen = HashSet::new();
        cursor.list(|cursor| {
            let at = cursor.at();
            let name = cursor.next("a column's name", &[Kind::Word, Kind::Quoted])?;
            let name = if self.keeps_case { name.to_owned() } else { name.to_lowercase() };
            if !seen.insert(name.clone()) {
                return Err(Fault { at, cause: format!("two columns are called `{name}`") });
            }
            cursor.take(":");
            let (mut slot, type_name) = self.slot(cursor, depth)?;
            slot.nullable = !cursor.take("NOT NULL");
            let comment = cursor.text_after("COMMENT")?.unwrap_or_default();
            Ok(Column { field: Field::new(name, slot), type_name, comment })
        })
    }

    /// A type, and its name as Hive spells it.
    fn slot(&mut self, cursor: &mut Cursor, depth: usize) -> Result<(Slot, String), Fault> {
        let at = cursor.at();
        let refuse = |cause| Err(Fault { at, cause });
        let word = cursor.next("a type", &[Kind::Word])?.to_lowercase();
        if !["array", "map", "struct", "uniontype"].contains(&&*word) {
            let (scalar, name) = scalar(cursor, &word, at)?;
            return Ok((Slot::nullable(Type::Scalar(scalar)), name));
        }
        if depth >= MAX_DEPTH {
            return refuse(SchemaError::TooDeep.to_string());
        }
        cursor.expect("<")?;
        let (ty, names): (_, Vec<_>) = if word == "struct" {
            let named = |own: Column| (format!("{}:{}", own.field.name, own.type_name), own.field);
            let (names, fields) = self.columns(cursor, depth + 1)?.into_iter().map(named).unzip();
            (Type::Record(self.record(fields)), names)
        } else {
            let parts = cursor.list(|cursor| self.slot(cursor, depth + 1))?;
            let (slots, names): (Vec<_>, _) = parts.into_iter().unzip();
            let ty = match (&*word, &slots[..]) {
                ("array", [element]) => Type::List(element.clone().into()),
                ("map", [Slot { ty: Type::Scalar(key), .. }, value]) => {
                    let key = (*key != Scalar::Text).then(|| key.clone());
                    let collection = Collection { key, ..Collection::default() };
                    Type::Map(Slot { collection, ..value.clone() }.into())
                }
                ("uniontype", [only]) => only.ty.clone(),
                ("uniontype", _) => Type::Union(slots.into_iter().flat_map(branches).collect()),
                ("array", _) => return refuse("an array has one type".to_owned()),
                _ => {
                    return refuse(
                        "a map has a primitive type for its keys, and one for its values"
                            .to_owned(),
                    );
                }
            };
            (ty, names)
        };
        cursor.expect(">")?;
        Ok((Slot::nullable(ty), format!("{word}<{}>", names.join(","))))
    }
}

fn branches(slot: Slot) -> Vec<Type> {
    if let Type::Union(branches) = slot.ty { branches } else { vec![slot.ty] }
}

/// The primitive type that starts with `word`, which stands at `at`.
fn scalar(cursor: &mut Cursor, word: &str, at: usize) -> Result<(Scalar, String), Fault> {
    let size =
        |cursor: &mut Cursor| Ok(cursor.next("a number", &[Kind::Number])?.parse().unwrap_or(0));
    let sizes: Vec<u32> = if cursor.sees("(") { cursor.enclosed(size)? } else { Vec::new() };
    let cause = match (word, &sizes[..]) {
        ("timestamp", _) if cursor.sees("WITH") => {
            "TIMESTAMP WITH LOCAL TIME ZONE is not supported".to_owned()
        }
        (_, []) if let Some((_, scalar)) = PLAIN.iter().find(|plain| plain.0 == word) => {
            _ = word == "double" && cursor.take("PRECISION");
            let name = PLAIN.iter().find(|plain| plain.1 == *scalar).map_or(word, |plain| plain.0);
            return Ok((scalar.clone(), name.to_owned()));
        }
        ("varchar", &[length @ 1..=65_535]) | ("char", &[length @ 1..=255]) => {
            return Ok((
                Scalar::BoundedText(Length::Characters(length as usize)),
                format!("{word}({length})"),
            ));
        }
        ("varchar", _) => "a varchar has a length from 1 to 65535".to_owned(),
        ("char", _) => "a char has a length from 1 to 255".to_owned(),
        ("decimal" | "dec" | "numeric", _) => {
            let (precision, scale) = (*sizes.first().unwrap_or(&10), *sizes.get(1).unwrap_or(&0));
            if sizes.len() <= 2 && (scale.max(1)..=Scalar::MAX_PRECISION).contains(&precision) {
                let scalar = Scalar::Decimal { precision, scale };
                return Ok((scalar, format!("decimal({precision},{scale})")));
            }
            "a decimal has from 1 to 38 digits, and no more than those after its point".to_owned()
        }
        (_, []) => {
            let known =
                PLAIN.iter().map(|plain| plain.0).chain(["decimal", "varchar", "array", "struct"]);
            format!("the type `{word}` is not supported{}", did_you_mean(word, known))
        }
        _ => format!("the type `{word}` takes no size"),
    };
    Err(Fault { at, cause })
}
