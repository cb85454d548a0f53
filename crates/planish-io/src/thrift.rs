//! Thrift types from files: IDL, or the classes that Thrift has generated from it.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use planish_schema::did_you_mean;
use planish_schema::thrift::{self, Types};
use zip::ZipArchive;

use crate::input::{Seekable, open_definition};
use crate::store::Location;
use crate::{Error, read_text};

/// A jar's entry could inflate without end.
const MAX_CLASS_SIZE: u64 = 16 << 20;

fn refuse(file: &Path, cause: impl Display) -> Error {
    Error::usage(format!("{}: {cause}", file.display()))
}

/// Reads the struct `name`, or else the one that no other holds, from an IDL file.
pub fn from_idl(file: &Path, name: Option<&str>) -> Result<Types, Error> {
    // Messages name the file, so a URL that holds a password is refused first.
    Location::parse(&file.to_string_lossy()).transpose()?;
    thrift::from_idl(file, name, &|file| read_text(file).map_err(io::Error::other))
        .map_err(Error::usage)
}

/// Reads the class `name` from `jar`, or else from the jars and folders on `CLASSPATH`. In a jar,
/// the name needs no package unless two structs have it, and an only struct needs no name.
pub fn from_jar(jar: Option<&Path>, name: Option<&str>) -> Result<Types, Error> {
    let paths = jar.map_or_else(class_path, |jar| vec![jar.to_owned()]);
    let mut places = paths.iter().map(|path| Classes::open(path)).collect::<Result<Vec<_>, _>>()?;
    let label = jar.unwrap_or("CLASSPATH".as_ref());
    let is_whole = |name: &&str| {
        load(&mut places, &format!("{}.class", name.replace('.', "/")))
            .is_ok_and(|class| class.is_some())
    };
    let name = match name.filter(is_whole) {
        Some(name) => name.to_owned(),
        None => choose(&mut places, name).map_err(|cause| refuse(label, cause))?,
    };
    thrift::from_classes(&name, &mut |entry| load(&mut places, entry))
        .map_err(|error| refuse(label, error))
}

/// The class file `entry`, from the first place that has it.
fn load(places: &mut [Classes], entry: &str) -> io::Result<Option<Vec<u8>>> {
    places.iter_mut().find_map(|place| place.read(entry).transpose()).transpose()
}

/// As to Java, `lib/*` is the jars in `lib`, and an entry that is not there is passed over.
fn class_path() -> Vec<PathBuf> {
    let entries = std::env::var_os("CLASSPATH").unwrap_or_default();
    let expand = |entry: PathBuf| match entry.parent().filter(|_| entry.ends_with("*")) {
        Some(folder) => {
            let files = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten();
            let is_jar = |file: &PathBuf| {
                file.extension().is_some_and(|ext| ext.eq_ignore_ascii_case("jar"))
            };
            let mut jars: Vec<_> = files.map(|file| file.path()).filter(is_jar).collect();
            jars.sort();
            jars
        }
        None => Vec::from_iter(entry.exists().then_some(entry)),
    };
    std::env::split_paths(&entries).flat_map(expand).collect()
}

/// The full name of the only struct in the jars that is called `name`.
fn choose(places: &mut [Classes], name: Option<&str>) -> Result<String, String> {
    let structs: Vec<_> = places.iter_mut().flat_map(Classes::structs).collect();
    let is_named = |full: &&String| name.is_none_or(|name| full.rsplit('.').next() == Some(name));
    match (&structs.iter().filter(is_named).map(String::as_str).collect::<Vec<_>>()[..], name) {
        ([only], _) => Ok((*only).to_owned()),
        ([], None) => Err("it has no class that Thrift has generated".to_owned()),
        ([], Some(name)) => Err(format!(
            "it has no class `{name}`{}",
            did_you_mean(name, structs.iter().map(String::as_str))
        )),
        (several, _) => {
            let more = if several.len() > 20 { ", ..." } else { "" };
            Err(format!(
                "name one of its structs with --type: {}{more}",
                several[..several.len().min(20)].join(", ")
            ))
        }
    }
}

enum Classes {
    Jar(ZipArchive<BufReader<Box<dyn Seekable>>>),
    Folder(PathBuf),
}

impl Classes {
    fn open(path: &Path) -> Result<Self, Error> {
        if path.is_dir() {
            return Ok(Self::Folder(path.to_owned()));
        }
        let file = BufReader::new(open_definition(path)?);
        ZipArchive::new(file)
            .map(Self::Jar)
            .map_err(|error| refuse(path, format!("it is no jar: {error}")))
    }

    fn read(&mut self, entry: &str) -> io::Result<Option<Vec<u8>>> {
        let class: Box<dyn Read> = match self {
            Self::Jar(jar) if jar.index_for_name(entry).is_some() => Box::new(jar.by_name(entry)?),
            Self::Folder(folder) if folder.join(entry).is_file() => {
                Box::new(File::open(folder.join(entry))?)
            }
            _ => return Ok(None),
        };
        let mut bytes = Vec::new();
        class.take(MAX_CLASS_SIZE).read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    }

    /// The full names of a jar's structs. Each has a class for its fields, so few must be opened.
    fn structs(&mut self) -> Vec<String> {
        let Self::Jar(jar) = self else { return Vec::new() };
        let outer = jar.file_names().filter_map(|entry| entry.strip_suffix("$_Fields.class"));
        let mut outer: Vec<_> =
            outer.filter(|name| !name.contains('$')).map(str::to_owned).collect();
        outer.retain(|name| {
            matches!(self.read(&format!("{name}.class")), Ok(Some(class)) if thrift::is_struct_class(&class))
        });
        outer.iter().map(|name| name.replace('/', ".")).collect()
    }
}
