//! A part of a spec's JSON that knows its place, so that each message can name it.

use std::fmt::Display;
use std::str::FromStr;

use planish_io::Error;
use serde_json::Value;

#[derive(Clone)]
pub(super) struct Part<'a> {
    pub value: &'a Value,
    place: String,
}

impl<'a> Part<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self { value, place: String::new() }
    }

    /// A member, which is null if it is absent.
    pub fn at(&self, key: &str) -> Self {
        let dot = if self.place.is_empty() { "" } else { "." };
        Self { value: &self.value[key], place: format!("{}{dot}{key}", self.place) }
    }

    /// A member that is an object, or else absent.
    pub fn object(&self, key: &str) -> Result<Self, Error> {
        let part = self.at(key);
        part.typed("an object", Value::as_object).map(|_| part)
    }

    pub fn is_set(&self) -> bool {
        !self.value.is_null()
    }

    pub fn if_set(self) -> Option<Self> {
        self.is_set().then_some(self)
    }

    pub fn error(&self, cause: impl Display) -> Error {
        Error::usage(format!("{}: {cause}", self.place))
    }

    pub fn unsupported(&self) -> Error {
        match self.value.as_str() {
            Some(name) => self.error(format!("`{name}` is not supported")),
            None => Error::usage(format!("{} is not supported", self.place)),
        }
    }

    /// Refuses each of `keys` that asks for something.
    pub fn refuse(&self, keys: &[&str]) -> Result<(), Error> {
        let asks = |part: &Self| match part.value {
            Value::Null | Value::Bool(false) => false,
            Value::Array(all) => !all.is_empty(),
            Value::Object(all) => all.values().any(|value| *value != false),
            _ => true,
        };
        keys.iter().map(|key| self.at(key)).find(asks).map_or(Ok(()), |key| Err(key.unsupported()))
    }

    fn typed<T>(
        &self,
        expected: &str,
        read: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        let value = || read(self.value).ok_or_else(|| self.error(format!("expected {expected}")));
        self.is_set().then(value).transpose()
    }

    pub fn text(&self) -> Result<Option<&'a str>, Error> {
        self.typed("a string", Value::as_str)
    }

    pub fn needed_text(&self) -> Result<&'a str, Error> {
        self.text()?.ok_or_else(|| self.missing())
    }

    pub fn missing(&self) -> Error {
        Error::usage(format!("{} is missing", self.place))
    }

    /// A string, or the spelling of a number or a boolean.
    pub fn scalar(&self) -> Result<Option<String>, Error> {
        self.typed("a single value", |value| match value {
            Value::String(text) => Some(text.clone()),
            Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
            _ => None,
        })
    }

    /// Druid takes a boolean or a number in quotes too.
    fn spelt<T: FromStr>(&self, expected: &str) -> Result<Option<T>, Error> {
        self.typed(expected, |_| self.scalar().ok()??.parse().ok())
    }

    pub fn flag(&self, usual: bool) -> Result<bool, Error> {
        Ok(self.spelt("true or false")?.unwrap_or(usual))
    }

    pub fn count(&self) -> Result<Option<u64>, Error> {
        self.spelt("a whole number that is not negative")
    }

    pub fn parse<T: FromStr<Err: Display>>(&self) -> Result<T, Error> {
        self.needed_text()?.parse().map_err(|cause| self.error(cause))
    }

    pub fn parse_if_set<T: FromStr<Err: Display>>(&self) -> Result<Option<T>, Error> {
        self.is_set().then(|| self.parse()).transpose()
    }

    /// What `read` makes of each element. An absent list is empty.
    pub fn each<T>(&self, read: impl Fn(&Self) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        let elements = self.typed("a list", Value::as_array)?.into_iter().flatten().enumerate();
        elements
            .map(|(index, value)| read(&Self { value, place: format!("{}[{index}]", self.place) }))
            .collect()
    }

    pub fn names(&self) -> Result<Vec<String>, Error> {
        self.each(|name| name.needed_text().map(str::to_owned))
    }
}
