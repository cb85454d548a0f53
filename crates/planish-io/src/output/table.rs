//! Rows in aligned columns. On a terminal the table is a preview that fits the screen and says
//! what it leaves out; anywhere else it is complete.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use planish_schema::printable;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::cells::Cells;
use super::{Encoder, Out, Writer};

/// How many rows a terminal shows.
const PREVIEW_ROWS: usize = 100;

/// How many rows the widths of a complete table are taken from. Longer cells push their row out.
const MEASURED_ROWS: usize = 1000;

/// Cells are cut to fit a terminal, but to no less than this: columns are dropped instead.
const MIN_WIDTH: usize = 20;

/// No column is padded beyond this.
const MAX_WIDTH: usize = 200;

type Row = Vec<String>;

pub(super) fn start(
    out: Out,
    schema: &Schema,
    screen: Option<usize>,
) -> io::Result<(TableEncoder, TableWriter)> {
    let has_enough = Arc::new(AtomicBool::new(false));
    let header = schema.fields().iter().map(|field| printable(field.name()).into_owned()).collect();
    let writer = TableWriter {
        out: BufWriter::new(out),
        screen,
        is_numeric: schema.fields().iter().map(|field| field.data_type().is_numeric()).collect(),
        held: vec![header],
        widths: None,
        rows: 0,
        has_enough: has_enough.clone(),
    };
    Ok((TableEncoder { limit: screen.map_or(usize::MAX, |_| PREVIEW_ROWS), has_enough }, writer))
}

pub(super) struct TableEncoder {
    limit: usize,
    has_enough: Arc<AtomicBool>,
}

impl Encoder for TableEncoder {
    /// The rows that may be shown, and how many there are in all.
    type Part = (Vec<Row>, usize);

    fn encode(&self, batch: &RecordBatch) -> io::Result<(Self::Part, usize)> {
        let columns = Cells::of(batch)?;
        let wanted = if self.has_enough.load(Relaxed) { 0 } else { self.limit };
        let rows = 0..batch.num_rows().min(wanted);
        let rows: Vec<Row> =
            rows.map(|row| columns.iter().map(|cells| cells.shown(row)).collect()).collect();
        let size = rows.iter().flatten().map(|cell| cell.len() + size_of::<String>()).sum();
        Ok(((rows, batch.num_rows()), size))
    }
}

pub(super) struct TableWriter {
    out: BufWriter<Out>,
    screen: Option<usize>,
    is_numeric: Vec<bool>,
    /// The header and the rows that wait for the widths to be known.
    held: Vec<Row>,
    /// Of the columns that are shown, once the header is written.
    widths: Option<Vec<usize>>,
    rows: usize,
    has_enough: Arc<AtomicBool>,
}

impl TableWriter {
    fn measure(&self) -> Vec<usize> {
        let widest =
            |column: usize| self.held.iter().map(|row| row[column].width()).max().unwrap_or(0);
        let mut widths: Vec<_> =
            (0..self.is_numeric.len()).map(|column| widest(column).min(MAX_WIDTH)).collect();
        if let Some(screen) = self.screen {
            let fits = |widths: &[usize], cap| {
                widths.iter().map(|&width| width.min(cap) + 3).sum::<usize>() < screen
            };
            let shown =
                (2..=widths.len()).take_while(|&count| fits(&widths[..count], MIN_WIDTH)).last();
            widths.truncate(shown.unwrap_or(1));
            let cap = (MIN_WIDTH..screen)
                .take_while(|&cap| fits(&widths, cap))
                .last()
                .unwrap_or(MIN_WIDTH);
            widths.iter_mut().for_each(|width| *width = cap.min(*width));
        }
        widths
    }

    fn rule(&mut self, widths: &[usize], [left, middle, right]: [&str; 3]) -> io::Result<()> {
        let lines: Vec<_> = widths.iter().map(|width| "─".repeat(width + 2)).collect();
        writeln!(self.out, "{left}{}{right}", lines.join(middle))
    }

    /// Writes the held rows, after the header if they are the first. Returns the widths.
    fn release(&mut self) -> io::Result<Vec<usize>> {
        let is_first = self.widths.is_none();
        let widths = self.widths.take().unwrap_or_else(|| self.measure());
        if is_first {
            self.rule(&widths, ["┌", "┬", "┐"])?;
        }
        for (index, row) in std::mem::take(&mut self.held).into_iter().enumerate() {
            for ((mut cell, &width), &is_numeric) in
                row.into_iter().zip(&widths).zip(&self.is_numeric)
            {
                if self.screen.is_some() {
                    shorten(&mut cell, width);
                }
                let padding = " ".repeat(width.saturating_sub(cell.width()));
                let (left, right) = if is_numeric { (&padding, &cell) } else { (&cell, &padding) };
                write!(self.out, "│ {left}{right} ")?;
            }
            writeln!(self.out, "│")?;
            if is_first && index == 0 {
                self.rule(&widths, ["├", "┼", "┤"])?;
            }
        }
        Ok(widths)
    }
}

fn shorten(cell: &mut String, width: usize) {
    if cell.width() > width {
        let mut used = 0;
        let end = cell.find(|c: char| {
            used += c.width().unwrap_or(0);
            used >= width
        });
        cell.truncate(end.unwrap_or(cell.len()));
        cell.push('…');
    }
}

impl Writer<(Vec<Row>, usize)> for TableWriter {
    fn write(&mut self, (rows, count): (Vec<Row>, usize)) -> io::Result<()> {
        self.rows += count;
        self.held.extend(rows);
        if self.screen.is_some() {
            self.held.truncate(PREVIEW_ROWS + 1);
            self.has_enough.store(self.rows >= PREVIEW_ROWS, Relaxed);
        } else if self.rows >= MEASURED_ROWS {
            self.widths = Some(self.release()?);
        }
        Ok(())
    }

    fn finish(mut self) -> io::Result<Option<String>> {
        let widths = self.release()?;
        self.rule(&widths, ["└", "┴", "┘"])?;
        self.out.flush()?;
        let (rows, columns) = (self.rows, self.is_numeric.len());
        let shown = self.screen.map_or(rows, |_| rows.min(PREVIEW_ROWS));
        Ok((shown < rows || widths.len() < columns).then(|| {
            format!(
                "the table shows {shown} of {rows} rows and {} of {columns} columns; \
                 -o FILE or --to ndjson gives them all",
                widths.len()
            )
        }))
    }
}
