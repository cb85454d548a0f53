//! Finds the records in CSV. Each cell is read as the JSON value that it stands for, so that
//! inference, schemas and rejects are the same as for JSON. A row that [`direct`] gives up on is
//! handed on as an object.

mod dialect;
mod direct;
mod header;
mod hive;
mod split;

use std::sync::Arc;

pub use dialect::CsvDialect;
pub(crate) use direct::Places;
pub use direct::RowReader;
pub(super) use header::Header;
use split::{Cell, Split};

use super::record::Utf8;
use super::{Cut, Findings, Framer, Halt, Records, State, Text};
use crate::json::{Json, Kind, write};
use crate::{Cause, Fault, Span};

/// What a reader of records wants of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    /// A number or a boolean where the cell spells one, and otherwise text.
    Value,
    /// Text, whatever it spells. An empty cell is null if the column may be.
    Text {
        /// Whether it may be null.
        nullable: bool,
    },
    /// An array or object, which the cell holds as JSON.
    Nested,
}

/// Just after the last line end in the second half of `bytes`. It is wrong only inside quotes.
pub(super) fn find_cut(bytes: &[u8]) -> Option<Cut> {
    let half = bytes.len() / 2;
    let end =
        memchr::memrchr(b'\n', &bytes[half..]).or_else(|| memchr::memrchr(b'\r', &bytes[half..]));
    Some(Cut { at: half + end? + 1, has_state: true })
}

/// Reads rows from `at`, and first the header if `state` has none.
pub(super) fn read(
    framer: &Framer,
    dialect: Option<&CsvDialect>,
    text: &Text,
    at: &mut usize,
    state: &mut State,
    records: &mut dyn Records,
    findings: &mut Findings,
) -> Halt {
    // A CR is no whole line end until the byte after it is known.
    let bytes = text.bytes.strip_suffix(b"\r").filter(|_| !text.is_last).unwrap_or(text.bytes);
    let text = &Text { bytes, ..*text };
    let header = match &state.header {
        Some(header) => header.clone(),
        None => {
            let found = match dialect {
                Some(dialect) => dialect.header(text, at, findings),
                None => Header::find(text, at, findings),
            };
            match found {
                Ok(header) => state.header.insert(Arc::new(header)).clone(),
                Err(halt) => return halt,
            }
        }
    };
    let columns = header.names.iter().enumerate().filter_map(|(index, name)| {
        let (key, wanted) = records.column(name, &header.names)?;
        let mut prefix = Vec::new();
        write::string(key.as_bytes(), &mut prefix);
        prefix.push(b':');
        Some(Column { index, key, prefix, wanted })
    });
    let mut rows = Rows {
        columns: columns.collect(),
        header: &header,
        dialect,
        bytes: text.bytes,
        cells: Vec::new(),
        json: Vec::new(),
        utf8: Utf8::new(text.bytes, *at),
    };
    let mut direct = RowReader::new(Spelling { header: &header, dialect }, &rows.columns, records);
    loop {
        if let Some(halt) = framer.pause(records, findings) {
            return halt;
        }
        let start = *at;
        if start >= if text.is_last { text.bytes.len() } else { text.stop } {
            return Halt::Reached;
        }
        if let Some(direct) = &mut direct {
            if let Some(end) = records.attempt_row(direct, text.bytes, start)
                && end - start <= framer.max_record_size
                && rows.utf8.first_invalid(text.bytes, start..end).is_none()
            {
                records.keep();
                findings.spans.push(Span { start, end, ordinal: findings.count });
                findings.count += 1;
                *at = split::after_line_end(text.bytes, end);
                continue;
            }
            records.abandon();
        }
        let Some(Split { end, flaw }) = header.syntax.split(text, start, &mut rows.cells) else {
            return Halt::Starved;
        };
        *at = split::after_line_end(text.bytes, end).min(text.bytes.len());
        if flaw.is_none() && !rows.is_hive() && rows.is_empty() {
            if rows.cells.len() > 1 {
                findings.note("rows with nothing but separators were skipped");
            }
            continue;
        }
        if rows.is_hive() && rows.cells.len() == 1 && header.names.len() > 1 && end > start {
            findings.note("some lines lack the delimiter, so all but their first column are NULL");
        }
        let span = Span { start, end, ordinal: findings.count };
        findings.count += 1;
        let verdict = match flaw {
            Some(flaw) => Err(flaw),
            None if end - start > framer.max_record_size => {
                Err((start, Cause::too_large(framer.max_record_size)))
            }
            None => rows.read(span, records),
        };
        match verdict {
            Ok(()) => findings.spans.push(span),
            Err((at, cause)) => findings.faults.push(Fault { span, at, cause }),
        }
    }
}

/// A column that is read.
struct Column {
    index: usize,
    key: String,
    /// The key as JSON, and a colon.
    prefix: Vec<u8>,
    wanted: Wanted,
}

/// Which JSON value a cell stands for.
#[derive(Clone, Copy)]
struct Spelling<'a> {
    header: &'a Header,
    dialect: Option<&'a CsvDialect>,
}

impl Spelling<'_> {
    /// Appends the cell at `index` of its row.
    fn write(self, text: &[u8], is_quoted: bool, index: usize, wanted: Wanted, out: &mut Vec<u8>) {
        match self.dialect {
            Some(dialect) => dialect.write_cell(text, index, out),
            None => write_cell(text, is_quoted, wanted, self.header.decimal_mark, out),
        }
    }

    /// Whether a number stands for itself in a column of numbers, and in a column of text so does
    /// any text that no backslash starts.
    fn is_literal(self) -> bool {
        let Some(dialect) = self.dialect else { return self.header.decimal_mark == b'.' };
        let null = dialect.hive.as_ref().map(|cells| cells.delimiters.null.as_deref());
        null.is_some_and(|null| null.is_none_or(|null| null.is_empty() || null.starts_with('\\')))
    }
}

struct Rows<'a> {
    header: &'a Header,
    dialect: Option<&'a CsvDialect>,
    columns: Vec<Column>,
    bytes: &'a [u8],
    /// The row in hand, as cells and as an object.
    cells: Vec<Cell>,
    json: Vec<u8>,
    utf8: Utf8,
}

impl Rows<'_> {
    fn is_hive(&self) -> bool {
        self.dialect.is_some_and(|dialect| dialect.hive.is_some())
    }

    /// A lone `""` is how a writer keeps a row whose one cell is empty.
    fn is_empty(&self) -> bool {
        !matches!(self.cells[..], [Cell { is_quoted: true, .. }])
            && self.cells.iter().all(|cell| cell.is_blank(self.bytes))
    }

    fn read(&mut self, span: Span, records: &mut dyn Records) -> Result<(), (usize, Cause)> {
        let (bytes, names) = (self.bytes, &self.header.names);
        let surplus = self
            .cells
            .iter()
            .skip(names.len())
            .find(|cell| !self.is_hive() && !cell.is_blank(bytes));
        if surplus.is_some() || (self.cells.len() < names.len() && self.dialect.is_none()) {
            let expected = format!("a cell for each of the header's {} columns", names.len());
            let at = surplus.map_or(span.end, |cell| cell.start);
            return Err((at, Cause::whole(expected, self.cells.len().to_string())));
        }
        if let Some(at) = self.utf8.first_invalid(bytes, span.range()) {
            let cause = Cause::whole("UTF-8", format!("the byte {:#04x}", bytes[at]));
            let name = self.cells.iter().zip(names).find(|(cell, _)| at < cell.end);
            let field = name.map(|(_, name)| name.clone()).unwrap_or_default();
            return Err((at, Cause { field, ..cause }));
        }

        let (json, spelling) =
            (&mut self.json, Spelling { header: self.header, dialect: self.dialect });
        json.clear();
        json.push(b'{');
        for Column { index, prefix, wanted, .. } in &self.columns {
            let Some(cell) = self.cells.get(*index) else { break };
            json.extend_from_slice(prefix);
            spelling.write(&cell.text(bytes), cell.is_quoted, *index, *wanted, json);
            json.push(b',');
        }
        json.pop_if(|last| *last == b',');
        json.push(b'}');
        let length = json.len();
        // The decoder loads whole vectors, and is slow near the end of its text.
        json.extend_from_slice(&[b' '; 32]);
        if records.attempt(json, 0).is_none() {
            records.abandon();
            if let Err((_, cause)) = records.read(Json::checked(&json[..length])) {
                records.abandon();
                let column = self.columns.iter().find(|column| column.key == cause.field);
                let cell = column.and_then(|column| self.cells.get(column.index));
                return Err((cell.map_or(span.start, |cell| cell.start), cause));
            }
        }
        records.keep();
        Ok(())
    }
}

fn write_cell(text: &[u8], is_quoted: bool, wanted: Wanted, decimal_mark: u8, out: &mut Vec<u8>) {
    let trimmed = text.trim_ascii();
    match wanted {
        Wanted::Text { nullable: true } if text.is_empty() && !is_quoted => {
            out.extend_from_slice(b"null")
        }
        Wanted::Text { .. } => write::string(text, out),
        _ if trimmed.is_empty() => out.extend_from_slice(b"null"),
        // One level is kept for the row itself.
        Wanted::Nested if Json::parse(trimmed, 1).is_some() => out.extend_from_slice(trimmed),
        _ if trimmed.eq_ignore_ascii_case(b"true") => write::boolean(true, out),
        _ if trimmed.eq_ignore_ascii_case(b"false") => write::boolean(false, out),
        _ => {
            let start = out.len();
            out.extend_from_slice(trimmed);
            if decimal_mark == b',' {
                // There a point separates thousands, and such a cell stays text.
                out[start..].iter_mut().for_each(|byte| match *byte {
                    b',' => *byte = b'.',
                    b'.' => *byte = b',',
                    _ => {}
                });
            }
            if Kind::of(out[start]) != Kind::Number || !Json::is_number(&out[start..]) {
                out.truncate(start);
                write::string(text, out);
            }
        }
    }
}
