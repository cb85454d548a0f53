//! The body of an invocation: its parameters, and what it assigns to its output.

use planish_schema::spl::{Cursor, Invocation, Name, Token, Tuple, Type};
use planish_schema::{SchemaError, did_you_mean, printable};

use super::Checked;
use super::expression::{Atom, Expr, Parser};

pub(super) struct Clauses<'p, 'a> {
    pub invocation: &'p Invocation<'a>,
    toolkit: &'p str,
    /// Each with the start of its value, which is only read if it is needed.
    parameters: Vec<(Name<'a>, Cursor<'a>)>,
    /// The start of the `output` clause's assignments.
    output: Option<Cursor<'a>>,
}

/// A parameter that was given.
pub(super) struct Given<T> {
    pub value: T,
    pub at: usize,
}

impl<'p, 'a> Clauses<'p, 'a> {
    /// Refuses every parameter but `known`.
    pub fn read(invocation: &'p Invocation<'a>, known: &[&str], toolkit: &'p str) -> Checked<Self> {
        let mut clauses = Self { invocation, toolkit, parameters: Vec::new(), output: None };
        let (cursor, operator) = (&mut invocation.clauses.clone(), invocation.operator.text);
        while !cursor.eat('}') {
            let clause = cursor.name()?;
            match clause.text {
                "config" => cursor.skip_to(&['}'])?,
                "param" => clauses.read_parameters(cursor, known)?,
                "output" if operator == "Beacon" && clauses.output.is_none() => {
                    let (stream, (own, alias)) = (cursor.name()?, invocation.outputs[0]);
                    if stream.text != own.text && Some(stream.text) != alias {
                        let cause = format!("expected `{}`, found `{}`", own.text, stream.text);
                        return Err(cursor.fault(stream.at, cause));
                    }
                    cursor.expect(':')?;
                    clauses.output = Some(cursor.clone());
                    cursor.skip_past(';')?;
                }
                other => {
                    let cause = format!("the clause `{other}` of {operator} is not supported");
                    return Err(cursor.fault(clause.at, cause));
                }
            }
        }
        Ok(clauses)
    }

    fn read_parameters(&mut self, cursor: &mut Cursor<'a>, known: &[&str]) -> Checked<()> {
        while cursor.peek(1) == Token::Mark(':') {
            let name @ Name { text, at } = cursor.name()?;
            if !known.contains(&text) {
                // The toolkit's own help has this name for it.
                let meant = if text == "ignorePrefix" { "prefixToIgnore" } else { text };
                let (operator, hint) =
                    (self.invocation.operator.text, did_you_mean(meant, known.iter().copied()));
                let cause = format!("the parameter `{text}` of {operator} is not supported{hint}");
                return Err(self.fault(at, cause));
            }
            if self.parameters.iter().any(|(other, _)| other.text == text) {
                return Err(self.fault(at, format!("`{text}` is given twice")));
            }
            cursor.take();
            self.parameters.push((name, cursor.clone()));
            cursor.skip_past(';')?;
        }
        Ok(())
    }

    /// The `output` clause as a tuple's literal, and its place.
    pub fn output(&self) -> Checked<Given<Expr>> {
        let Some(mut cursor) = self.output.clone() else {
            return Ok(Given { value: Expr::Members(Vec::new()), at: self.invocation.operator.at });
        };
        let (at, toolkit) = (cursor.at(), self.toolkit);
        let members = cursor.separated(',', |cursor| Parser { cursor, toolkit }.assignment(0))?;
        cursor.expect(';').map(|()| Given { value: Expr::Members(members), at })
    }

    fn get<T>(
        &self,
        name: &str,
        wanted: &str,
        read: impl FnOnce(Atom) -> Option<T>,
    ) -> Checked<Option<Given<T>>> {
        let Some((_, start)) = self.parameters.iter().find(|(own, _)| own.text == name) else {
            return Ok(None);
        };
        let (at, cursor) = (start.at(), &mut start.clone());
        let expr = Parser { cursor, toolkit: self.toolkit }.expression(0)?;
        cursor.expect(';')?;
        let value = read(expr.atom(0).map_err(|cause| self.fault(at, cause))?);
        let value = value.ok_or_else(|| self.fault(at, format!("`{name}` must be {wanted}")))?;
        Ok(Some(Given { value, at }))
    }

    pub fn text(&self, name: &str) -> Checked<Option<Given<String>>> {
        self.get(
            name,
            "a string",
            |atom| if let Atom::Text(text) = atom { Some(text) } else { None },
        )
    }

    pub fn word(&self, name: &str) -> Checked<Option<Given<String>>> {
        self.get(name, "a name with no quotes", |atom| {
            if let Atom::Name(word) = atom { Some(word) } else { None }
        })
    }

    pub fn count(&self, name: &str) -> Checked<Option<Given<u64>>> {
        self.get(name, "a whole number, 0 or more", |atom| {
            if let Atom::Number(digits) = atom { digits.parse().ok() } else { None }
        })
    }

    pub fn flag(&self, name: &str) -> Checked<bool> {
        let given = self.get(name, "true or false", |atom| {
            if let Atom::Boolean(value) = atom { Some(value) } else { None }
        });
        Ok(given?.is_some_and(|given| given.value))
    }

    /// The attribute that `inputAttribute` names, or the parameter `older`, which has it in quotes.
    pub fn input_attribute(&self, older: &str) -> Checked<Option<Given<String>>> {
        match (self.word("inputAttribute")?, self.text(older)?) {
            (Some(_), Some(second)) => {
                let cause = format!("`inputAttribute` and `{older}` cannot both be given");
                Err(self.fault(second.at, cause))
            }
            (newer, older) => Ok(newer.or(older)),
        }
    }

    /// The name of the attribute of `tuple` that has JSON unless a parameter names another.
    pub fn usual_json_attribute(&self, tuple: &Tuple) -> Given<String> {
        let name = if let [only] = &tuple.attributes[..] { &only.name } else { "jsonString" };
        Given { value: name.to_owned(), at: self.invocation.operator.at }
    }

    /// The position of the attribute `name` in `tuple`, which is the type of the `side` stream. Its
    /// type must be of a kind, which is given in words and as a test.
    pub fn attribute(
        &self,
        (side, tuple): (&str, &Tuple),
        name: &Given<String>,
        (kind, fits): (&str, fn(&Type) -> bool),
    ) -> Checked<usize> {
        let shown = printable(&name.value);
        let cause = match tuple.find(&name.value) {
            Some((index, attribute)) if fits(&attribute.ty) => return Ok(index),
            Some((_, attribute)) => {
                format!("the {side} attribute `{shown}` must be {kind}, and is `{}`", attribute.ty)
            }
            None => {
                let names = tuple.attributes.iter().map(|attribute| &*attribute.name);
                format!("the {side} has no attribute `{shown}`{}", did_you_mean(&shown, names))
            }
        };
        Err(self.fault(name.at, cause))
    }

    pub fn fault(&self, at: usize, cause: impl Into<String>) -> SchemaError {
        self.invocation.clauses.fault(at, cause)
    }

    /// A fault of the invocation as a whole.
    pub fn refuse(&self, cause: impl std::fmt::Display) -> SchemaError {
        let Invocation { operator, name, .. } = self.invocation;
        self.fault(operator.at, format!("{} `{name}`: {cause}", operator.text))
    }
}

/// The kinds of attribute that parameters name.
pub(super) const STRING: (&str, fn(&Type) -> bool) = ("rstring or ustring", Type::is_string);
pub(super) const STRING_OR_NULL: (&str, fn(&Type) -> bool) =
    (STRING.0, |ty| ty.required().is_string());
pub(super) const CONTAINER: (&str, fn(&Type) -> bool) =
    ("a tuple, a list or a set", |ty| matches!(ty, Type::Tuple(_) | Type::List { .. }));
