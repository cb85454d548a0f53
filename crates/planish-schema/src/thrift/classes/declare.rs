//! The declaration that one generated class stands for.
//!
//! Types come from Java's own fields. The class's `FieldValueMetaData` would be easier to read, but
//! older compilers put only a name there for typedefs and recursive structs.

use std::collections::HashMap;

use cafebabe::attributes::{AttributeData, AttributeInfo};
use cafebabe::{ClassFile, FieldAccessFlags, MethodAccessFlags};

use super::code::{Effects, Object, Value};
use super::signature::{Signature, simple_name};
use crate::thrift::Need;
use crate::thrift::declared::{
    Body, DeclaredField, EnumValue, Literal, Place, Placed, check_nesting,
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Struct,
    Union,
    Enum,
}

pub(super) fn kind(class: &ClassFile) -> Option<Kind> {
    let implements = |name| class.interfaces.iter().any(|other| simple_name(other) == name);
    match simple_name(class.super_class.as_ref()?) {
        "TUnion" => Some(Kind::Union),
        "Enum" => implements("TEnum").then_some(Kind::Enum),
        _ => implements("TBase").then_some(Kind::Struct),
    }
}

/// What `class` declares. The classes that it refers to are added to `classes`.
pub(super) fn declare(
    class: &ClassFile,
    place: Place,
    classes: &mut Vec<String>,
) -> Result<Body, String> {
    let kind = kind(class).ok_or("it is not a class that Thrift's Java generator made")?;
    let statics = Effects::of(class, "<clinit>")?;
    if kind == Kind::Enum {
        return enum_values(class, &statics).map(Body::Enum);
    }
    let is_union = kind == Kind::Union;
    let constructor = if is_union { Effects::default() } else { Effects::of(class, "<init>")? };
    let mut defaults =
        Defaults { is_read: vec![false; constructor.objects.len()], constructor, place };
    let signatures = if is_union { factory_signatures(class) } else { field_signatures(class) };
    let needs = needs(&statics);
    let mut fields = Vec::new();
    for arguments in statics.constructions("TField") {
        let &[Value::Text(name), _, Value::Integer(id)] = arguments else {
            return Err("the name or id of a field is not a constant".to_owned());
        };
        let unclear = |what| format!("the {what} of its field `{name}` cannot be made out");
        // Newer compilers put `$` before a name that Java reserves.
        let signature = [name.to_owned(), format!("${name}")]
            .into_iter()
            .find_map(|name| signatures.get_key_value(name.as_str()));
        let (java_name, rest) = signature.ok_or_else(|| unclear("type"))?;
        let default = defaults.constructor.fields.get(java_name).copied();
        let default =
            default.map(|value| defaults.literal(value, 0).ok_or_else(|| unclear("default")));
        fields.push(DeclaredField {
            place,
            id: id.try_into().map_err(|_| unclear("id"))?,
            name: name.into(),
            ty: Signature { rest, place, classes }.ty(0).ok_or_else(|| unclear("type"))?,
            need: *needs.get(name).ok_or_else(|| unclear("requiredness"))?,
            default: default.transpose()?,
        });
    }
    if fields.len() != needs.len() {
        return Err("its two lists of fields differ".to_owned());
    }
    Ok(Body::Struct { is_union, fields })
}

fn enum_values(class: &ClassFile, statics: &Effects) -> Result<Vec<EnumValue>, String> {
    let values = statics.constructions(simple_name(&class.this_class)).map(|arguments| {
        let &[Value::Text(name), _, Value::Integer(number)] = arguments else { return None };
        Some(EnumValue { number: number.try_into().ok()?, name: name.into() })
    });
    values.collect::<Option<_>>().ok_or_else(|| "it is not a Thrift enum".to_owned())
}

fn needs<'a>(statics: &Effects<'a>) -> HashMap<&'a str, Need> {
    let needs = statics.constructions("FieldMetaData").filter_map(|arguments| match *arguments {
        [Value::Text(name), Value::Integer(1), ..] => Some((name, Need::Required)),
        [Value::Text(name), Value::Integer(2), ..] => Some((name, Need::Optional)),
        [Value::Text(name), Value::Integer(3), ..] => Some((name, Need::Unstated)),
        _ => None,
    });
    needs.collect()
}

/// The types of the instance fields, by name.
fn field_signatures<'a>(class: &'a ClassFile) -> HashMap<&'a str, String> {
    let own = class.fields.iter().filter(|it| !it.access_flags.contains(FieldAccessFlags::STATIC));
    own.map(|field| {
        let generic = generic_signature(&field.attributes);
        (&*field.name, generic.map_or_else(|| field.descriptor.to_string(), str::to_owned))
    })
    .collect()
}

/// A union has no field for a member, but a static method that makes the union from one.
fn factory_signatures<'a>(class: &'a ClassFile) -> HashMap<&'a str, String> {
    let statics =
        class.methods.iter().filter(|it| it.access_flags.contains(MethodAccessFlags::STATIC));
    let signatures = statics.filter_map(|method| {
        let [parameter] = &method.descriptor.parameters[..] else { return None };
        let generic = generic_signature(&method.attributes).and_then(|it| it.strip_prefix('('));
        Some((&*method.name, generic.map_or_else(|| parameter.to_string(), str::to_owned)))
    });
    signatures.collect()
}

fn generic_signature<'a>(attributes: &'a [AttributeInfo]) -> Option<&'a str> {
    attributes.iter().find_map(|attribute| match &attribute.data {
        AttributeData::Signature(signature) => Some(&**signature),
        _ => None,
    })
}

/// Turns what a constructor builds back into literals.
struct Defaults<'a> {
    constructor: Effects<'a>,
    /// Generated code uses each object once. Holding code to that rules out cycles and blow-ups.
    is_read: Vec<bool>,
    place: Place,
}

impl Defaults<'_> {
    fn literal(&mut self, value: Value, depth: usize) -> Option<Placed<Literal>> {
        check_nesting(depth).ok()?;
        let item = match value {
            Value::Integer(number) => Literal::Integer(number),
            Value::Double(number) => Literal::Double(number),
            Value::Text(text) => Literal::Text(text.to_owned()),
            Value::Static(class, name) => Literal::Named(format!("{class}.{name}")),
            Value::Object(id) if !std::mem::replace(&mut self.is_read[id], true) => {
                self.object(id, depth)?
            }
            Value::Object(_) | Value::This | Value::Unknown => return None,
        };
        Some(Placed { place: self.place, item })
    }

    fn object(&mut self, id: usize, depth: usize) -> Option<Literal> {
        let Object { class, ref calls, .. } = self.constructor.objects[id];
        let calls = calls.clone().into_iter();
        let mut inner = |value| self.literal(value, depth + 1);
        match class.strip_prefix("java/util/") {
            Some(collection) if collection.ends_with("Map") => {
                let entries = calls.map(|(method, arguments)| match (method, &arguments[..]) {
                    ("put", &[key, value]) => Some((inner(key)?, inner(value)?)),
                    _ => None,
                });
                entries.collect::<Option<_>>().map(Literal::Map)
            }
            Some(_) => {
                let items = calls.map(|(method, arguments)| match (method, &arguments[..]) {
                    ("add", &[item]) => inner(item),
                    _ => None,
                });
                items.collect::<Option<_>>().map(Literal::List)
            }
            None => {
                let setters = calls.map(|(method, arguments)| {
                    let &[value] = &arguments[..] else { return None };
                    Some((method.strip_prefix("set")?.to_owned(), inner(value)?))
                });
                setters.collect::<Option<_>>().map(Literal::Setters)
            }
        }
    }
}
