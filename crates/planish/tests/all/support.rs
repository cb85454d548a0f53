//! Runs the real binary in a folder of its own.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

/// A folder, and the variables that planish gets there.
pub struct Folder(tempfile::TempDir, Vec<(String, String)>);

/// How a run ended.
#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

/// A folder that holds `content` as `in.json`.
pub fn input(content: impl AsRef<[u8]>) -> Folder {
    Folder::new().with("in.json", content)
}

/// An Avro record with these fields.
pub fn record(fields: &str) -> String {
    format!(r#"{{"type": "record", "name": "r", "fields": [{fields}]}}"#)
}

pub fn parse_lines(text: &[u8]) -> Vec<Value> {
    let lines = text.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
    lines.map(|line| serde_json::from_slice(line).unwrap()).collect()
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap(), Vec::new())
    }

    pub fn env(mut self, variables: &[(impl ToString, impl ToString)]) -> Self {
        self.1.extend(variables.iter().map(|(name, value)| (name.to_string(), value.to_string())));
        self
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn lines(&self, name: &str) -> Vec<Value> {
        parse_lines(self.read(name).as_bytes())
    }

    /// The names of the files in it, hidden ones too.
    pub fn names(&self) -> Vec<String> {
        let name = |entry: std::io::Result<std::fs::DirEntry>| entry.unwrap().file_name();
        let entries = std::fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> = entries.map(|entry| name(entry).into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_planish"));
        command.args(args).current_dir(&self.0).envs(self.1.iter().cloned());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs planish with the words of `line`.
    pub fn run(&self, line: &str) -> Ran {
        self.pipe(line, "")
    }

    /// Runs `query` as `planish sql`, with the words of `options`.
    pub fn sql(&self, options: &str, query: &str) -> Ran {
        let args: Vec<_> =
            ["sql", "-e", query].into_iter().chain(options.split_whitespace()).collect();
        self.run_args(&args, b"")
    }

    pub fn pipe(&self, line: &str, stdin: impl AsRef<[u8]>) -> Ran {
        self.run_args(&line.split(' ').collect::<Vec<_>>(), stdin.as_ref())
    }

    pub fn run_args(&self, args: &[&str], stdin: &[u8]) -> Ran {
        let mut child = self.command(args).spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            // A run that fails need not read all of it.
            scope.spawn(move || _ = pipe.write_all(stdin));
            Ran::of(child)
        })
    }
}

impl Ran {
    /// Waits for `child` to end.
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        Self { status: output.status.code(), stdout: output.stdout, stderr }
    }

    /// Standard output, of a run that must have ended well.
    #[track_caller]
    pub fn text(&self) -> &str {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        str::from_utf8(&self.stdout).unwrap()
    }

    #[track_caller]
    pub fn rows(&self) -> Value {
        parse_lines(self.text().as_bytes()).into()
    }

    /// The values of one column.
    #[track_caller]
    pub fn column(&self, name: &str) -> Value {
        parse_lines(self.text().as_bytes()).iter().map(|row| row[name].clone()).collect()
    }

    #[track_caller]
    pub fn fails(&self, status: i32, message: &str) {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        self.says(message);
    }

    #[track_caller]
    pub fn says(&self, message: &str) -> &Self {
        assert!(self.stderr.contains(message), "no `{message}` in: {}", self.stderr);
        self
    }
}

/// An Avro logical type. `more` is any further members, each after a comma.
pub fn logical(primitive: &str, name: &str, more: &str) -> String {
    format!(r#"{{"type": "{primitive}", "logicalType": "{name}"{more}}}"#)
}
