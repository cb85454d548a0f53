//! Column names: the dotted path, with keys quoted only where two paths would share a name.

use std::collections::{HashMap, HashSet};

use planish_io::Error;

/// A distinct name for each of `paths`, which are distinct.
pub(super) fn column_names(paths: &[Vec<String>]) -> Vec<String> {
    /// What makes a key quoted, from the least to the most. At the last, no two paths can meet.
    const QUOTED: [&[char]; 3] = [&[], &['.'], &['.', '"']];
    let spell = |path: &[String], care: usize| {
        let key = |key: &String| {
            if key.contains(QUOTED[care]) {
                format!("\"{}\"", key.replace('"', "\"\""))
            } else {
                key.clone()
            }
        };
        path.iter().map(key).collect::<Vec<_>>().join(".")
    };
    let mut cares = vec![0; paths.len()];
    loop {
        let names: Vec<_> =
            paths.iter().zip(&cares).map(|(path, &care)| spell(path, care)).collect();
        let mut uses = HashMap::<&str, usize>::new();
        names.iter().for_each(|name| *uses.entry(name).or_default() += 1);
        let mut is_settled = true;
        for (name, care) in names.iter().zip(&mut cares) {
            if uses[name.as_str()] > 1 && *care + 1 < QUOTED.len() {
                (*care, is_settled) = (*care + 1, false);
            }
        }
        if is_settled {
            return names;
        }
    }
}

pub(super) fn check_distinct<'a>(mut names: impl Iterator<Item = &'a String>) -> Result<(), Error> {
    let mut seen = HashSet::new();
    let twice = names.find(|name| !seen.insert(*name));
    twice.map_or(Ok(()), |name| Err(Error::usage(format!("two columns are both named `{name}`"))))
}
