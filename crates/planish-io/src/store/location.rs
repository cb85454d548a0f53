//! The URL of an object or a folder, and the client that reaches it.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use object_store::ObjectStore;
use object_store::path::Path;
use parking_lot::Mutex;
use url::Url;

use super::{PerProcess, cause};
use crate::Error;

/// An object or a folder in S3 or HDFS. It never holds a password.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    url: Url,
    path: Path,
}

impl Location {
    /// `None` unless `text` starts with `s3://`, `s3a://`, `s3n://` or `hdfs://`. As in AWS's and
    /// Hadoop's own commands, the path is taken as it stands: `%20` is not a space.
    pub fn parse(text: &str) -> Option<Result<Self, Error>> {
        let (scheme, rest) = text.split_once("://")?;
        let (scheme, is_built) = match &*scheme.to_ascii_lowercase() {
            "s3" | "s3a" | "s3n" => ("s3", cfg!(feature = "s3")),
            "hdfs" => ("hdfs", cfg!(feature = "hdfs")),
            _ => return None,
        };
        Some(match is_built {
            true => Self::new(scheme, rest),
            false => Err(Error::usage(format!(
                "{scheme}:// needs the cargo feature `{scheme}`, which this build lacks"
            ))),
        })
    }

    fn new(scheme: &str, rest: &str) -> Result<Self, Error> {
        let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
        let is_plain =
            |more: &str| host.chars().all(|own| own.is_ascii_alphanumeric() || more.contains(own));
        let (is_valid, expected) = match scheme {
            "s3" => (!host.is_empty() && is_plain(".-_"), "BUCKET/KEY"),
            _ => (is_plain(".-_:[]"), "HOST:PORT/PATH"),
        };
        // What is there in place of a host may be a password, so it is not shown.
        let url = Url::parse(&format!("{scheme}://{host}/")).ok().filter(|_| is_valid);
        let url = url.ok_or_else(|| {
            Error::usage(format!("expected {scheme}://{expected}, with no user name or password"))
        })?;
        let root = Self { url, path: Path::default() };
        let refuse = |cause| Error::usage(format!("{root}{path}: {cause}"));
        if scheme == "s3" && rest.contains("//") {
            return Err(refuse("a key with two slashes in a row is not supported"));
        }
        let mut parts = Vec::new();
        for part in path.split('/') {
            match part {
                "" | "." => {}
                ".." => _ = parts.pop(),
                _ => parts.push(part),
            }
        }
        let plain =
            Path::parse(parts.join("/")).map_err(|_| refuse("it has a control character"))?;
        let mut location = root.at(plain);
        if path.ends_with('/') && !location.is_folder() {
            location.url.set_path(&format!("{}/", location.url.path()));
        }
        Ok(location)
    }

    /// Its URL, with the path percent-encoded.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// Its path in [`Location::store`].
    pub fn path(&self) -> Path {
        self.path.clone()
    }

    /// What is called `name` in this folder. Slashes lead further down.
    pub fn join(&self, name: &str) -> Self {
        // What cannot be a path as it stands is escaped.
        let below = Path::parse(name).unwrap_or_else(|_| name.into());
        self.at(self.path.parts().chain(below.parts()).collect())
    }

    /// Another path in the same store.
    pub(crate) fn at(&self, path: Path) -> Self {
        let mut url = self.url.clone();
        url.set_path(&format!("/{}", path.as_ref().replace('%', "%25")));
        Self { url, path }
    }

    /// Whether it is written as only a folder can be.
    pub(crate) fn is_folder(&self) -> bool {
        self.url.path().ends_with('/')
    }

    pub(super) fn is_hdfs(&self) -> bool {
        self.url.scheme() == "hdfs"
    }

    /// The client of its bucket or name node, which all locations there share.
    pub fn store(&self) -> Result<Arc<dyn ObjectStore>, Error> {
        type Stores = HashMap<Location, Arc<dyn ObjectStore>>;
        static STORES: PerProcess<Mutex<Stores>> = PerProcess::new();
        let (root, mut stores) = (self.at(Path::default()), STORES.get(Mutex::default).lock());
        if let Some(store) = stores.get(&root) {
            return Ok(store.clone());
        }
        let store =
            root.connect().map_err(|error| Error::usage(format!("{self}: {}", cause(error))))?;
        Ok(stores.entry(root).or_insert(store).clone())
    }

    fn connect(&self) -> object_store::Result<Arc<dyn ObjectStore>> {
        match self.url.scheme() {
            #[cfg(feature = "s3")]
            "s3" => Ok(Arc::new(super::s3::connect(self.url.authority())?)),
            #[cfg(feature = "hdfs")]
            "hdfs" => Ok(Arc::new(
                hdfs_native_object_store::HdfsObjectStoreBuilder::new()
                    .with_url(self.url.as_str())
                    .with_io_runtime(super::runtime().handle().clone())
                    .build()?,
            )),
            scheme => unreachable!("`parse` refuses {scheme}://"),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let end = if self.is_folder() && !self.path.as_ref().is_empty() { "/" } else { "" };
        write!(f, "{}://{}/{}{end}", self.url.scheme(), self.url.authority(), self.path)
    }
}
