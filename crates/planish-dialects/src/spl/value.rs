//! What an expression comes to. A literal has no type of its own: it is written as JSON, and the
//! decoder reads that as the type of its attribute.

use planish_decode::Number;
use planish_decode::json::write;
use planish_schema::spl::Type;
use planish_schema::{Scalar, printable};

use super::expression::{Atom, Expr, json_number};

impl Expr {
    /// Its value in the iteration `count`, which must have no parts.
    pub fn atom(&self, count: u64) -> Result<Atom, String> {
        match self {
            Self::Atom(atom) => Ok(atom.clone()),
            Self::IterationCount => Ok(Atom::Number(count.to_string())),
            Self::Cast(ty, value) => cast(value.atom(count)?, ty),
            Self::Negation(value) => match value.atom(count)? {
                Atom::Number(digits) => Ok(Atom::Number(
                    digits.strip_prefix('-').map_or_else(|| format!("-{digits}"), str::to_owned),
                )),
                _ => Err("only a number can follow `-`".to_owned()),
            },
            Self::Sum(terms) => terms[1..]
                .iter()
                .try_fold(terms[0].atom(count)?, |sum, term| add(sum, term.atom(count)?)),
            Self::Items(_) | Self::Members(_) => {
                Err("a collection or a tuple is not supported here".to_owned())
            }
        }
    }

    /// Appends its value in the iteration `count` as JSON, for an attribute of type `ty`.
    pub fn write(&self, ty: &Type, count: u64, out: &mut Vec<u8>) -> Result<(), String> {
        let closing = match (self, ty.required()) {
            (Self::Cast(to, bytes), _) if **to == Type::Scalar(Scalar::Bytes) => {
                return bytes.write(ty, count, out);
            }
            (Self::Members(members), Type::List { .. }) if members.is_empty() => {
                out.push(b'[');
                b']'
            }
            (Self::Items(items), Type::List { .. } | Type::Scalar(Scalar::Bytes)) => {
                let inner =
                    if let Type::List { element, .. } = ty.required() { element } else { ty };
                out.push(b'[');
                for item in items {
                    item.write(inner, count, out)?;
                    out.push(b',');
                }
                b']'
            }
            (Self::Members(members), Type::Map { .. } | Type::Tuple(_)) => {
                out.push(b'{');
                for (key, value) in members {
                    let key = key.atom(count)?.into_text();
                    write::string(key.as_bytes(), out);
                    out.push(b':');
                    value.write(member_type(ty.required(), &key)?, count, out)?;
                    out.push(b',');
                }
                b'}'
            }
            (Self::Items(_) | Self::Members(_), _) => {
                return Err(format!("expected `{ty}`, found another collection or tuple"));
            }
            _ => return self.atom(count)?.write(ty.required(), out),
        };
        out.pop_if(|last| *last == b',');
        out.push(closing);
        Ok(())
    }
}

impl Atom {
    fn into_text(self) -> String {
        match self {
            Self::Null => "null".to_owned(),
            Self::Boolean(value) => value.to_string(),
            Self::Number(text) | Self::Text(text) | Self::Name(text) => text,
        }
    }

    fn write(self, ty: &Type, out: &mut Vec<u8>) -> Result<(), String> {
        match self {
            Self::Name(name) if !matches!(ty, Type::Enum(_)) => return Err(unknown(&name)),
            Self::Text(text) | Self::Name(text) => write::string(text.as_bytes(), out),
            other => out.extend(other.into_text().bytes()),
        }
        Ok(())
    }
}

fn member_type<'t>(ty: &'t Type, key: &str) -> Result<&'t Type, String> {
    match ty {
        Type::Map { value, .. } => Ok(value),
        Type::Tuple(tuple) if let Some((_, attribute)) = tuple.find(key) => Ok(&attribute.ty),
        _ => Err(format!("`{ty}` has no attribute `{}`", printable(key))),
    }
}

fn cast(value: Atom, ty: &Type) -> Result<Atom, String> {
    let range = if let Type::Scalar(scalar) = ty { scalar.range() } else { None };
    match value {
        Atom::Name(name) => Err(unknown(&name)),
        _ if ty.is_string() => Ok(Atom::Text(value.into_text())),
        _ if *ty == Type::Scalar(Scalar::Boolean) => Ok(value),
        _ => {
            let text = value.into_text();
            let fits =
                range.is_none_or(|range| integer(&text).is_some_and(|it| range.contains(&it)));
            let number = json_number(&text).filter(|_| fits).map(Atom::Number);
            number.ok_or_else(|| format!("`{}` does not fit `{ty}`", printable(&text)))
        }
    }
}

fn add(left: Atom, right: Atom) -> Result<Atom, String> {
    let sum = match (left, right) {
        (Atom::Name(name), _) | (_, Atom::Name(name)) => return Err(unknown(&name)),
        (Atom::Text(left), Atom::Text(right)) => Some(Atom::Text(left + &right)),
        (Atom::Number(left), Atom::Number(right)) => {
            let sum = integer(&left).zip(integer(&right)).and_then(|(a, b)| a.checked_add(b));
            sum.map(|sum| Atom::Number(sum.to_string()))
        }
        _ => None,
    };
    sum.ok_or_else(|| "`+` takes two strings or two integers".to_owned())
}

fn integer(text: &str) -> Option<i128> {
    Number::parse(text.as_bytes())?.scaled(0)
}

fn unknown(name: &str) -> String {
    format!("the name `{name}` is not supported in an expression")
}
