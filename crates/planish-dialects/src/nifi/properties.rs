//! A component's properties, as they stand for one file.

use std::cell::Cell;
use std::collections::HashMap;

use planish_io::Error;
use planish_schema::did_you_mean;

use super::expression::{Context, Syntax};
use super::flow::Component;
use crate::{Setup, within};

/// A file's attributes.
pub(super) type Attributes = HashMap<String, Attribute>;

#[derive(Clone)]
pub(super) struct Attribute {
    pub value: String,
    /// Whether it differs from file to file, and so is data, not a part of the flow.
    pub is_data: bool,
}

impl Attribute {
    pub fn fixed(value: impl Into<String>) -> Self {
        Self { value: value.into(), is_data: false }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Properties<'a> {
    pub component: &'a Component,
    pub attributes: &'a Attributes,
    pub setup: &'a Setup,
    /// Set when a property has used an attribute that is data.
    pub has_used_data: &'a Cell<bool>,
}

/// NiFi has renamed most keys and some values, from `record-reader` to `Record Reader`.
pub(super) fn same_key(a: &str, b: &str) -> bool {
    let plain = |c: char| if matches!(c, '-' | '_') { ' ' } else { c.to_ascii_lowercase() };
    a.trim().chars().map(plain).eq(b.trim().chars().map(plain))
}

impl<'a> Properties<'a> {
    /// Says that `error` lies in the property `key`.
    pub fn at(&self, key: &str, error: Error) -> Error {
        within(
            &format!("{} `{}`, property `{key}`", self.component.class, self.component.name),
            error,
        )
    }

    pub fn refuse<T>(&self, key: &str, cause: impl ToString) -> Result<T, Error> {
        Err(self.at(key, Error::usage(cause)))
    }

    pub fn context(&self) -> Context<'a> {
        Context {
            group: &self.component.group,
            overrides: &self.setup.parameters,
            attributes: self.attributes,
            has_used_data: self.has_used_data,
        }
    }

    fn raw(&self, keys: &[&str]) -> Option<&'a (String, String)> {
        self.component.properties.iter().find(|(own, _)| keys.iter().any(|key| same_key(own, key)))
    }

    /// The property that has one of `keys`, or else `default`, filled in. Empty text is unset.
    pub fn or(&self, keys: &[&str], default: &str) -> Result<Option<String>, Error> {
        let (key, value) = self.raw(keys).map_or((keys[0], default), |(key, value)| (key, value));
        Ok(Some(self.fill(key, value, Syntax::Text)?).filter(|value| !value.is_empty()))
    }

    pub fn get(&self, keys: &[&str]) -> Result<Option<String>, Error> {
        self.or(keys, "")
    }

    pub fn needed(&self, keys: &[&str]) -> Result<String, Error> {
        self.get(keys)?.map_or_else(|| self.refuse(keys[0], "it must be set"), Ok)
    }

    pub fn fill(&self, key: &str, value: &str, syntax: Syntax) -> Result<String, Error> {
        self.context().text(value, syntax).map_err(|error| self.at(key, error))
    }

    /// Which of `choices` the property is. The first is the default.
    pub fn choice(&self, keys: &[&str], choices: &[&'static str]) -> Result<&'static str, Error> {
        let Some(value) = self.get(keys)? else { return Ok(choices[0]) };
        choices.iter().copied().find(|choice| same_key(choice, &value)).map_or_else(
            || {
                self.refuse(
                    keys[0],
                    format!(
                        "`{value}` is not supported, only {}{}",
                        choices.join(", "),
                        did_you_mean(&value, choices.iter().copied())
                    ),
                )
            },
            Ok,
        )
    }

    pub fn flag(&self, keys: &[&str], default: bool) -> Result<bool, Error> {
        Ok(self.choice(keys, if default { &["true", "false"] } else { &["false", "true"] })?
            == "true")
    }

    /// The properties that the user has named: those with none of the keys `own`.
    pub fn dynamic(&self, own: &[&str]) -> impl Iterator<Item = &'a (String, String)> {
        self.component
            .properties
            .iter()
            .filter(move |(key, _)| !own.iter().any(|own| same_key(key, own)))
    }

    /// The attributes that the properties named by the user set.
    pub fn new_attributes(&self, own: &[&str]) -> Result<Attributes, Error> {
        let attribute = |(key, value): &(String, String)| {
            let is_data = Cell::new(false);
            let value =
                Properties { has_used_data: &is_data, ..*self }.fill(key, value, Syntax::Text)?;
            Ok((key.clone(), Attribute { value, is_data: is_data.get() }))
        };
        self.dynamic(own).map(attribute).collect()
    }
}
