//! A task's files in shares, for several processes or machines to read.
//!
//! One process calls [`Task::splits`]. Each split is then outlined where it is to be read, the
//! outlines are merged, and each split is read under the merged one. In their order, the splits give
//! the rows of the whole task.

use std::ops::Range;

use planish_engine::{InputFormat, Outline, Source};
use planish_io::{Delivery, Input, run_parts};
use serde::{Deserialize, Serialize};

use super::Task;
use super::inputs::Origin;
use crate::Error;

/// Opening a file takes about as long as reading so many bytes.
const OPENING_COST: u64 = 1 << 20;

/// How many files are looked into at a time.
const PROBES: usize = 16;

/// A part of one large file, or some whole files.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Split(Vec<Piece>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Piece {
    file: String,
    /// Of the whole file.
    size: u64,
    bytes: Range<u64>,
}

impl Task {
    /// Divides the files into splits of at most about `most_bytes`, and of less if that would leave
    /// some of `cores` idle. A file that cannot be read in parts stays whole.
    pub fn splits(&self, most_bytes: u64, cores: u64) -> Result<Vec<Split>, Error> {
        let source = &self.own_table()?.source;
        if source.format == InputFormat::Parquet {
            return Err(Error::usage("Parquet and Delta tables are not read in splits"));
        }
        let total: u64 =
            source.inputs.iter().map(|input| input.size().unwrap_or(0) + OPENING_COST).sum();
        let most_bytes = most_bytes.max(1);
        let count = total.div_ceil(most_bytes).max(1).next_multiple_of(cores.max(1));
        let size = total.div_ceil(count).max(OPENING_COST).min(most_bytes);

        let packed = parking_lot::Mutex::new((Vec::<Split>::new(), 0));
        let pack = |piece: Piece| {
            let (splits, room) = &mut *packed.lock();
            let length = piece.bytes.end - piece.bytes.start;
            match splits.last_mut() {
                Some(split) if length < *room => split.0.push(piece),
                _ => {
                    splits.push(Split(vec![piece]));
                    *room = size;
                }
            }
            *room = room.saturating_sub(length + OPENING_COST);
        };
        run_parts(source.inputs.iter().map(Ok), PROBES, |input, outlet| {
            let pieces = pieces(source, input, size)?;
            outlet.send(Delivery::new(0, || {
                pieces.into_iter().for_each(pack);
                Ok(())
            }))
        })?;
        Ok(packed.into_inner().0)
    }

    /// Reads only this one of its [`Task::splits`].
    pub fn only(self, split: Split) -> Self {
        let origins = split.0.iter().map(|piece| Origin::Pattern((&piece.file).into())).collect();
        Self { origins, split: Some(split), ..self }
    }

    /// Whether the splits must be outlined before any is read.
    pub fn needs_outline(&self) -> Result<bool, Error> {
        Ok(self.own_table()?.source.typing.is_none())
    }

    /// What the records show of their type.
    pub fn outline(&self) -> Result<Outline, Error> {
        self.job(None)?.0.outline()
    }

    /// Takes the type from `outline`, in place of inferring it.
    pub fn outlined(self, outline: Outline) -> Self {
        Self { outline: Some(outline.into()), ..self }
    }
}

fn pieces(source: &Source, input: &Input, most_bytes: u64) -> Result<Vec<Piece>, Error> {
    let is_file = input.path().is_some() || input.location().is_some();
    let (file, Some(size)) = (input.name(), input.size().filter(|_| is_file)) else {
        return Err(Error::usage(format!("{} is no file, so it cannot be shared", input.name())));
    };
    let is_divided = size > most_bytes && source.can_divide(input)?;
    let count = if is_divided { size.div_ceil(most_bytes) } else { 1 };
    let at = |index: u64| size.min(index * size.div_ceil(count));
    let piece = |index| Piece { file: file.to_owned(), size, bytes: at(index)..at(index + 1) };
    Ok((0..count).map(piece).collect())
}

impl Split {
    /// The slices of the source's inputs, which are its files.
    pub(super) fn slices(&self, source: &Source) -> Result<Vec<Input>, Error> {
        let slice = |(index, piece): (usize, &Piece)| match source.inputs.get(index) {
            Some(input) if input.name() == piece.file && input.size() == Some(piece.size) => {
                source.slice(input, piece.bytes.clone())
            }
            _ => {
                let source = std::io::Error::other("it has changed since it was divided");
                Err(Error::Read { name: piece.file.clone(), source })
            }
        };
        self.0.iter().enumerate().map(slice).collect()
    }
}
