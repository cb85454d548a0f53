//! The files that enter a flow, with their attributes.

use std::cell::Cell;
use std::path::Path;
use std::time::Duration;

use fancy_regex::Regex;
use planish_engine::path::java_regex;
use planish_io::{Error, Input, locate};
use uuid::Uuid;

use super::flow::{Component, Flow, Kind, Role};
use super::kafka;
use super::properties::{Attribute, Attributes, Properties};
use crate::Setup;

pub(super) const CUSTOM_TEXT: [&str; 2] = ["generate-ff-custom-text", "Custom Text"];

/// How many files GenerateFlowFile may make at a time.
const MAX_BATCH: usize = 10_000;

pub(super) struct File {
    pub input: Input,
    pub attributes: Attributes,
}

impl File {
    /// `root` is the folder that the attribute `path` counts from. What is no file gets a new name.
    fn new(input: Input, root: Option<&Path>) -> Self {
        let uuid = Uuid::new_v4().to_string();
        let path = input.path().or(input.location().map(|_| input.name().as_ref()));
        let name = path
            .and_then(Path::file_name)
            .map_or(uuid.clone(), |name| name.to_string_lossy().into());
        let folder = path.and_then(Path::parent);
        let below = folder.zip(root).and_then(|(folder, root)| folder.strip_prefix(root).ok());
        let spelt = |folder: Option<&Path>| {
            format!("{}/", folder.filter(|folder| *folder != "").unwrap_or(".".as_ref()).display())
        };
        let absolute = folder.and_then(|folder| match input.path() {
            Some(_) => std::path::absolute(Path::new(".").join(folder)).ok(),
            None => Some(folder.to_owned()),
        });
        let attributes = [
            ("filename", name),
            ("path", spelt(below)),
            ("absolute.path", spelt(absolute.as_deref())),
            ("uuid", uuid),
        ];
        let attribute =
            |(key, value): (&str, String)| (key.to_owned(), Attribute { value, is_data: true });
        Self { attributes: attributes.map(attribute).into(), input }
    }
}

/// Has `read` look at the properties of a source, which no file has reached yet.
fn with_properties<T>(
    component: &Component,
    setup: &Setup,
    read: impl FnOnce(&Properties) -> T,
) -> T {
    read(&Properties {
        component,
        attributes: &Attributes::new(),
        setup,
        has_used_data: &Cell::new(false),
    })
}

/// An empty file that stands for any of the source's.
pub(super) fn any_file(source: &Component, setup: &Setup) -> File {
    let place = with_properties(source, setup, |own| {
        own.get(&["Input Directory", "topic", "Topics"]).ok().flatten()
    });
    let name = match (&setup.inputs, source.role, place) {
        (Some(_), ..) => "the input".to_owned(),
        (_, Role::Processor(Kind::GetFile), Some(folder)) => format!("each file in {folder}"),
        (_, _, Some(topic)) => format!("the topic {topic}"),
        _ => format!("the text of `{}`", source.name),
    };
    let mut file = File::new(Input::from_bytes(name, ""), None);
    file.attributes
        .insert("filename".to_owned(), Attribute { value: "FILENAME".to_owned(), is_data: true });
    file
}

pub(super) fn files(flow: &Flow, source: &Component, setup: &Setup) -> Result<Vec<File>, Error> {
    with_properties(source, setup, |own| match (&setup.inputs, source.role) {
        (Some(inputs), _) => {
            Ok(inputs.iter().map(|input| File::new(input.clone(), None)).collect())
        }
        (None, Role::Processor(Kind::GetFile)) => listed(own),
        (None, Role::Processor(Kind::ConsumeKafka)) => {
            Ok(vec![File::new(kafka::consumed(flow, own)?, None)])
        }
        (None, _) => generated(own),
    })
}

fn generated(own: &Properties) -> Result<Vec<File>, Error> {
    let Some(text) = own.get(&CUSTOM_TEXT)? else {
        return own.refuse(
            CUSTOM_TEXT[1],
            "without it the files are random bytes; give data with --input",
        );
    };
    let count = own
        .or(&["Batch Size"], "1")?
        .and_then(|count| count.trim().parse().ok())
        .filter(|count| *count <= MAX_BATCH);
    let Some(count) = count else {
        return own.refuse("Batch Size", "it must be a number up to 10,000");
    };
    let input = Input::from_bytes(&own.component.name, text);
    Ok(std::iter::repeat_n(input, count).map(|input| File::new(input, None)).collect())
}

/// The regular expression of the property `key`, for whole names.
pub(super) fn pattern(own: &Properties, key: &str) -> Result<Option<Regex>, Error> {
    let compile = |pattern: String| {
        Regex::new(&format!(r"\A(?:{})\z", java_regex(&pattern)))
            .or_else(|error| own.refuse(key, error))
    };
    own.get(&[key])?.map(compile).transpose()
}

/// What GetFile would take now. It is never deleted.
fn listed(own: &Properties) -> Result<Vec<File>, Error> {
    let root = own.needed(&["Input Directory"])?;
    let root = Path::new(&root);
    let (names, folders) = (pattern(own, "File Filter")?, pattern(own, "Path Filter")?);
    let shows_hidden = !own.flag(&["Ignore Hidden Files"], true)? && names.is_some();
    let sizes = size(own, "Minimum File Size")?.unwrap_or(0)
        ..=size(own, "Maximum File Size")?.unwrap_or(u64::MAX);
    let ages = age(own, "Minimum File Age")?.unwrap_or_default()
        ..=age(own, "Maximum File Age")?.unwrap_or(Duration::MAX);
    let depth = if own.flag(&["Recurse Subdirectories"], true)? { usize::MAX } else { 1 };
    if !root.is_dir() {
        return own.refuse(
            "Input Directory",
            format!("there is no folder {}; --input names other files", root.display()),
        );
    }

    let unreadable = |error: walkdir::Error| Error::Read {
        name: root.display().to_string(),
        source: error.into(),
    };
    let fits = |pattern: &Option<Regex>, text: &str| {
        pattern.as_ref().is_none_or(|pattern| pattern.is_match(text).is_ok_and(|fits| fits))
    };
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(root).max_depth(depth).follow_links(true).sort_by_file_name()
    {
        let entry = entry.map_err(unreadable)?;
        let (metadata, name) =
            (entry.metadata().map_err(unreadable)?, entry.file_name().to_string_lossy());
        let below = entry.path().parent().and_then(|folder| folder.strip_prefix(root).ok());
        let age = metadata.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default();
        if metadata.is_file()
            && (shows_hidden || !name.starts_with('.'))
            && fits(&names, &name)
            && below.is_none_or(|below| below == "" || fits(&folders, &below.to_string_lossy()))
            && sizes.contains(&metadata.len())
            && ages.contains(&age)
        {
            files.extend(
                locate(entry.path())?.into_iter().map(|input| File::new(input, Some(root))),
            );
        }
    }
    Ok(files)
}

/// NiFi's kilobyte is 1,024 bytes.
pub(super) fn size(own: &Properties, key: &str) -> Result<Option<u64>, Error> {
    let parse = |text: String| {
        parse_size::Config::new()
            .with_binary()
            .parse_size(text)
            .or_else(|_| own.refuse(key, "expected a size, such as 10 MB"))
    };
    own.get(&[key])?.map(parse).transpose()
}

fn age(own: &Properties, key: &str) -> Result<Option<Duration>, Error> {
    const UNITS: [(&str, f64); 7] = [
        ("ms", 1e-3),
        ("mil", 1e-3),
        ("s", 1.0),
        ("m", 60.0),
        ("h", 3600.0),
        ("d", 86400.0),
        ("w", 604800.0),
    ];
    let parse = |text: &str| {
        let (count, unit) = text.split_at(text.find(char::is_alphabetic)?);
        let (_, seconds) = UNITS.iter().find(|known| unit.to_lowercase().starts_with(known.0))?;
        Duration::try_from_secs_f64(count.trim().parse::<f64>().ok()? * seconds).ok()
    };
    own.get(&[key])?
        .map(|text| {
            parse(&text).map_or_else(|| own.refuse(key, "expected a period, such as 5 sec"), Ok)
        })
        .transpose()
}
