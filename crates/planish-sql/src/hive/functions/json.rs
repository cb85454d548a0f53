//! Values out of JSON text. A string comes without its quotes, and anything else as compact JSON.

use planish_decode::json::{Json, Kind};
use planish_schema::Scalar::Text;

use super::Entry;

pub(super) const FUNCTIONS: &[Entry] = &[("get_json_object", 2..=2, |call| {
    call.rows(&[Text], |row| get(document(row.text(0)?)?, row.text(1)?.strip_prefix('$')?))
})];

/// One column of the generator.
pub(super) const INTERNAL: &[Entry] = &[("json_tuple", 2..=2, |call| {
    call.rows(&[Text], |row| text(document(row.text(0)?)?.get(row.text(1)?)?))
})];

fn document(text: &str) -> Option<Json<'_>> {
    Json::parse(text.trim().as_bytes(), 0)
}

fn text(value: Json) -> Option<String> {
    (value.kind() != Kind::Null).then(|| String::from_utf8_lossy(&value.text()).into_owned())
}

/// What a path has led to: one value, or an array that was gathered from several.
enum Found<'a> {
    One(Json<'a>),
    Many(Vec<Json<'a>>),
}

impl<'a> Found<'a> {
    fn elements(self) -> Option<Vec<Json<'a>>> {
        match self {
            Self::One(value) => (value.kind() == Kind::Array).then(|| value.elements().collect()),
            Self::Many(values) => Some(values),
        }
    }

    /// Of an array, that of each element.
    fn member(self, key: &str) -> Option<Self> {
        if let Self::One(object) = self
            && object.kind() == Kind::Object
        {
            return object.get(key).map(Self::One);
        }
        let members = self.elements()?.into_iter().filter_map(|element| element.get(key));
        let spread = |member: Json<'a>| Self::One(member).elements().unwrap_or(vec![member]);
        Some(Self::Many(
            members.filter(|member| member.kind() != Kind::Null).flat_map(spread).collect(),
        ))
    }

    /// A wildcard that matches one element gives that, and no array.
    fn element(self, index: &str) -> Option<Self> {
        match (self.elements()?, index) {
            (all, "*") if all.len() == 1 => Some(Self::One(all[0])),
            (all, "*") => Some(Self::Many(all)),
            (all, _) => all.get(index.parse::<usize>().ok()?).copied().map(Self::One),
        }
    }
}

fn get(root: Json, mut path: &str) -> Option<String> {
    let mut found = Found::One(root);
    while !path.is_empty() {
        (found, path) = match path.strip_prefix('.') {
            Some(rest) => {
                let (key, rest) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
                (if key.is_empty() { found } else { found.member(key)? }, rest)
            }
            None => {
                let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
                (found.element(index)?, rest)
            }
        };
    }
    let values = match found {
        Found::One(value) => return text(value),
        Found::Many(values) => values,
    };
    let mut json = Vec::new();
    for value in &values {
        json.push(if json.is_empty() { b'[' } else { b',' });
        value.write_compact(&mut json);
    }
    (!values.is_empty()).then(|| String::from_utf8_lossy(&json).into_owned() + "]")
}
