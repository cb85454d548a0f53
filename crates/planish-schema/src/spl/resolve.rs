//! From types as they are written to the types that they stand for.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::program::Definition;
use super::types::PRIMITIVES;
use super::written::{Form, Written};
use super::{Attribute, Name, Program, Tuple, Type};
use crate::distinct::Distinct;
use crate::limits::{MAX_COLUMNS, MAX_DEPTH};
use crate::{Length, Scalar, SchemaError, did_you_mean};

/// Looks up a program's types as they are needed.
pub struct Resolver<'p, 'a> {
    program: &'p Program<'a>,
    /// The definitions of each name, with or without a composite.
    scopes: HashMap<(Option<&'a str>, &'a str), Vec<usize>>,
    /// `None` for a definition that is being resolved.
    known: HashMap<usize, Option<Measured>>,
    names: Distinct,
}

/// A type, with the measures that a few short definitions could make huge.
#[derive(Clone)]
pub(super) struct Measured {
    pub ty: Type,
    leaves: usize,
    height: usize,
}

impl Measured {
    fn leaf(ty: Type) -> Self {
        Self { ty, leaves: 1, height: 0 }
    }

    fn around(self, wrap: impl FnOnce(Arc<Type>) -> Type) -> Self {
        Self { ty: wrap(self.ty.into()), leaves: self.leaves, height: self.height + 1 }
    }
}

impl<'p, 'a> Resolver<'p, 'a> {
    /// A resolver that has looked nothing up yet.
    pub fn new(program: &'p Program<'a>) -> Self {
        let mut scopes = HashMap::<_, Vec<_>>::new();
        for (index, Definition { composite, name, .. }) in program.definitions.iter().enumerate() {
            scopes.entry((*composite, name.text)).or_default().push(index);
        }
        Self { program, scopes, known: HashMap::new(), names: Distinct::default() }
    }

    /// The type of the stream `name`, as it is seen from `composite`.
    pub fn stream(
        &mut self,
        composite: Option<&'a str>,
        name: Name<'a>,
    ) -> Result<Arc<Tuple>, SchemaError> {
        let written = Written { at: name.at, form: Form::Named(None, name.text) };
        let ty = self.resolve(&written, composite, 0)?.ty;
        self.as_tuple(ty, name.at)
    }

    /// The type of the records, as [`super::parse`] picks it.
    pub(super) fn root(&mut self, name: Option<&str>) -> Result<Arc<Tuple>, SchemaError> {
        let definitions = &self.program.definitions;
        let refuse = |cause| SchemaError::Invalid { place: "the records' type".to_owned(), cause };
        let found: Vec<_> = match name {
            None => self.likely_roots(),
            Some(name) => {
                let name = name.rsplit("::").next().unwrap_or(name);
                let is_meant = |&index: &usize| {
                    full_name(&definitions[index]) == name || definitions[index].name.text == name
                };
                let (exact, other): (Vec<_>, _) = (0..definitions.len())
                    .filter(is_meant)
                    .partition(|&index| full_name(&definitions[index]) == name);
                if exact.is_empty() { other } else { exact }
            }
        };
        let listed = |indexes: &mut dyn Iterator<Item = usize>| {
            let names = indexes.take(30).map(|at| format!("`{}`", full_name(&definitions[at])));
            names.collect::<Vec<_>>().join(", ")
        };
        match (&found[..], name) {
            (&[index], _) => {
                let ty = self.definition(index, 0)?.ty;
                self.as_tuple(ty, definitions[index].name.at)
            }
            ([], Some(name)) if !definitions.is_empty() => {
                let known = listed(&mut (0..definitions.len()));
                Err(refuse(format!("there is no type `{name}`; there are {known}")))
            }
            ([], _) => Err(refuse("no tuple type is defined".to_owned())),
            _ => {
                let names = listed(&mut found.iter().copied());
                Err(refuse(format!("it could be any of {names}; name one with --type")))
            }
        }
    }

    fn likely_roots(&self) -> Vec<usize> {
        let Program { definitions, invocations, .. } = self.program;
        let parsers = invocations.iter().filter(|one| one.operator.text == "JSONToTuple");
        let parsed: Vec<_> = parsers
            .filter_map(|one| Some(self.scopes[&(one.composite, one.outputs.first()?.0.text)][0]))
            .collect();
        if !parsed.is_empty() {
            return parsed;
        }
        let is_tuple = |own: &Definition| {
            matches!(own.body.form, Form::Attributes(_) | Form::Joined(_)) && !own.is_stream
        };
        let mut inner = HashSet::new();
        for own in definitions.iter().filter(|own| !own.is_stream) {
            if !matches!(own.body.form, Form::Named(..)) {
                own.body.each_name(&mut |name| _ = inner.insert(name));
            }
        }
        let tuples = (0..definitions.len()).filter(|&index| is_tuple(&definitions[index]));
        let (used, outermost): (Vec<_>, Vec<_>) =
            tuples.partition(|&index| inner.contains(definitions[index].name.text));
        if outermost.is_empty() { used } else { outermost }
    }

    /// `depth` counts the types and definitions that are being resolved around it.
    pub(super) fn definition(
        &mut self,
        index: usize,
        depth: usize,
    ) -> Result<Measured, SchemaError> {
        let Definition { composite, name, body, .. } = &self.program.definitions[index];
        match self.known.get(&index) {
            Some(Some(known)) => return Ok(known.clone()),
            Some(None) => {
                return Err(self.fault(name.at, format!("`{}` has itself in it", name.text)));
            }
            None => _ = self.known.insert(index, None),
        }
        if let Some(&second) = self.scopes[&(*composite, name.text)].get(1) {
            let at = self.program.definitions[second].name.at;
            return Err(self.fault(at, format!("`{}` is defined twice", name.text)));
        }
        let mut measured = self.resolve(body, *composite, depth + 1)?;
        if let Type::Tuple(tuple) = &mut measured.ty
            && tuple.name.is_none()
            && !name.text.is_empty()
        {
            Arc::make_mut(tuple).name = Some(self.names.fresh(name.text));
        }
        self.known.insert(index, Some(measured.clone()));
        Ok(measured)
    }

    fn resolve(
        &mut self,
        Written { at, form }: &Written<'a>,
        composite: Option<&'a str>,
        depth: usize,
    ) -> Result<Measured, SchemaError> {
        if depth > 2 * MAX_DEPTH {
            return Err(SchemaError::TooDeep);
        }
        let mut inner = |written| self.resolve(written, composite, depth + 1);
        let measured = match form {
            Form::Named(owner, name) => self.named(owner.or(composite), name, *at, depth)?,
            Form::Parameter(name) => {
                return Err(self
                    .fault(*at, format!("the composite's parameter `${name}` is not supported")));
            }
            Form::BoundedString(most) => {
                Measured::leaf(Type::Scalar(Scalar::BoundedText(Length::Bytes(*most))))
            }
            Form::Enum(members) => {
                self.check_distinct(members.iter().copied(), "member")?;
                Measured::leaf(Type::Enum(
                    members.iter().map(|name| name.text.to_owned()).collect(),
                ))
            }
            &Form::List { ref element, is_set, bound } => {
                inner(element)?.around(|element| Type::List { element, is_set, bound })
            }
            &Form::Map { ref pair, bound } => {
                let (key, value) = (inner(&pair[0])?, inner(&pair[1])?);
                if key.height > 0 {
                    let cause = "a map's keys are strings in JSON, so they can have no parts";
                    return Err(self.fault(pair[0].at, cause));
                }
                value.around(|value| Type::Map { key: key.ty.into(), value, bound })
            }
            Form::Optional(written) => inner(written)?.around(Type::Optional),
            Form::Attributes(all) => {
                let types = all.iter().map(|(ty, ..)| inner(ty)).collect::<Result<Vec<_>, _>>()?;
                self.check_distinct(all.iter().map(|(_, name, _)| *name), "attribute")?;
                let attributes = all.iter().zip(&types).map(|((_, name, key), measured)| {
                    Attribute { key: key.clone(), ..Attribute::new(name.text, measured.ty.clone()) }
                });
                tuple_of(attributes.collect(), &types, 1)
            }
            Form::Joined(parts) => {
                let mut types = parts.iter().map(inner).collect::<Result<Vec<_>, _>>()?;
                let (mut attributes, mut names) = (Vec::new(), HashSet::new());
                for (part, measured) in parts.iter().zip(&types) {
                    for attribute in &self.as_tuple(measured.ty.clone(), part.at)?.attributes {
                        if !names.insert(attribute.name.clone()) {
                            return Err(self.repeated("attribute", &attribute.name, part.at));
                        }
                        attributes.push(attribute.clone());
                    }
                }
                if types.len() == 1 { types.remove(0) } else { tuple_of(attributes, &types, 0) }
            }
        };
        match measured {
            _ if measured.leaves > MAX_COLUMNS => Err(SchemaError::TooManyColumns),
            _ if measured.height > MAX_DEPTH => Err(SchemaError::TooDeep),
            _ => Ok(measured),
        }
    }

    fn named(
        &mut self,
        composite: Option<&'a str>,
        name: &'a str,
        at: usize,
        depth: usize,
    ) -> Result<Measured, SchemaError> {
        let defined = [composite, None].iter().find_map(|&scope| self.scopes.get(&(scope, name)));
        match (Type::primitive(name), defined, name) {
            (Some(primitive), ..) => Ok(Measured::leaf(primitive.clone())),
            (_, Some(defined), _) => self.definition(defined[0], depth),
            (.., "Json") => {
                let attributes = vec![Attribute::new("jsonString", Type::RSTRING)];
                Ok(tuple_of(attributes, &[Measured::leaf(Type::RSTRING)], 1))
            }
            (.., "xml" | "complex32" | "complex64") => {
                Err(self.fault(at, format!("`{name}` has no form in JSON, and is not supported")))
            }
            _ => {
                let own = self
                    .program
                    .definitions
                    .iter()
                    .map(|own| own.name.text)
                    .filter(|own| !own.is_empty());
                let hint = did_you_mean(name, own.chain(PRIMITIVES.iter().map(|row| row.0)));
                Err(self.fault(at, format!("there is no type `{name}`{hint}")))
            }
        }
    }

    fn as_tuple(&self, ty: Type, at: usize) -> Result<Arc<Tuple>, SchemaError> {
        match ty {
            Type::Tuple(tuple) => Ok(tuple),
            other => Err(self.fault(at, format!("expected a tuple type, found `{other}`"))),
        }
    }

    fn check_distinct(
        &self,
        mut names: impl Iterator<Item = Name<'a>>,
        kind: &str,
    ) -> Result<(), SchemaError> {
        let mut seen = HashSet::new();
        let repeat = names.find(|name| !seen.insert(name.text));
        repeat.map_or(Ok(()), |name| Err(self.repeated(kind, name.text, name.at)))
    }

    fn repeated(&self, kind: &str, name: &str, at: usize) -> SchemaError {
        self.fault(at, format!("the {kind} `{name}` is there twice"))
    }

    fn fault(&self, at: usize, cause: impl Into<String>) -> SchemaError {
        self.program.text.fault(at, cause)
    }
}

/// A tuple that is `rise` levels above the highest of its `parts`.
fn tuple_of(attributes: Vec<Attribute>, parts: &[Measured], rise: usize) -> Measured {
    Measured {
        ty: Type::Tuple(Tuple::new(attributes).into()),
        leaves: parts.iter().map(|part| part.leaves).sum(),
        height: rise + parts.iter().map(|part| part.height).max().unwrap_or(0),
    }
}

fn full_name(Definition { composite, name, .. }: &Definition) -> String {
    composite.map_or(name.text.to_owned(), |composite| format!("{composite}.{}", name.text))
}
