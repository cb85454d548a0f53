//! `planish sql` with no query: statements from a terminal or a pipe, run one at a time.

use std::io::{BufRead, BufReader, IsTerminal, stdin};
use std::path::PathBuf;

use planish_io::as_utf8;
use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor};

use super::say;
use crate::Error;

const HELP: &str = "End a statement with ;    SHOW TABLES;    DESCRIBE FLOWFILE;    EXPLAIN SELECT ...;    Ctrl-D leaves";

/// Has `run` run each statement. Returns the exit status of the last that failed in a pipe.
pub fn run(is_complete: fn(&str) -> bool, mut run: impl FnMut(&str) -> u8) -> Result<u8, Error> {
    let unreadable = |source| Error::Read { name: "<stdin>".to_owned(), source };
    if stdin().is_terminal() {
        return interact(is_complete, &mut run)
            .map(|()| 0)
            .map_err(|error| unreadable(std::io::Error::other(error)));
    }
    let (mut text, mut status) = (String::new(), 0);
    let mut attempt =
        |text: String| status = Some(run(&text)).filter(|&own| own > 0).unwrap_or(status);
    for line in BufReader::new(as_utf8(stdin(), false).map_err(unreadable)?).lines() {
        let line = line.map_err(unreadable)?;
        if text.is_empty() && is_exit(&line) {
            break;
        }
        text = text + &line + "\n";
        if line.contains(';') && is_complete(&text) {
            attempt(std::mem::take(&mut text));
        }
    }
    attempt(text);
    Ok(status)
}

fn is_exit(line: &str) -> bool {
    ["exit", "quit", "\\q", ".exit", ".quit"]
        .contains(&line.trim().trim_end_matches(';').to_lowercase().as_str())
}

fn interact(
    is_complete: fn(&str) -> bool,
    run: &mut dyn FnMut(&str) -> u8,
) -> rustyline::Result<()> {
    let mut editor = DefaultEditor::with_config(Config::builder().max_history_size(1000)?.build())?;
    // The shell works as well with no history to keep.
    let history = history_file();
    history.iter().for_each(|file| _ = editor.load_history(file));
    say(HELP);
    let mut text = String::new();
    loop {
        match editor.readline(if text.is_empty() { "planish> " } else { "     ... " }) {
            Ok(line) if text.is_empty() && is_exit(&line) => return Ok(()),
            Ok(line) if text.is_empty() && line.trim().eq_ignore_ascii_case("help") => say(HELP),
            Ok(line) => text = text + &line + "\n",
            Err(ReadlineError::Interrupted) => text.clear(),
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(error),
        }
        if is_complete(&text) {
            let statement = std::mem::take(&mut text);
            if editor.add_history_entry(statement.trim())? {
                history.iter().for_each(|file| _ = editor.append_history(file));
            }
            run(&statement);
        }
    }
}

fn history_file() -> Option<PathBuf> {
    let state =
        std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let folder =
        state.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("planish");
    std::fs::create_dir_all(&folder).ok().map(|()| folder.join("history"))
}
