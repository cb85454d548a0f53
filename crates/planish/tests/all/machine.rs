//! A machine that fails under a job: no panic, no hang, and no part of an output left behind.
#![cfg(target_os = "linux")]

use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crate::services::wait_until;
use crate::support::{Folder, Ran, record};

const SCRIPT: &str = "CREATE EXTERNAL TABLE o (s string) PARTITIONED BY (k int) LOCATION 'out/o';
    INSERT OVERWRITE TABLE o PARTITION (k) SELECT s, k FROM i;";

/// A job for each kind of file that is written, on standard input or on `in.json`.
const WRITERS: [&str; 4] = [
    "convert --schema s.avsc --rejects /dev/null -o out/a.parquet",
    "convert --schema s.avsc --rejects out/bad.ndjson -o /dev/null --to csv",
    "convert --schema s.avsc --rejects /dev/null -o out/d --to delta --partition-by k",
    "run s.hql --table i=in.json --rejects /dev/null",
];

/// About 5 MB that do not compress, in which every tenth record is bad.
fn records() -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let line = |n: u32| {
        let text: String = std::iter::repeat_with(|| random.alphanumeric()).take(250).collect();
        format!(
            "{{\"k\":{},\"s\":\"{text}\"{}\n",
            n / 10_000,
            if n.is_multiple_of(10) { "" } else { "}" }
        )
    };
    (1..20_000).map(line).collect()
}

fn folder() -> Folder {
    let schema = record(r#"{"name": "k", "type": "int"}, {"name": "s", "type": "string"}"#);
    let folder = Folder::new().with("in.json", records()).with("s.avsc", schema);
    std::fs::create_dir(folder.path("out")).unwrap();
    folder.with("s.hql", SCRIPT)
}

fn files_in(folder: &Path) -> Vec<String> {
    let paths = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths
        .flat_map(
            |path| if path.is_dir() { files_in(&path) } else { vec![path.display().to_string()] },
        )
        .collect()
}

/// Starts planish from a shell that has run `setup`. Its temporary files go to `out` too.
fn start(folder: &Folder, setup: &str, line: &str) -> Child {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{setup}; exec \"$0\" {line}"), env!("CARGO_BIN_EXE_planish")]);
    shell.current_dir(folder.path("")).env("TMPDIR", "out");
    shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn signal(child: &Child, name: &str) {
    let kill = format!("kill -s {name} {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

#[test]
fn a_full_disk_is_named_and_leaves_no_file() {
    let folder = folder();
    let spoolers = [
        "convert --rejects /dev/null",
        "sql in.json --rejects /dev/null --memory-limit 4MiB -e 'SELECT * FROM FLOWFILE ORDER BY s'",
    ];
    for line in WRITERS.into_iter().chain(spoolers) {
        let ran = Ran::of(start(&folder, "ulimit -f 20; exec <in.json", line));
        ran.fails(1, "File too large");
        assert!(ran.stderr.contains("out/") || ran.stderr.contains("temporary"), "{}", ran.stderr);
        assert_eq!(files_in(&folder.path("out")), [""; 0], "{line}");
    }
}

#[test]
fn a_full_device_fails_in_every_format() {
    let folder = Folder::new().with("in.json", r#"{"n": 1}"#);
    for format in ["ndjson", "json", "csv", "parquet", "arrow", "avro", "geojson", "table"] {
        let ran = folder.run(&format!("convert in.json -o /dev/full --to {format}"));
        ran.fails(1, "/dev/full: No space left on device");
    }
}

#[test]
fn a_signal_leaves_no_unfinished_file() {
    let folder = folder();
    for (line, name) in WRITERS.iter().zip(["INT", "TERM"].iter().cycle()) {
        // Nothing reads standard output, so the job cannot end by itself.
        let mut child = start(&folder, "exec <in.json", &line.replace("/dev/null", "-"));
        wait_until("a file is begun", || !files_in(&folder.path("out")).is_empty());
        signal(&child, name);
        assert_eq!(child.wait().unwrap().code(), Some(130), "{line}");
        assert_eq!(files_in(&folder.path("out")), [""; 0], "{line}");
    }
}

#[test]
fn a_job_under_nohup_outlives_its_terminal() {
    let folder = folder();
    let mut child = start(&folder, "trap '' HUP", WRITERS[0]);
    // This is more than a pipe holds, so once it is written, planish is reading.
    let feed = |child: &mut Child| child.stdin.as_mut().unwrap().write_all(records().as_bytes());
    feed(&mut child).unwrap();
    signal(&child, "HUP");
    feed(&mut child).unwrap();
    Ran::of(child).says("39998 records in");
}

#[test]
fn a_closed_pipe_fails_if_a_file_of_rows_is_lost_with_it() {
    let select = format!("SELECT * FROM i; {SCRIPT}");
    let folder = folder().with("s.hql", select).with("bad.json", "x\n".repeat(100_000));
    for line in ["convert bad.json --schema s.avsc --rejects - -o out/a.csv", WRITERS[3]] {
        let mut child = start(&folder, ":", line);
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        Ran::of(child).fails(1, "<stdout>: it was closed before the other outputs were written");
        assert_eq!(files_in(&folder.path("out")), [""; 0], "{line}");
    }
}

#[test]
fn a_file_that_cannot_be_read_stops_the_run_even_with_rejects() {
    // No user can read the start of its own memory, where a file's mode would not stop root.
    let ran = folder().run("convert in.json /proc/self/mem --rejects /dev/null -o out/a.csv");
    ran.fails(1, "/proc/self/mem: Input/output error");
}

#[test]
fn a_small_archive_that_expands_enormously_is_refused_at_the_limit() {
    let frame = |text: &[u8]| zstd::encode_all(text, 1).unwrap();
    let endless =
        |head: &str, byte| [frame(head.as_bytes()), frame(&[byte; 1 << 20]).repeat(50_000)];
    for (name, head, byte) in [("a.json", "{\"a\":\"", b'x'), ("a.csv", "a,b\n1,2\n", b',')] {
        let folder = Folder::new().with(name, endless(head, byte).concat());
        folder
            .run(&format!("convert {name} --max-record-size 8MiB"))
            .fails(1, "size limit of 8 MiB");
    }
    let row = format!("a,b\n{}{}\n", "1,2\n".repeat(40), ",".repeat(2 << 20));
    Folder::new().with("a.csv", row).run("convert a.csv").fails(1, "at most 1,048,576 cells");
}
