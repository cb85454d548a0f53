//! Tables that are folders of files, as Hive has them.
//!
//! A [`Table`]'s files are listed when a job starts, so a job sees what those before it have stored.
//! Its partition columns come from the names of its folders ([`read`]), and a [`Store`] sorts rows
//! into such folders again.

mod declared;
mod read;
mod store;
mod waiting;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use arrow_array::{Array, RecordBatch};
use planish_decode::json::write;
use planish_decode::{Cause, Decoder, Rules};
use planish_io::{Cells, Error, Input, Scratch, Target};
use planish_schema::{Layout, Schema, Selection, same_but_for_case};

pub(crate) use read::Reading;
pub use store::{Encoding, Store};
pub(crate) use store::{Storing, write_rejects_at_once};

/// What a folder's name has for NULL, or for empty text.
const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

/// Where a table's files are.
#[derive(Clone, Debug)]
pub struct Table {
    /// Its folder, which has a level of folders called `column=value` for each partition column.
    pub folder: Target,
    /// The partition columns, as one record.
    pub partitions: Arc<Schema>,
    /// Partitions whose folders are elsewhere, each with its values as text.
    pub elsewhere: Vec<(Vec<String>, Target)>,
    /// Further files, which are never removed. Their own folders name their partitions.
    pub given: Vec<Input>,
    /// Whether Parquet's and Avro's columns are found by position, and not by name in any case.
    pub by_position: bool,
    /// The temporary folder that holds `folder`, if one does.
    pub scratch: Option<Arc<Scratch>>,
    /// Once the files are listed, a row of partition values for each.
    values: Option<RecordBatch>,
}

/// The files in a table's folders.
struct Listing {
    /// Each with the values of its partition.
    files: Vec<(Input, Vec<String>)>,
    /// One that is too deep or not deep enough to be the table's.
    stray: Option<Input>,
}

impl Table {
    /// A table with no files but those in `folder`.
    pub fn new(folder: Target, partitions: Arc<Schema>) -> Self {
        let (elsewhere, given) = (Vec::new(), Vec::new());
        Self {
            folder,
            partitions,
            elsewhere,
            given,
            by_position: false,
            scratch: None,
            values: None,
        }
    }

    fn columns(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        self.partitions[self.partitions.root].fields.iter().map(|field| field.name.as_str())
    }

    /// The values that the folders just above `file` name, if they do.
    fn values_above(&self, file: &str) -> Option<Vec<String>> {
        let mut folders = Path::new(file).parent()?.iter().rev();
        let value = |column| {
            let (name, value) = folders.next()?.to_str()?.split_once('=')?;
            same_but_for_case(&unescape(name), column).then(|| unescape(value))
        };
        let values: Vec<_> = self.columns().rev().map(value).collect::<Option<_>>()?;
        Some(values.into_iter().rev().collect())
    }

    fn list(&self) -> Result<Listing, Error> {
        let depth = |name: &str| Path::new(name).components().count();
        let (mut listing, mut seen) = (Listing { files: Vec::new(), stray: None }, HashSet::new());
        let elsewhere = self.elsewhere.iter().map(|(values, folder)| (Some(values), folder));
        for (values, folder) in elsewhere.chain([(None, &self.folder)]) {
            let is_new = |file: &Input| {
                self.elsewhere.is_empty() || seen.insert(file.target().as_ref().map(identity))
            };
            for file in folder.files()?.into_iter().filter(is_new) {
                let levels = depth(file.name()) - depth(&folder.name()) - 1;
                match values
                    .map_or_else(|| self.values_above(file.name()), |values| Some(values.clone()))
                {
                    Some(own) if levels == if values.is_some() { 0 } else { own.len() } => {
                        listing.files.push((file, own))
                    }
                    // Where partitions have folders of any name, the others may be those of more.
                    _ if values.is_none() && !self.elsewhere.is_empty() => {}
                    _ => _ = listing.stray.get_or_insert(file),
                }
            }
        }
        Ok(listing)
    }

    /// The files that hold rows now.
    fn inputs(&mut self) -> Result<Vec<Input>, Error> {
        let Listing { files, stray } = self.list()?;
        let misplaced = |name: &str| {
            let levels: String = self.columns().map(|column| format!("{column}=.../")).collect();
            let cause = match levels.is_empty() {
                true => "it is in a subfolder, and its table has no partitions".to_owned(),
                false => format!(
                    "its table is partitioned, and has files only in folders such as {levels}"
                ),
            };
            unreadable(name, cause)
        };
        stray.map_or(Ok(()), |file| Err(misplaced(file.name())))?;
        let mut all = Vec::new();
        for input in &self.given {
            let values = if self.columns().len() == 0 {
                Some(Vec::new())
            } else {
                self.values_above(input.name())
            };
            all.push((input.clone(), values.ok_or_else(|| misplaced(input.name()))?));
        }
        all.extend(files);
        // Hive leaves empty files, which are no Parquet or Avro.
        all.retain(|(input, _)| input.size() != Some(0));
        self.values =
            Some(self.typed(all.iter().map(|(input, values)| (input.name(), &values[..])))?);
        Ok(all.into_iter().map(|(input, _)| input).collect())
    }

    /// A row for the values of each partition, which comes with a name for messages.
    fn typed<'a>(
        &self,
        partitions: impl Iterator<Item = (&'a str, &'a [String])>,
    ) -> Result<RecordBatch, Error> {
        let layout = Layout::new(self.partitions.clone(), &Selection::All).map_err(Error::usage)?;
        let mut decoder = Decoder::new(&layout, Rules::DELIMITED).map_err(Error::usage)?;
        for (name, values) in partitions {
            let mut json = vec![b'{'];
            for (column, value) in self
                .columns()
                .zip(values)
                .filter(|(_, value)| !["", NULL_PARTITION].contains(&value.as_str()))
            {
                write::string(column.as_bytes(), &mut json);
                json.push(b':');
                write::string(value.as_bytes(), &mut json);
                json.push(b',');
            }
            json.pop_if(|last| *last == b',');
            json.push(b'}');
            let failed = |cause: Cause| {
                Error::usage(format!("{name}: in the partition column `{}`, {cause}", cause.field))
            };
            decoder.push(&json).map_err(failed)?;
        }
        Ok(decoder.finish()?)
    }

    /// The folders that stand for the partition with `values`, or why there is none.
    pub fn partition(&self, values: &[String]) -> Result<String, Error> {
        let typed = self.typed([("PARTITION", values)].into_iter())?;
        Ok(Partitions::of(&typed)?.path(0))
    }
}

fn unreadable(name: &str, cause: String) -> Error {
    Error::Read { name: name.to_owned(), source: std::io::Error::other(cause) }
}

/// The same for each name of a file in a folder, however that folder is spelt.
fn identity(file: &Target) -> Target {
    match file {
        Target::File(path)
            if let Some((Ok(folder), name)) =
                path.parent().map(Path::canonicalize).zip(path.file_name()) =>
        {
            Target::File(folder.join(name))
        }
        other => other.clone(),
    }
}

/// Rows of partition values, as the paths of their folders. A value has one spelling there, so
/// that `month=01` and `month=1` are known for the same.
struct Partitions<'a>(Vec<(String, &'a dyn Array, Cells<'a>)>);

impl<'a> Partitions<'a> {
    fn of(values: &'a RecordBatch) -> Result<Self, Error> {
        let columns =
            values.schema_ref().fields().iter().zip(values.columns()).map(|(field, array)| {
                Ok((
                    escape(field.name()),
                    &**array,
                    Cells::exact(field, array).map_err(Error::usage)?,
                ))
            });
        columns.collect::<Result<_, _>>().map(Self)
    }

    /// The path of each partition among so many `rows`, with the numbers of its own.
    fn groups(&self, rows: usize) -> impl Iterator<Item = (String, Vec<u32>)> {
        let (mut groups, mut key) = (foldhash::HashMap::<Vec<u8>, Vec<u32>>::default(), Vec::new());
        for row in 0..rows {
            key.clear();
            for (_, array, cells) in &self.0 {
                if array.is_valid(row) {
                    cells.write_text(row, &mut key);
                }
                // UTF-8 has no such byte.
                key.push(0xff);
            }
            match groups.get_mut(&key) {
                Some(own) => own.push(row as u32),
                None => _ = groups.insert(key.clone(), vec![row as u32]),
            }
        }
        groups.into_values().map(|own| (self.path(own[0] as usize), own))
    }

    fn path(&self, row: usize) -> String {
        let (mut path, mut text) = (String::new(), Vec::new());
        for (name, array, cells) in &self.0 {
            text.clear();
            if array.is_valid(row) {
                cells.write_text(row, &mut text);
            }
            let value = if text.is_empty() {
                NULL_PARTITION.to_owned()
            } else {
                escape(&String::from_utf8_lossy(&text))
            };
            path.extend([name, "=", &value, "/"]);
        }
        path
    }
}

/// With `%` and two digits for each character that Hive keeps out of a folder's name.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c.is_ascii_control() || "\"#%'*/:=?\\{[]^".contains(c) {
            true => escaped += &format!("%{:02X}", u32::from(c)),
            false => escaped.push(c),
        }
    }
    escaped
}

fn unescape(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        match part
            .split_at_checked(2)
            .and_then(|(digits, rest)| Some((u8::from_str_radix(digits, 16).ok()?, rest)))
        {
            Some((byte, rest)) => bytes.extend([byte].into_iter().chain(rest.bytes())),
            None => bytes.extend(b"%".iter().chain(part.as_bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
