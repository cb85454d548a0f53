//! The inputs that an `ioConfig` names.

use std::path::PathBuf;

use planish_io::{Error, Input, locate};

use super::part::Part;

/// Something that stands for the inputs in a plan. No file is looked at.
pub(super) fn sketch(io: &Part) -> Result<Vec<Input>, Error> {
    let source = io.at("inputSource");
    let names = [io.at("topic"), io.at("stream"), source.at("baseDir"), source.at("type")];
    let name = names.iter().find_map(|name| name.value.as_str()).unwrap_or("the source");
    Ok(vec![Input::from_bytes(name, Vec::new())])
}

pub(super) fn inputs(io: &Part) -> Result<Vec<Input>, Error> {
    let source = io.object("inputSource")?;
    let unsupported =
        |part: Part| Error::usage(format!("{}; name files with --input", part.unsupported()));
    if let Some(other) = io.at("firehose").if_set().filter(|_| !source.is_set()) {
        return Err(other.error("reading it is not supported; name files with --input"));
    }
    match source.at("type").needed_text()? {
        "inline" => {
            Ok(vec![Input::from_bytes("inline", source.at("data").needed_text()?.to_owned())])
        }
        "local" => local(&source),
        "s3" | "hdfs" => stored(&source),
        _ => Err(unsupported(source.at("type"))),
    }
}

/// Objects, and folders of them, in S3 or HDFS.
fn stored(source: &Part) -> Result<Vec<Input>, Error> {
    source.refuse(&["objectGlob", "filter", "properties", "endpointConfig"])?;
    let object = |own: &Part| {
        Ok(format!("s3://{}/{}", own.at("bucket").needed_text()?, own.at("path").needed_text()?))
    };
    let paths = match source.at("paths").value.as_str() {
        Some(listed) => listed.split(',').map(|path| path.trim().to_owned()).collect(),
        None => source.at("paths").names()?,
    };
    // A path with no name node is on the default one.
    let paths = paths
        .into_iter()
        .map(|path| if path.starts_with('/') { format!("hdfs://{path}") } else { path });
    let prefixes = source
        .at("prefixes")
        .names()?
        .into_iter()
        .map(|own| if own.ends_with('/') { own } else { own + "*" });
    let urls = paths
        .chain(prefixes)
        .chain(source.at("uris").names()?)
        .chain(source.at("objects").each(object)?);
    let inputs = urls.map(|url| locate(url.as_ref())).collect::<Result<Vec<_>, _>>()?.concat();
    if inputs.is_empty() { Err(source.error("there is no file to read")) } else { Ok(inputs) }
}

fn local(source: &Part) -> Result<Vec<Input>, Error> {
    let mut paths = Vec::new();
    if let Some(folder) = source.at("baseDir").text()? {
        let filter = source.at("filter");
        let wildcards =
            fancy_regex::escape(filter.needed_text()?).replace(r"\*", ".*").replace(r"\?", ".");
        let names = planish_engine::path::compile_regex(&wildcards, true);
        let names = names.map_err(|cause| filter.error(cause))?;
        for entry in walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name() {
            let entry = entry.map_err(|error| source.at("baseDir").error(error))?;
            let is_named = names.is_match(&*entry.file_name().to_string_lossy()).unwrap_or(false);
            paths.extend((is_named && entry.file_type().is_file()).then(|| entry.into_path()));
        }
    }
    paths.extend(source.at("files").names()?.into_iter().map(PathBuf::from));
    if paths.is_empty() {
        return Err(source.error("there is no file to read"));
    }
    let (mut inputs, mut seen) = (Vec::new(), std::collections::HashSet::new());
    for path in paths.iter().filter(|path| seen.insert(path.canonicalize().unwrap_or(path.into())))
    {
        if path.extension().is_some_and(|end| ["bz2", "xz", "zip"].iter().any(|own| end == *own)) {
            return Err(
                source.error(format!("the compression of {} is not supported", path.display()))
            );
        }
        inputs.extend(locate(path)?.into_iter().filter(|input| input.size() != Some(0)));
    }
    Ok(inputs)
}
