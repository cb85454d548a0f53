//! The columns that a `dimensionsSpec` lists or discovers, and the conversion of their values.

use std::collections::HashSet;
use std::mem::take;

use planish_decode::Number;

use super::column::Kind;
use super::ingestion::Ingestion;
use super::operation::Typed;
use super::scope::Scope;
use super::value::{Outcome, Value, text_order};

/// A column that rows are grouped by.
#[derive(Clone, Debug)]
pub struct Dimension {
    /// Its name, and that of its input.
    pub name: String,
    /// Its type.
    pub storage: Storage,
}

/// The type of a dimension or of a metric.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Text, or a list of texts.
    Text(MultiValue),
    /// A 64-bit integer.
    Long,
    /// A 32-bit float.
    Float,
    /// A 64-bit float.
    Double,
    /// The narrowest type that holds all the values.
    Auto,
}

/// What is done with the list in a string dimension.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MultiValue {
    /// It is sorted.
    #[default]
    SortedArray,
    /// It is sorted, and loses its repeats.
    SortedSet,
    /// It is kept.
    Array,
}

/// Which further names become dimensions.
#[derive(Clone, Debug)]
pub struct Discovery {
    /// Their type. Only [`Storage::Auto`] takes nested values.
    pub storage: Storage,
    /// Whether top-level keys do, besides the flatten fields.
    pub takes_keys: bool,
    /// Those that do not.
    pub excluded: Vec<String>,
}

/// Each dimension, with its values before they are stored.
pub(super) fn inputs(spec: &Ingestion, scope: &Scope) -> Result<Vec<(Dimension, Typed)>, String> {
    let listed = spec.dimensions.iter().map(|one| Ok((one.clone(), scope.row(&one.name)?)));
    let mut all = listed.collect::<Result<Vec<_>, String>>()?;
    let Some(Discovery { storage, takes_keys, excluded }) = &spec.discovery else { return Ok(all) };
    let mut taken: HashSet<_> = excluded.iter().map(String::as_str).collect();
    taken.extend(spec.dimensions.iter().map(|one| &*one.name));
    taken.extend([super::TIME, &spec.timestamp.column]);
    taken.extend(spec.metrics.iter().flat_map(|metric| metric.names()));

    let fields = spec.fields.iter().map(|(name, _)| (&**name, None));
    let keys = scope.columns.iter().map(|key| (&**key.name(), Some(Kind::of(key))));
    for (name, key) in fields.chain(keys.filter(|_| *takes_keys)) {
        let must_be_flat = key.filter(|_| *storage != Storage::Auto).map(|kind| kind.item());
        if !taken.insert(name) || matches!(must_be_flat, Some(Kind::Object | Kind::List(_))) {
            continue;
        }
        let mut value = scope.row(name)?;
        if must_be_flat == Some(Kind::Any) {
            value = value.then("flat", Kind::Any, |values| {
                let is_flat = values[0].items().iter().all(Value::is_scalar);
                Ok(is_flat.then(|| take(&mut values[0])).into())
            });
        }
        all.push((Dimension { name: name.to_owned(), storage: *storage }, value));
    }
    Ok(all)
}

impl Storage {
    /// The kind of the column for values of kind `input`, unless only the values can tell.
    pub(super) fn kind(self, input: &Kind) -> Option<Kind> {
        match (self, input.plain()) {
            (Self::Long, _) => Some(Kind::Long),
            (Self::Float, _) => Some(Kind::Float),
            (Self::Double, _) => Some(Kind::Double),
            (Self::Text(_), Kind::List(_) | Kind::Any) => None,
            (Self::Text(_), _) | (Self::Auto, Kind::Null) => Some(Kind::Text),
            (Self::Auto, kind) => match kind.item() {
                Kind::Any => None,
                Kind::Null => Some(Kind::Text.list()),
                Kind::Object | Kind::List(_) => Some(Kind::Object),
                _ => Some(kind),
            },
        }
    }

    /// `input` as it is stored in a column of `kind`.
    pub(super) fn convert(self, input: Typed, kind: Kind) -> Typed {
        match self {
            _ if input.kind == kind && kind.is_scalar() => input,
            Self::Auto if kind.item() == Kind::Any || kind == Kind::Object => {
                input.then("json", kind, |values| Ok(take(&mut values[0])))
            }
            Self::Auto => input.widened(kind),
            Self::Text(handling) => {
                let is_list = !kind.is_scalar();
                input.then("string", kind, move |values| {
                    handling.apply(take(&mut values[0]), is_list)
                })
            }
            _ => input.then(self.name(), kind, move |values| self.number(&values[0])),
        }
    }

    pub(super) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// `value` as a number of this type. No digit of a long is lost.
    pub(super) fn number(self, value: &Value) -> Outcome<Value<'static>> {
        let number = match (self, value) {
            (_, Value::Null) => return Ok(Value::Null),
            (Self::Long, Value::Text(text)) => {
                let whole = Number::parse(text.trim().as_bytes()).and_then(|exact| exact.scaled(0));
                whole.and_then(|whole| i64::try_from(whole).ok()).into()
            }
            (Self::Long, Value::Double(double)) if double.fract() != 0.0 => Value::Null,
            (Self::Long, _) => value.long().into(),
            (Self::Float, _) => {
                let fits = |double: &f64| (*double as f32).is_finite() || !double.is_finite();
                value.double().filter(fits).into()
            }
            _ => value.double().into(),
        };
        if number.is_null() { value.misfit(format!("a {}", self.name())) } else { Ok(number) }
    }
}

impl MultiValue {
    /// The texts of `value`, in the order in which they are stored.
    pub(super) fn texts<'a>(self, value: &Value<'a>) -> Vec<Value<'a>> {
        let mut texts: Vec<_> = value.items().iter().map(Value::text).collect();
        if self != Self::Array {
            texts.sort_by(|left, right| match (left, right) {
                (Some(left), Some(right)) => text_order(left, right),
                _ => left.is_some().cmp(&right.is_some()),
            });
        }
        if self == Self::SortedSet {
            texts.dedup();
        }
        texts.into_iter().map(Value::from).collect()
    }

    fn apply(self, value: Value, is_list: bool) -> Outcome<Value> {
        if !matches!(value, Value::Array(_)) {
            return Ok(value);
        }
        let mut texts = self.texts(&value);
        match texts.len() {
            0 | 1 => Ok(texts.pop().into()),
            _ if is_list => Ok(texts.into()),
            _ => value.misfit("one value, as when the input was first read"),
        }
    }
}
