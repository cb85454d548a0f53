//! How a table's delimited text is spelt.

use super::Format;

/// Hive's separators for containers that lie deeper than a table can name one for.
const DEEPER: [u8; 5] = [4, 5, 6, 7, 8];

/// The spelling of delimited text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delimiters {
    /// What stands between fields, between the parts of a field, between the parts of those, and
    /// so on. A map takes two.
    pub separators: Vec<u8>,
    /// What makes the byte after it plain text.
    pub escape: Option<u8>,
    /// The text of NULL. Where there is none, as in `OpenCSVSerde`, a field may be quoted instead.
    pub null: Option<String>,
}

impl Delimiters {
    /// Those of `ROW FORMAT DELIMITED`.
    pub fn plain(format: &Format) -> Result<Self, String> {
        if format.property("line.delim").is_some_and(|end| !matches!(end, "\n" | "10")) {
            return Err(r"lines can only be terminated by '\n'".to_owned());
        }
        // Hive before 3.0 misspells the second of these.
        let names = [
            ["field.delim", "serialization.format"],
            ["collection.delim", "colelction.delim"],
            ["mapkey.delim"; 2],
        ];
        let named =
            (1..).zip(names).map(|(usual, names)| Ok(byte(format, &names)?.unwrap_or(usual)));
        Ok(Self {
            separators: named.chain(DEEPER.map(Ok)).collect::<Result<_, String>>()?,
            escape: byte(format, &["escape.delim"])?,
            null: Some(format.property("serialization.null.format").unwrap_or(r"\N").to_owned()),
        })
    }

    /// Those of `OpenCSVSerde`.
    pub fn quoted(format: &Format) -> Result<Self, String> {
        if format.property("quoteChar").is_some_and(|quote| quote != "\"") {
            return Err("a quoteChar other than `\"` is not supported".to_owned());
        }
        let separator = byte(format, &["separatorChar"])?.unwrap_or(b',');
        let escape = byte(format, &["escapeChar"])?.filter(|escape| *escape != b'"');
        Ok(Self { separators: vec![separator], escape, null: None })
    }
}

/// As in Hive, a number is a byte's value, and of other text only the first character counts.
fn byte(format: &Format, names: &[&str]) -> Result<Option<u8>, String> {
    let Some(text) = names.iter().find_map(|name| format.property(name)) else { return Ok(None) };
    match text.parse::<i8>().map(i8::cast_unsigned).ok().or(text.bytes().next()) {
        Some(b'\n' | b'\r' | 0x80..) => Err(format!(
            "the delimiter `{text}` is not supported; it must be ASCII, and no line end"
        )),
        byte => Ok(byte),
    }
}
