//! A table that a script has declared: its columns, the form of its files, and where they are.

use std::sync::Arc;

use arrow_schema::Fields;
use planish_engine::{Source, Store};
use planish_io::{Error, Input, Scratch, Target, read_text};
use planish_schema::hive::{self, Column, type_name};
use planish_schema::{Layout, Scalar, Schema, Selection, Type, avro, did_you_mean};
use planish_sql::hive::{Assignment, Origin};

use super::statement::Partition;
use super::storage::Storage;

#[derive(Clone, Debug)]
pub(super) struct Table {
    pub declared: hive::Table,
    pub storage: Storage,
    pub files: planish_engine::Table,
    /// Whether the user's files have taken the place of those that the script gives it.
    pub is_replaced: bool,
    /// Whether a statement so far has given it rows, and whether none has read them since.
    pub is_filled: bool,
    pub is_unread: bool,
}

/// A path or URL of a script. `file:` is Hadoop's name for this machine.
pub(super) fn local(path: &str) -> &str {
    let Some(rest) = path.strip_prefix("file:") else { return path };
    rest.strip_prefix("//").filter(|path| path.starts_with('/')).unwrap_or(rest)
}

pub(super) fn folder(location: &str) -> Result<Target, Error> {
    match Target::parse(local(location).as_ref())? {
        Target::File(path) if path.is_file() => {
            Err(Error::usage(format!("{location} is a file, and a table is a folder")))
        }
        Target::File(path) if location.contains(['*', '?']) && !path.is_dir() => {
            Err(Error::usage(format!("{location} has wildcards, and a table is a folder")))
        }
        folder @ (Target::File(_) | Target::Remote(_)) if !location.trim().is_empty() => Ok(folder),
        _ => Err(Error::usage("a location must name a folder")),
    }
}

pub(super) fn refuse_streams<'a>(inputs: impl IntoIterator<Item = &'a Input>) -> Result<(), Error> {
    let stream = inputs.into_iter().find(|input| input.inbox().is_some());
    stream.map_or(Ok(()), |input| {
        Err(Error::usage(format!("{} is a stream, which cannot fill a Hive table", input.name())))
    })
}

/// Gives `table` the columns of some rows.
pub(super) fn with_columns(table: &mut hive::Table, fields: &Fields) {
    let mut schema = Schema::from_arrow(fields);
    retype(&mut schema, &|ty| {
        matches!(ty, Type::Any | Type::Scalar(Scalar::Null)).then_some(Scalar::Text)
    });
    let columns = schema[schema.root].fields.iter().zip(fields).map(|(own, field)| {
        let mut own = own.clone();
        (own.name, own.slot.nullable) = (own.name.to_lowercase(), true);
        Column { field: own, type_name: type_name(field.data_type()), comment: String::new() }
    });
    (table.columns, table.records) = (columns.collect(), schema.records);
}

/// Replaces each type, at any depth, for which `new` has another.
fn retype(schema: &mut Schema, new: &dyn Fn(&Type) -> Option<Scalar>) {
    for field in schema.records.iter_mut().flat_map(|record| &mut record.fields) {
        let mut ty = &mut field.slot.ty;
        while let Type::List(inner) | Type::Map(inner) = ty {
            ty = &mut inner.ty;
        }
        new(ty).into_iter().for_each(|scalar| *ty = Type::Scalar(scalar));
    }
}

/// The columns of an Avro table that names a schema for them.
fn avro_columns(table: &hive::Table) -> Result<Option<Fields>, Error> {
    let text =
        match ["avro.schema.literal", "avro.schema.url"].map(|name| table.format.property(name)) {
            [Some(literal), _] => literal.to_owned(),
            [_, Some(url)] => read_text(local(url).as_ref())?,
            _ => return Ok(None),
        };
    let layout =
        avro::parse(&text, None).and_then(|schema| Layout::new(schema.into(), &Selection::All));
    Ok(Some(
        layout.map_err(|error| Error::usage(format!("in its Avro schema, {error}")))?.root.fields(),
    ))
}

impl Table {
    /// A table with no `LOCATION` lasts as long as the script.
    pub fn new(mut declared: hive::Table) -> Result<Self, Error> {
        let storage = Storage::of(&declared).map_err(Error::usage)?;
        if let (Storage::Avro, Some(fields)) = (&storage, avro_columns(&declared)?) {
            with_columns(&mut declared, &fields);
        }
        if declared.columns.is_empty() {
            return Err(Error::usage(format!("`{}` has no columns", declared.name)));
        }
        storage.settle(&mut declared).map_err(Error::usage)?;
        let is_plain = |ty: &Type| matches!(ty, Type::Scalar(own) if !matches!(own, Scalar::Bytes | Scalar::Timestamp { .. }));
        if let Some(odd) =
            declared.partitions.iter().find(|column| !is_plain(&column.field.slot.ty))
        {
            return Err(Error::usage(format!(
                "a partition of the type {}, such as `{}`, is not supported",
                odd.type_name, odd.field.name
            )));
        }
        let (folder, scratch) = match &declared.location {
            Some(location) => (storage.check_known().and_then(|()| folder(location))?, None),
            None => {
                let scratch = Scratch::new().map_err(|source| Error::Write {
                    name: "a temporary folder".to_owned(),
                    source,
                })?;
                (Target::File(scratch.path().to_owned()), Some(Arc::new(scratch)))
            }
        };
        let by_position = declared
            .format
            .property("parquet.column.index.access")
            .is_some_and(|own| own.eq_ignore_ascii_case("true"));
        let mut files =
            planish_engine::Table::new(folder, declared.schema(&declared.partitions).into());
        (files.by_position, files.scratch) = (by_position, scratch);
        Ok(Self {
            declared,
            storage,
            files,
            is_replaced: false,
            is_filled: false,
            is_unread: false,
        })
    }

    pub fn is_temporary(&self) -> bool {
        self.files.scratch.is_some()
    }

    /// Makes `inputs` files of a temporary table, where they are.
    pub fn give(&mut self, inputs: Vec<Input>) -> Result<(), Error> {
        refuse_streams(&inputs)?;
        self.files.given.extend(inputs);
        self.is_filled = true;
        self.storage.check_known()
    }

    pub fn source(&self) -> Source {
        Source { table: Some(self.files.clone()), ..self.storage.source(&self.declared) }
    }

    /// For each partition column, its value if `partition` states one.
    fn stated(&self, partition: &Partition) -> Result<Vec<Option<String>>, Error> {
        let names = || self.declared.partitions.iter().map(|column| column.field.name.as_str());
        if let Some((name, _)) = partition.iter().find(|(name, _)| names().all(|own| own != name)) {
            let cause = format!(
                "`{}` has no partition column `{name}`{}",
                self.declared.name,
                did_you_mean(name, names())
            );
            return Err(Error::usage(cause));
        }
        Ok(names()
            .map(|name| partition.iter().find(|own| own.0 == name).and_then(|own| own.1.clone()))
            .collect())
    }

    /// The value of every partition column, all of which `partition` must state.
    pub fn values(&self, partition: &Partition) -> Result<Vec<String>, Error> {
        let values: Option<Vec<_>> = self.stated(partition)?.into_iter().collect();
        let values = values.ok_or_else(|| {
            Error::usage(format!("each partition column of `{}` needs a value", self.declared.name))
        })?;
        self.files.partition(&values).map(|_| values)
    }

    /// How a statement that names `partition` changes the files.
    pub fn store(&mut self, partition: &Partition, replaces: bool) -> Result<Store, Error> {
        if replaces && !self.files.given.is_empty() && !self.declared.partitions.is_empty() {
            return Err(Error::usage(
                "partitions that come from the command line cannot be overwritten",
            ));
        }
        self.files.given.retain(|_| !replaces);
        self.is_filled = true;
        let is_whole = self.stated(partition)?.iter().all(Option::is_some);
        let partition = is_whole.then(|| self.values(partition)).transpose()?;
        Ok(Store {
            table: self.files.clone(),
            encoding: self.storage.encoding(),
            replaces,
            partition,
        })
    }

    /// The step that makes a query's rows the table's. They have the `listed` columns, or else all,
    /// and then the partition columns that `partition` gives no value. With `is_stored`, they are
    /// on their way to its files, in which a geometry is only bytes unless they hold features.
    pub fn assignment(
        &self,
        partition: &Partition,
        listed: Option<&[String]>,
        is_stored: bool,
    ) -> Result<Assignment, Error> {
        let hive::Table { columns, partitions, name, .. } = &self.declared;
        let mut schema = self.declared.schema(columns.iter().chain(partitions));
        retype(&mut schema, &|ty| match ty {
            Type::Scalar(Scalar::Bytes) if self.storage.has_features() => {
                Some(Scalar::Geometry(Default::default()))
            }
            Type::Scalar(Scalar::Geometry(_)) if is_stored && !self.storage.has_features() => {
                Some(Scalar::Bytes)
            }
            Type::Union(_) => Some(Scalar::Text),
            _ => None,
        });
        let layout = Layout::new(schema.into(), &Selection::All).map_err(Error::usage)?;
        let stated = columns.iter().map(|_| None).chain(self.stated(partition)?);
        let all: Vec<_> =
            layout.root.columns.into_iter().map(|(_, column)| column).zip(stated).collect();
        let open: Vec<_> = all
            .iter()
            .filter(|(_, value)| value.is_none())
            .map(|(column, _)| column.field.name().clone())
            .collect();
        let mut order = listed.unwrap_or(&open).to_vec();
        if let Some(own) = order.iter().find(|own| !open.contains(own)) {
            return Err(Error::usage(format!(
                "`{name}` has no column `{own}`{}",
                did_you_mean(own, open.iter().map(String::as_str))
            )));
        }
        order.extend(
            open[columns.len()..]
                .iter()
                .filter(|own| listed.is_some_and(|listed| !listed.contains(own)))
                .cloned(),
        );
        let assigned = all.into_iter().map(|(column, value)| {
            let position = order.iter().position(|own| own == column.field.name());
            (column, position.map_or(Origin::Constant(value), Origin::Position))
        });
        Ok(Assignment(assigned.collect()))
    }
}
