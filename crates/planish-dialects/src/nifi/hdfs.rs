//! Where PutHDFS writes.

use planish_io::{Error, read_text};

use super::properties::Properties;

const RESOURCES: &str = "Hadoop Configuration Resources";

/// What would make the files other than planish writes them.
const UNSUPPORTED: [&str; 3] = ["Permissions umask", "Remote Owner", "Remote Group"];

/// The URL of `directory`, or its path if Hadoop is set to use local files.
pub(super) fn folder(own: &Properties, directory: &str) -> Result<String, Error> {
    own.choice(&["Compression codec"], &["NONE"])?;
    for key in UNSUPPORTED {
        if own.get(&[key])?.is_some() {
            return own.refuse(key, "it is not supported");
        }
    }
    let url = match directory {
        _ if directory.contains("://") => directory.to_owned(),
        _ if directory.starts_with('/') => file_system(own)? + directory,
        _ => return own.refuse("Directory", "expected an absolute path or a URL"),
    };
    Ok(url.strip_prefix("file://").unwrap_or(&url).to_owned())
}

/// The last `fs.defaultFS` in the processor's files. A URL with no host leaves it to the client.
fn file_system(own: &Properties) -> Result<String, Error> {
    let mut url = "hdfs://".to_owned();
    for file in own.get(&[RESOURCES])?.iter().flat_map(|files| files.split(',')).map(str::trim) {
        let text = read_text(file.as_ref()).map_err(|error| own.at(RESOURCES, error))?;
        let site = roxmltree::Document::parse(&text)
            .or_else(|error| own.refuse(RESOURCES, format!("{file}: {error}")))?;
        for property in site.descendants().filter(|node| node.has_tag_name("property")) {
            let child = |tag| property.children().find(|node| node.has_tag_name(tag))?.text();
            if let Some("fs.defaultFS" | "fs.default.name") = child("name").map(str::trim)
                && let Some(value) = child("value").map(str::trim)
            {
                url = value.strip_suffix('/').unwrap_or(value).to_owned();
            }
        }
    }
    Ok(url)
}
