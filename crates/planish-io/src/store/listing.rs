//! From a URL to the objects that it means: one, those under a folder, or the matches of a glob.

use std::io::ErrorKind;

use futures::{StreamExt, TryStreamExt, stream};
use glob::{MatchOptions, Pattern};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};

use super::failure::retrying;
use super::{Location, block_on, cause};
use crate::Error;
use crate::input::is_bookkeeping;

/// How many folders are listed at a time.
const LISTINGS: usize = 16;

const RULES: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

type Found = object_store::Result<Vec<ObjectMeta>>;

impl Location {
    /// The objects that it names, in the order of their names. A name that exists is no glob.
    pub(super) fn expand(&self) -> Result<Vec<ObjectMeta>, Error> {
        let refusal = match self.describe() {
            Ok(Some(object)) => return Ok(vec![object]),
            // S3 answers so for a folder's name, to one who may list only within the folder.
            Err(Error::Read { name, source }) if source.kind() == ErrorKind::PermissionDenied => {
                Some(Error::Read { name, source })
            }
            other => other.map(|_| None)?,
        };
        let (objects, path) = (self.below()?, self.path());
        if !objects.is_empty() || !is_glob(path.as_ref()) {
            return refusal.filter(|_| objects.is_empty()).map_or(Ok(objects), Err);
        }
        let (glob, store) = (Glob::new(&path), self.store()?);
        let glob = glob.map_err(|error| Error::usage(format!("{self}: {error}")))?;
        self.ask(|| glob.find(&*store)).map(in_order)
    }

    /// The object that it is, if there is one.
    pub(crate) fn describe(&self) -> Result<Option<ObjectMeta>, Error> {
        if self.is_folder() {
            return Ok(None);
        }
        let (store, path) = (self.store()?, self.path());
        self.ask(|| async {
            match store.head(&path).await {
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                found => found.map(Some),
            }
        })
    }

    /// The objects at any depth under it that are not hidden, in the order of their names.
    pub(crate) fn below(&self) -> Result<Vec<ObjectMeta>, Error> {
        let (store, folder) = (self.store()?, self.path());
        let mut objects: Vec<_> = self.ask(|| store.list(Some(&folder)).try_collect())?;
        objects.retain(|object| object.location != folder && is_shown(&object.location, &folder));
        Ok(in_order(objects))
    }

    fn ask<T: Send, Reply: Future<Output = object_store::Result<T>> + Send>(
        &self,
        request: impl Fn() -> Reply + Send,
    ) -> Result<T, Error> {
        block_on(retrying(self, request))
            .map_err(|error| Error::Read { name: self.to_string(), source: cause(error) })
    }
}

fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

fn is_shown(path: &Path, folder: &Path) -> bool {
    let is_hidden = |name: &str| is_bookkeeping(name.as_ref());
    path.prefix_match(folder).is_some_and(|mut parts| !parts.any(|part| is_hidden(part.as_ref())))
}

/// Also drops the empty objects that some programs put in S3 to stand for folders. The library
/// hides the slash that ends their keys, so they are known by holding others or having no extension.
fn in_order(mut objects: Vec<ObjectMeta>) -> Vec<ObjectMeta> {
    objects.sort_by(|a, b| b.location.parts().cmp(a.location.parts()));
    objects.dedup_by(|own, next| own.size == 0 && next.location.prefix_matches(&own.location));
    objects.retain(|object| object.size > 0 || object.location.extension().is_some());
    objects.reverse();
    objects
}

struct Glob {
    whole: Pattern,
    /// The folder before the first wildcard.
    start: Path,
    /// The patterns of the names below that folder, as far as the first `**`.
    levels: Vec<Pattern>,
}

impl Glob {
    fn new(path: &Path) -> Result<Self, glob::PatternError> {
        let start: Path = path.parts().take_while(|part| !is_glob(part.as_ref())).collect();
        let rest = path.parts().skip(start.parts().count());
        let levels = rest.take_while(|part| part.as_ref() != "**");
        let levels = levels.map(|part| Pattern::new(part.as_ref())).collect::<Result<_, _>>()?;
        Ok(Self { whole: Pattern::new(path.as_ref())?, start, levels })
    }

    /// Goes down a level at a time, so that a folder that cannot match is never listed.
    async fn find(&self, store: &dyn ObjectStore) -> Found {
        let (mut folders, mut objects) = (vec![self.start.clone()], Vec::new());
        for level in &self.levels {
            let list = |folder: Path| async move { store.list_with_delimiter(Some(&folder)).await };
            let mut lists = stream::iter(std::mem::take(&mut folders)).map(list).buffered(LISTINGS);
            let fits = |path: &Path| level.matches_with(path.filename().unwrap_or(""), RULES);
            while let Some(list) = lists.try_next().await? {
                folders.extend(list.common_prefixes.into_iter().filter(fits));
                objects.extend(list.objects.into_iter().filter(|own| self.takes(&own.location)));
            }
        }
        let list = |folder: Path| store.list(Some(&folder));
        let mut rest = stream::iter(folders).flat_map_unordered(LISTINGS, list);
        while let Some(object) = rest.try_next().await? {
            objects.extend(self.takes(&object.location).then_some(object));
        }
        Ok(objects)
    }

    /// Whether `path` matches, or is shown in a folder that does.
    fn takes(&self, path: &Path) -> bool {
        std::iter::successors(Some(path.clone()), Path::parent)
            .any(|above| self.whole.matches_with(above.as_ref(), RULES) && is_shown(path, &above))
    }
}
