//! The patterns that filters and expressions look for in text.

use fancy_regex::{Regex, escape};
use planish_engine::path::{compile_regex, gave_up};

use super::value::{Outcome, refuse};

/// Something to look for anywhere in a text.
#[derive(Clone, Debug)]
pub struct Pattern(pub(super) Regex);

impl Pattern {
    /// A regular expression of Java's.
    pub fn java(pattern: &str) -> Result<Self, String> {
        compile_regex(pattern, false).map(Self)
    }

    /// `text` itself.
    pub fn literal(text: &str, ignores_case: bool) -> Result<Self, String> {
        Self::java(&format!("{}{}", if ignores_case { "(?i)" } else { "" }, escape(text)))
    }

    /// A whole text, with `%` and `_` as in SQL.
    pub fn like(pattern: &str, escape_with: Option<&str>) -> Result<Self, String> {
        let quote = escape_with.and_then(|text| text.chars().next());
        let (mut regex, mut characters) = (String::new(), pattern.chars());
        while let Some(c) = characters.next() {
            match c {
                _ if Some(c) == quote => regex += &escape(&String::from_iter(characters.next())),
                '%' => regex += ".*",
                '_' => regex += ".",
                _ => regex += &escape(&c.to_string()),
            }
        }
        Self::java(&format!(r"(?s)\A{regex}\z"))
    }

    pub(super) fn is_in(&self, text: &str) -> Outcome<bool> {
        self.0.is_match(text).map_err(gave_up)
    }

    /// A group of the first match.
    pub(super) fn group(&self, text: &str, number: usize) -> Outcome<Option<String>> {
        if number >= self.0.captures_len() {
            return refuse("a group of the regular expression", format!("the number {number}"));
        }
        let groups = self.0.captures(text).map_err(gave_up)?;
        Ok(groups.and_then(|groups| Some(groups.get(number)?.as_str().to_owned())))
    }
}
