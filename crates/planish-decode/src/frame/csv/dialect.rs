//! CSV whose spelling a definition states, so that nothing is guessed.

use std::sync::Arc;

use planish_schema::Schema;
use planish_schema::hive::Delimiters;

use super::header::Header;
use super::hive::HiveCells;
use super::split::{Syntax, after_line_end};
use crate::json::{Json, write};
use crate::{Cause, Fault, Findings, Halt, Span, Text};

/// How some CSV is spelt. An empty cell is null, and a row may lack its last cells.
#[derive(Clone, Debug, PartialEq)]
pub struct CsvDialect {
    /// What stands between two cells.
    pub separator: u8,
    /// Whether a cell may be quoted.
    pub has_quotes: bool,
    /// How many lines at the start of a file are passed over.
    pub skipped_lines: u64,
    /// The names of the columns, unless the first row has them.
    pub columns: Option<Vec<String>>,
    /// What makes a cell a list, and stands between its elements.
    pub list_separator: String,
    /// Whether a cell that spells a number is one. All others are text.
    pub has_numbers: bool,
    /// If it is set, the cells are Hive's: a blank line is a row too, and surplus cells are ignored.
    pub hive: Option<HiveCells>,
}

impl CsvDialect {
    /// Hive's delimited text, whose cells are the fields of `schema` in order.
    pub fn hive(schema: Arc<Schema>, delimiters: Delimiters, skipped_lines: u64) -> Self {
        Self {
            separator: delimiters.separators[0],
            has_quotes: delimiters.null.is_none(),
            skipped_lines,
            columns: Some(
                schema[schema.root].fields.iter().map(|field| field.name.clone()).collect(),
            ),
            list_separator: String::new(),
            has_numbers: false,
            hive: Some(HiveCells { schema, delimiters }),
        }
    }

    /// Moves `at` from the start of a file to its first record.
    pub(super) fn header(
        &self,
        text: &Text,
        at: &mut usize,
        findings: &mut Findings,
    ) -> Result<Header, Halt> {
        let escape = self.hive.as_ref().and_then(|cells| cells.delimiters.escape);
        let syntax = Syntax {
            separator: self.separator,
            skips_space: false,
            has_quotes: self.has_quotes,
            escape,
        };
        let (bytes, mut start, mut cells) = (text.bytes, *at, Vec::new());
        let next = |end| after_line_end(bytes, end).min(bytes.len());
        for _ in 0..self.skipped_lines {
            let line = Syntax { has_quotes: false, ..syntax }.split(text, start, &mut cells);
            start = next(line.ok_or(Halt::Starved)?.end);
            if start == bytes.len() && text.is_last {
                break;
            }
        }
        let mut names = self.columns.clone().unwrap_or_default();
        if self.columns.is_none() {
            let row = syntax.split(text, start, &mut cells).ok_or(Halt::Starved)?;
            let mut flaw = row.flaw.map(|(_, cause)| cause);
            let mut seen = std::collections::HashSet::new();
            for (index, cell) in cells.iter().enumerate() {
                let name = match str::from_utf8(&cell.text(bytes)) {
                    Ok("") => format!("column_{}", index + 1),
                    Ok(name) => name.to_owned(),
                    Err(_) => {
                        flaw = Some(Cause::whole("a header in UTF-8", "other bytes"));
                        break;
                    }
                };
                if !seen.insert(name.clone()) {
                    flaw = Some(Cause::whole(
                        "distinct names in the header",
                        format!("`{name}` twice"),
                    ));
                }
                names.push(name);
            }
            if let Some(cause) = flaw {
                let span = Span { start, end: row.end, ordinal: findings.count };
                findings.count += 1;
                findings.faults.push(Fault { span, at: start, cause });
                return Err(Halt::Refused);
            }
            start = next(row.end);
        }
        *at = start;
        Ok(Header { syntax, names, decimal_mark: b'.' })
    }

    /// Appends the cell at `index` of its row, which is UTF-8, as JSON.
    pub(super) fn write_cell(&self, cell: &[u8], index: usize, out: &mut Vec<u8>) {
        if let Some(cells) = &self.hive {
            return cells.write(cell, index, out);
        }
        let text = str::from_utf8(cell).unwrap_or_default();
        if !text.contains(&self.list_separator) {
            return self.write_value(cell, out);
        }
        let mut before = b'[';
        for element in text.split(&self.list_separator) {
            out.push(std::mem::replace(&mut before, b','));
            self.write_value(element.as_bytes(), out);
        }
        out.push(b']');
    }

    fn write_value(&self, text: &[u8], out: &mut Vec<u8>) {
        let spelt = || str::from_utf8(text).unwrap_or_default();
        match text {
            [] => out.extend_from_slice(b"null"),
            _ if !self.has_numbers => write::string(text, out),
            _ if let Ok(integer) = spelt().parse::<i64>() => write::integer(integer, out),
            _ if (Json::is_number(text) || crate::Number::parse(text).is_some())
                && let Ok(float) = spelt().parse::<f64>() =>
            {
                write::float(float, out)
            }
            _ => write::string(text, out),
        }
    }
}
