//! Hive's dialect, scripts and tables.

mod ddl;
mod queries;
mod scripts;
mod writing;

use crate::support::{Folder, Ran};

const COMMAS: &str = "ROW FORMAT DELIMITED FIELDS TERMINATED BY ','";

impl Folder {
    /// Runs `script` as `job/script.hql`, with the words of `options`.
    fn hive(&self, options: &str, script: &str) -> Ran {
        std::fs::create_dir_all(self.path("job")).unwrap();
        std::fs::write(self.path("job/script.hql"), script).unwrap();
        self.run(format!("run job/script.hql {options}").trim())
    }

    /// Each file under `folder`, hidden ones too, as its own folder and its text.
    fn contents(&self, folder: &str) -> Vec<(String, String)> {
        let mut files = Vec::new();
        for entry in std::fs::read_dir(self.path(folder)).unwrap().map(Result::unwrap) {
            let name = format!("{folder}/{}", entry.file_name().display());
            match entry.path().is_dir() {
                true => files.extend(self.contents(&name)),
                false => files.push((folder.to_owned(), self.read(&name))),
            }
        }
        files.sort();
        files
    }
}

impl Ran {
    /// Each row as the values of its columns, with `|` between.
    #[track_caller]
    fn cells(&self) -> Vec<String> {
        let cell = |value: &serde_json::Value| {
            value.as_str().map_or_else(|| value.to_string(), str::to_owned)
        };
        let row = |row: &serde_json::Value| {
            row.as_object().unwrap().values().map(cell).collect::<Vec<_>>().join("|")
        };
        self.rows().as_array().unwrap().iter().map(row).collect()
    }
}
