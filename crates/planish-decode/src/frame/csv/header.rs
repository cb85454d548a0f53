//! What the first rows of a CSV file tell: its separator, its header and its decimal mark.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use super::split::{Syntax, after_line_end};
use crate::number::Number;
use crate::{Cause, Fault, Findings, Halt, Span, Text};

/// How much is looked at: the first of these that holds a few lines. They are fixed, so that the
/// verdict does not depend on the chunks.
const WINDOWS: [usize; 2] = [64 << 10, 4 << 20];
const ROWS: usize = 200;

/// In order of preference.
const SEPARATORS: [u8; 4] = *b"\t,;|";

/// The columns of one file, and how its rows are spelt.
#[derive(Debug, PartialEq, Eq)]
pub(in crate::frame) struct Header {
    pub(super) syntax: Syntax,
    pub(super) names: Vec<String>,
    pub(super) decimal_mark: u8,
}

/// A row that is not empty.
struct Row {
    start: usize,
    end: usize,
    cells: Vec<Vec<u8>>,
}

impl Row {
    /// The number of cells, less the empty ones at the end.
    fn filled(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.trim_ascii().is_empty()).map_or(0, |last| last + 1)
    }

    fn numbers(&self) -> usize {
        self.cells.iter().filter(|cell| Number::parse(cell.trim_ascii()).is_some()).count()
    }
}

impl Header {
    /// Reads the header of the file that starts at `at`, and moves `at` past it.
    pub(super) fn find(text: &Text, at: &mut usize, findings: &mut Findings) -> Result<Self, Halt> {
        let [near, far] = WINDOWS.map(|size| *at + size);
        let lines = memchr::memchr_iter(b'\n', &text.bytes[*at..near.min(text.bytes.len())]);
        let end = if lines.count() >= 32 { near } else { far };
        if text.bytes.len() <= end && !text.is_last {
            return Err(Halt::Starved);
        }
        let bytes = &text.bytes[..end.min(text.bytes.len())];
        let head = Text { bytes, is_last: text.bytes.len() <= end, ..*text };
        // Excel names the separator on a line of its own.
        let (start, separators) = match &bytes[*at..] {
            [b's', b'e', b'p', b'=', separator @ ..0x80, b'\r' | b'\n', ..] => {
                (*at + 5, std::slice::from_ref(separator))
            }
            _ => (*at, &SEPARATORS[..]),
        };
        let sample = |separator, skips_space| {
            rows(Syntax { separator, skips_space, has_quotes: true, escape: None }, &head, start)
        };
        let score = |&separator: &u8| {
            let (width, agreeing) = usual_width(&sample(separator, true));
            Reverse((width > 1).then_some(agreeing))
        };
        let best = separators.iter().copied().min_by_key(score);
        let only = separators.get(1).unwrap_or(&separators[0]);
        let separator = best.filter(|best| score(best).0.is_some()).unwrap_or(*only);

        let mut rows = sample(separator, false);
        let title = title_rows(&rows);
        if title > 0 {
            findings.note("a title above the header was skipped");
        }
        let rows = rows.split_off(title);
        let mut refuse = |at, expected, found: &str| {
            let span = Span { start: at, end: at, ordinal: findings.count };
            findings.count += 1;
            findings.faults.push(Fault { span, at, cause: Cause::whole(expected, found) });
            Halt::Refused
        };
        let Some(header) = rows.first() else {
            if head.is_last && bytes[start..].iter().all(|byte| b" \r\n\t,;|\"".contains(byte)) {
                *at = bytes.len();
                return Err(Halt::Reached);
            }
            return Err(refuse(start, "a header in the first 4 MiB", "none"));
        };
        if header.numbers() == header.filled() {
            return Err(refuse(header.start, "a header that names the columns", "only numbers"));
        }
        if let Err(error) = str::from_utf8(&bytes[header.start..header.end]) {
            let at = header.start + error.valid_up_to();
            return Err(refuse(at, "UTF-8", &format!("the byte {:#04x}", bytes[at])));
        }
        *at = after_line_end(bytes, header.end).min(bytes.len());
        let skips_space =
            header.cells[1..header.filled()].iter().all(|cell| cell.starts_with(b" "))
                && header.filled() > 1;
        let syntax = Syntax { separator, skips_space, has_quotes: true, escape: None };
        let rows = self::rows(syntax, &head, header.start);
        let cells = rows.iter().skip(1).flat_map(|row| &row.cells);
        let has_comma = separator != b',' && cells.clone().any(|cell| has_decimal_mark(cell, b','));
        let has_point = cells.clone().any(|cell| has_decimal_mark(cell, b'.'));
        let decimal_mark = if has_comma && !has_point { b',' } else { b'.' };
        doubt(&rows).into_iter().for_each(|doubt| findings.note(doubt));
        Ok(Self { syntax, names: names(&rows), decimal_mark })
    }
}

fn rows(syntax: Syntax, text: &Text, mut start: usize) -> Vec<Row> {
    let (mut rows, mut cells) = (Vec::new(), Vec::new());
    while rows.len() < ROWS
        && start < text.bytes.len()
        && let Some(split) = syntax.split(text, start, &mut cells)
    {
        let mut cells: Vec<_> = cells.iter().map(|cell| cell.text(text.bytes).into()).collect();
        if split.flaw.is_some() {
            cells = vec![text.bytes[start..split.end].to_vec()];
        }
        rows.extend(Some(Row { start, end: split.end, cells }).filter(|row| row.filled() > 0));
        start = after_line_end(text.bytes, split.end);
    }
    rows
}

/// The commonest number of cells, and how many rows have it.
fn usual_width(rows: &[Row]) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    rows.iter().for_each(|row| *counts.entry(row.cells.len()).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).unwrap_or((0, 0))
}

/// How many rows stand above the header. They are narrower than the table, and the first row that
/// is not looks like a header itself.
fn title_rows(rows: &[Row]) -> usize {
    let (width, _) = usual_width(rows);
    let is_title = |row: &&Row| width > 1 && (row.filled() == 1 || row.cells.len() < width);
    let count = rows.iter().take_while(is_title).count();
    let is_header = |row: &Row| {
        let (last_title, is_full) = (&rows[count - 1], row.cells.len() == width);
        // A header that lacks one name is no title, nor is a row with numbers a header, unless
        // what stands above it is a single phrase.
        is_full
            && (last_title.filled() == 1 || (last_title.filled() + 1 < width && row.numbers() == 0))
    };
    if count > 0 && rows.get(count).is_some_and(is_header) { count } else { 0 }
}

/// What the user should be told if the columns of numbers show that `rows` start with no header, or
/// with one of two rows. Either may be as it is meant, so neither is refused or skipped.
fn doubt(rows: &[Row]) -> Option<&'static str> {
    let [header, second, rest @ ..] = rows else { return None };
    // `None` for an empty cell.
    let is_number = |row: &Row, column: usize| {
        let cell = row.cells.get(column)?.trim_ascii();
        let is_number = Number::parse(cell).is_some() || has_decimal_mark(cell, b',');
        (!cell.is_empty()).then_some(is_number)
    };
    // For each column that has only numbers in `below`: whether `row` has one there too.
    let above_numbers = |row: &Row, below: &[Row]| -> Vec<bool> {
        let is_numeric = |&column: &usize| {
            below.iter().filter_map(|row| is_number(row, column)).min() == Some(true)
        };
        (0..row.cells.len()).filter(is_numeric).filter_map(|at| is_number(row, at)).collect()
    };
    if above_numbers(header, &rows[1..]).iter().min() == Some(&true) {
        return Some(
            "the first row was taken for the header, though it has numbers as a record does",
        );
    }
    (second.numbers() == 0 && above_numbers(second, rest).contains(&false)).then_some(
        "the row below the header has text where the next ones have numbers; it was read as a \
         record, so remove it if it is more of the header",
    )
}

/// A distinct name for each column. Spreadsheets pad rows, so an unnamed column at the end counts
/// only if it has a value.
fn names(rows: &[Row]) -> Vec<String> {
    let width = rows.iter().map(Row::filled).max().unwrap_or(0);
    let header = rows.first().map_or(&[][..], |row| &row.cells[..width.min(row.cells.len())]);
    let spelt: Vec<_> =
        header.iter().map(|cell| String::from_utf8_lossy(cell.trim_ascii()).into_owned()).collect();
    let reserved: HashSet<_> = spelt.iter().collect();
    let mut seen = HashSet::new();
    let name = |(index, name): (usize, &String)| {
        if !name.is_empty() && seen.insert(name.clone()) {
            return name.clone();
        }
        let mut name = format!("{}_{}", if name.is_empty() { "column" } else { name }, index + 1);
        while reserved.contains(&name) || !seen.insert(name.clone()) {
            name.push('_');
        }
        name
    };
    spelt.iter().enumerate().map(name).collect()
}

/// Whether `cell` is a number in which `mark` cannot be a separator of thousands.
fn has_decimal_mark(cell: &[u8], mark: u8) -> bool {
    let cell = cell.trim_ascii();
    let parts: Vec<_> =
        cell.strip_prefix(b"-").unwrap_or(cell).split(|&byte| byte == mark).collect();
    let is_digits = |part: &&[u8]| !part.is_empty() && part.iter().all(u8::is_ascii_digit);
    parts.iter().all(is_digits)
        && matches!(parts[..], [whole, fraction] if fraction.len() != 3 || whole.len() > 3 || whole == b"0")
}
