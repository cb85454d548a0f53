//! How records are read: an `inputFormat`, or in the older form a `parser`.

use std::path::Path as FilePath;
use std::sync::Arc;

use planish_decode::{CsvDialect, Rules};
use planish_engine::path::Selector;
use planish_engine::{InputFormat, Source, Typing};
use planish_io::{Error, thrift};
use planish_schema::avro::Writer;
use planish_schema::{Path, Step};
use planish_sql::druid::Extractor;

use super::columns::check_distinct;
use super::part::Part;
use crate::Setup;

pub(super) struct Format<'a> {
    /// The input format without its wrappers, or the `parseSpec`.
    pub part: Part<'a>,
    /// What names the format, and what holds its Thrift class.
    kind: Part<'a>,
    owner: Part<'a>,
}

impl<'a> Format<'a> {
    pub fn of(schema: &Part<'a>, io: &Part<'a>) -> Result<Self, Error> {
        let (mut part, parser) = (io.object("inputFormat")?, schema.object("parser")?);
        if part.is_set() || !parser.is_set() {
            // A file has no key, header or time of arrival, so the wrapper's columns are null.
            while matches!(part.at("type").needed_text()?, "kafka" | "kinesis") {
                part = part.object("valueFormat")?;
            }
            return Ok(Self { kind: part.at("type"), owner: part.clone(), part });
        }
        let part = parser.object("parseSpec")?;
        let kind = match parser.at("type").text()? {
            Some("string") | None => part.at("format"),
            Some("thrift") => parser.at("type"),
            Some(_) => return Err(parser.at("type").unsupported()),
        };
        if parser.at("encoding").text()?.is_some_and(|name| !name.eq_ignore_ascii_case("UTF-8")) {
            return Err(parser.at("encoding").unsupported());
        }
        Ok(Self { part, kind, owner: parser })
    }

    /// The source, with no input yet.
    pub fn source(&self, setup: &Setup) -> Result<Source, Error> {
        let mut source =
            Source { max_record_size: setup.max_record_size, ..Source::new(Vec::new()) };
        self.part.refuse(&["featureSpec", "schema", "binaryAsString", "extractUnionsByType"])?;
        match self.kind.needed_text()? {
            "thrift" => {
                (source.format, source.typing) = (InputFormat::Thrift, Some(self.thrift(setup)?))
            }
            _ if setup.schema.is_some() => {
                return Err(self.kind.error("--schema is only for the format `thrift`"));
            }
            "json" => {}
            "avro_ocf" => source.format = InputFormat::Avro,
            "avro_stream" => {
                (source.format, source.writer) = (InputFormat::AvroMessages, self.writer()?)
            }
            name @ ("csv" | "tsv") => {
                (source.format, source.csv) = (InputFormat::Csv, Some(self.dialect(name == "csv")?))
            }
            _ => return Err(self.kind.unsupported()),
        }
        Ok(source)
    }

    /// The schema of Avro messages, unless a registry has it.
    fn writer(&self) -> Result<Option<Arc<Writer>>, Error> {
        let decoder = self.part.object("avroBytesDecoder")?;
        let schema = decoder.at("schema");
        match decoder.at("type").needed_text()? {
            "schema_registry" => Ok(None),
            "schema_inline" => Ok(Some(
                Writer::parse(&schema.value.to_string())
                    .map_err(|error| schema.error(error))?
                    .into(),
            )),
            _ => Err(decoder.at("type").unsupported()),
        }
    }

    fn thrift(&self, setup: &Setup) -> Result<Typing, Error> {
        let class = self.owner.at("thriftClass").needed_text()?;
        let types = match setup.schema.as_deref() {
            Some(file) if file.extension().is_none_or(|end| !end.eq_ignore_ascii_case("jar")) => {
                thrift::from_idl(file, class.rsplit(['.', '$']).next())
            }
            jar => {
                let own = self.owner.at("thriftJar").text()?.map(FilePath::new);
                thrift::from_jar(jar.or(own), Some(class))
            }
        };
        Ok(Typing { schema: Arc::new(types?.into_druid_schema()), rules: Rules::READER })
    }

    fn dialect(&self, is_csv: bool) -> Result<CsvDialect, Error> {
        let (part, delimiter) = (&self.part, self.part.at("delimiter"));
        let separator = match delimiter.text()?.map(str::as_bytes) {
            _ if is_csv => b',',
            None | Some([]) => b'\t',
            Some([byte]) if !b"\r\n".contains(byte) => *byte,
            Some(_) => return Err(delimiter.error("only one ASCII character is supported")),
        };
        let columns = part.at("columns").names()?;
        let has_header =
            part.at("findColumnsFromHeader").flag(false)? || part.at("hasHeaderRow").flag(false)?;
        if columns.is_empty() && !has_header {
            return Err(part.error("it needs `columns` or `findColumnsFromHeader`"));
        }
        check_distinct(columns.iter().map(String::as_str), "input column")?;
        let list_separator = part.at("listDelimiter").text()?.filter(|text| !text.is_empty());
        Ok(CsvDialect {
            separator,
            has_quotes: is_csv,
            skipped_lines: part.at("skipHeaderRows").count()?.unwrap_or(0),
            columns: (!has_header).then_some(columns),
            list_separator: list_separator.unwrap_or("\u{1}").to_owned(),
            has_numbers: part.at("tryParseNumbers").flag(false)?,
            hive: None,
        })
    }

    pub fn discovers_keys(&self) -> Result<bool, Error> {
        self.part.object("flattenSpec")?.at("useFieldDiscovery").flag(true)
    }

    pub fn fields(&self) -> Result<Vec<(String, Extractor)>, Error> {
        let fields = self.part.object("flattenSpec")?.at("fields").each(field)?;
        check_distinct(fields.iter().map(|field| &*field.0), "flatten field")?;
        Ok(fields)
    }
}

fn field(entry: &Part) -> Result<(String, Extractor), Error> {
    let by_keys = |keys: Vec<String>| {
        Extractor::Path(Path::of_steps(
            keys.join("."),
            keys.into_iter().map(Step::Member).collect(),
        ))
    };
    let name = entry.value.as_str().map_or_else(|| entry.at("name").needed_text(), Ok)?;
    let (expr, nodes) = (entry.at("expr"), entry.at("nodes"));
    let extractor = match entry.at("type").text()?.map(str::to_ascii_lowercase).as_deref() {
        Some("root") | None => by_keys(vec![expr.text()?.unwrap_or(name).to_owned()]),
        Some("tree") if nodes.names()?.is_empty() => return Err(nodes.missing()),
        Some("tree") => by_keys(nodes.names()?),
        Some("path") => {
            let path = Path::json_path(expr.needed_text()?)
                .and_then(|path| Selector::check(&path).map(|()| path));
            let name = planish_schema::printable(name);
            let bad = |error| Error::Usage(format!("the field `{name}`: bad path: {error}"));
            Extractor::Path(path.map_err(bad)?)
        }
        Some("jq") => Extractor::Jq(expr.parse()?),
        Some(_) => return Err(entry.at("type").unsupported()),
    };
    Ok((name.to_owned(), extractor))
}
