//! The plain reading of a well-formed value against its type: which member fills which field,
//! what null means, and which branch of a union is taken. It also writes the value back as JSON,
//! coerced, which is how declared dynamic columns are filled.

mod collection;

use std::cell::RefCell;
use std::sync::Arc;

use hashbrown::HashMap;
use planish_schema::limits::MAX_DEPTH;
use planish_schema::{Field, RecordId, Scalar, Schema, Slot, TimeFormats, Type};

use crate::Rules;
use crate::coerce::{Datum, coerce};
use crate::fault::{Flaw, Misfit};
use crate::json::syntax::Expected;
use crate::json::{Json, Kind, write};

pub use collection::is_left_out;

pub type Fit<T = ()> = Result<T, Misfit>;

/// For each key of a record: the field that it fills, and its rank among that field's keys.
type KeyTable = HashMap<Box<[u8]>, (usize, usize)>;

pub struct Conformer {
    pub schema: Arc<Schema>,
    keys: Vec<KeyTable>,
    /// For each record: the fields whose key an earlier field has too, each with that one.
    pub twins: Vec<Vec<(usize, usize)>>,
}

/// The branch and rules that a union took for a value, if any. Without this memory, unions of
/// recursive records take exponential time.
type Choices = HashMap<(*const u8, *const Type, Rules), Option<(usize, Rules)>>;

/// One value being written.
struct Pass<'c> {
    conformer: &'c Conformer,
    choices: RefCell<Choices>,
    /// Whether sets and maps are sorted, so that equal values are spelt alike.
    sorts: bool,
}

/// The default of `field`, unless that is a null which the field forbids.
pub fn default_of(field: &Field) -> Option<Json<'_>> {
    let default = Json::checked(field.default.as_ref()?.json.as_bytes());
    (field.slot.nullable || default.kind() != Kind::Null).then_some(default)
}

/// Whether `value` is null, or blank text that the rules take for null.
pub fn is_null(value: Json, ty: &Type, rules: &Rules) -> bool {
    match (value.kind(), ty) {
        (Kind::Null, _) => true,
        (Kind::String, Type::Scalar(scalar)) => {
            value.text().trim_ascii().is_empty()
                && coerce(value, scalar, rules, &TimeFormats::default()) == Some(Datum::Null)
        }
        _ => false,
    }
}

/// What a field of `object` is read from, and under which rules; `None` if it is null.
pub fn field_value<'a>(
    object: Json<'a>,
    found: Option<Json<'a>>,
    field: &'a Field,
    rules: &Rules,
) -> Fit<Option<(Json<'a>, Rules)>> {
    let ty = &field.slot.ty;
    match (found, default_of(field)) {
        (Some(value), _) if !is_null(value, ty, rules) => Ok(Some((value, *rules))),
        (Some(_), _) | (None, None) if field.slot.nullable => Ok(None),
        (_, Some(default)) if !is_null(default, ty, &Rules::READER) => {
            Ok(Some((default, Rules::READER)))
        }
        (_, Some(_)) if field.slot.nullable => Ok(None),
        (Some(value), _) => Err(Misfit::new(value, ty)),
        (None, _) => Err(Misfit::new(object, ty).with(Flaw::Lacks(field.name.clone()))),
    }
}

/// An element of a list or a map's value; `None` if it is null.
pub fn element_value<'a>(value: Json<'a>, slot: &Slot, rules: &Rules) -> Fit<Option<Json<'a>>> {
    match is_null(value, &slot.ty, rules) {
        false => Ok(Some(value)),
        true if (slot.nullable || rules.null_elements) && !slot.collection.is_set => Ok(None),
        true => Err(Misfit::new(value, &slot.ty)),
    }
}

pub fn expect_kind(value: Json, kind: Kind, ty: &Type) -> Fit {
    if value.kind() == kind { Ok(()) } else { Err(Misfit::new(value, ty)) }
}

fn lower_case(key: &[u8]) -> Box<[u8]> {
    String::from_utf8_lossy(key).to_lowercase().into_bytes().into()
}

impl Conformer {
    pub fn new(schema: Arc<Schema>) -> Self {
        let table = |fields: &[Field]| {
            let (mut table, mut twins) = (KeyTable::new(), Vec::new());
            for (index, field) in fields.iter().enumerate() {
                let key = schema.key_of(field).as_bytes();
                match table.get(key) {
                    Some(&(first, 0)) => twins.push((index, first)),
                    _ => _ = table.insert(key.into(), (index, 0)),
                }
                for (rank, alias) in field.aliases.iter().enumerate() {
                    table.entry(alias.as_bytes().into()).or_insert((index, rank + 1));
                }
            }
            for (index, field) in fields.iter().enumerate().filter(|_| schema.ignores_case) {
                table.entry(lower_case(field.name.as_bytes())).or_insert((index, 0));
            }
            (table, twins)
        };
        let (keys, twins) = schema.records.iter().map(|record| table(&record.fields)).unzip();
        Self { schema, keys, twins }
    }

    /// The field of `record` that `key` fills.
    pub fn field_of(&self, record: RecordId, key: &[u8]) -> Option<usize> {
        self.find(record, key).map(|(index, _)| index)
    }

    fn find(&self, record: RecordId, key: &[u8]) -> Option<(usize, usize)> {
        let keys = &self.keys[record.0];
        keys.get(key)
            .or_else(|| self.schema.ignores_case.then(|| keys.get(&lower_case(key)))?)
            .copied()
    }

    /// The member of `object` for each field of `record`. A name beats an alias, and of equal keys
    /// the last wins. `is_extra` says which of the other keys make the record bad.
    pub fn members<'a>(
        &self,
        object: Json<'a>,
        record: RecordId,
        is_extra: impl Fn(&[u8]) -> bool,
    ) -> Fit<Vec<Option<Json<'a>>>> {
        expect_kind(object, Kind::Object, &Type::Record(record))?;
        let count = self.schema[record].fields.len();
        let (mut values, mut ranks) = (vec![None; count], vec![usize::MAX; count]);
        for (key, value) in object.members() {
            let key = key.text();
            match self.find(record, &key) {
                Some((index, _)) if self.schema.ignores_case && value.kind() == Kind::Null => {
                    values[index] = values[index].or(Some(value));
                }
                Some((index, rank)) if rank <= ranks[index] => {
                    (values[index], ranks[index]) = (Some(value), rank);
                }
                None if is_extra(&key) => {
                    return Err(Misfit::new(value, "only the schema's fields").with(Flaw::Extra));
                }
                _ => {}
            }
        }
        self.twins[record.0].iter().for_each(|&(twin, first)| values[twin] = values[first]);
        Ok(values)
    }

    /// Appends `value`, which is not null, as the JSON of a `ty` that lies `depth` levels down.
    pub fn write(
        &self,
        value: Json,
        ty: &Type,
        rules: &Rules,
        depth: usize,
        out: &mut Vec<u8>,
    ) -> Fit {
        self.pass(false).write(value, ty, rules, depth, out)
    }

    fn pass(&self, sorts: bool) -> Pass<'_> {
        Pass { conformer: self, choices: RefCell::default(), sorts }
    }
}

impl Pass<'_> {
    fn write(&self, value: Json, ty: &Type, rules: &Rules, depth: usize, out: &mut Vec<u8>) -> Fit {
        // The input is within the limit, but a default can hold its own type without end.
        if depth > MAX_DEPTH {
            return Err(Misfit::new(value, Expected::LessNesting.describe()));
        }
        let write_inner = |inner: Option<(Json, Rules)>, ty, out: &mut Vec<u8>| {
            match inner {
                Some((value, rules)) => self.write(value, ty, &rules, depth + 1, out)?,
                None => out.extend_from_slice(b"null"),
            }
            out.push(b',');
            Ok(())
        };
        let write_key = |key: &[u8], out: &mut Vec<u8>| {
            write::string(key, out);
            out.push(b':');
        };
        let element =
            |value, slot| Ok(element_value(value, slot, rules)?.map(|value| (value, *rules)));
        let closing = match ty {
            Type::Any => {
                value.write_compact(out);
                return Ok(());
            }
            Type::Scalar(scalar) => {
                let datum = coerce(value, scalar, rules, &self.conformer.schema.times)
                    .ok_or_else(|| Misfit::new(value, ty))?;
                datum.write_json(scalar, out);
                return Ok(());
            }
            Type::Union(branches) => {
                return self.write_union(value, ty, branches, rules, depth, out);
            }
            Type::Record(id) => {
                let members = self.conformer.members(value, *id, |_| !rules.extra_fields)?;
                out.push(b'{');
                for (field, found) in self.conformer.schema[*id].fields.iter().zip(members) {
                    write_key(field.name.as_bytes(), out);
                    write_inner(field_value(value, found, field, rules)?, &field.slot.ty, out)?;
                }
                b'}'
            }
            Type::List(slot) | Type::Map(slot) => {
                let is_map = matches!(ty, Type::Map(_));
                out.push(if is_map { b'{' } else { b'[' });
                let mut starts = Vec::new();
                // Sorting drops repeats. To find them first would double the time at each level.
                let items = match self.sorts {
                    true => self.conformer.items_with_repeats(value, ty, slot, rules)?,
                    false => self.conformer.items(value, ty, slot, rules, depth)?,
                };
                for (key, inner) in items {
                    starts.extend(self.sorts.then_some(out.len()));
                    if is_map {
                        write_key(&key, out);
                    }
                    write_inner(element(inner, slot)?, &slot.ty, out)?;
                }
                if is_map || slot.collection.is_set {
                    collection::sort(out, &starts);
                }
                if is_map { b'}' } else { b']' }
            }
        };
        out.pop_if(|last| *last == b',');
        out.push(closing);
        Ok(())
    }

    /// Takes the branch that changes the value least: one that has it as it is and drops none of
    /// its fields, then one that drops some, then one that needs a coercion.
    fn write_union(
        &self,
        value: Json,
        union: &Type,
        branches: &[Type],
        rules: &Rules,
        depth: usize,
        out: &mut Vec<u8>,
    ) -> Fit {
        let is_container = matches!(value.kind(), Kind::Object | Kind::Array);
        let key = (value.bytes().as_ptr(), std::ptr::from_ref(union), *rules);
        let known = self.choices.borrow().get(&key).copied();
        match known {
            Some(Some((branch, rules))) => {
                return self.write(value, &branches[branch], &rules, depth, out);
            }
            Some(None) => return Err(Misfit::new(value, union)),
            None => {}
        }
        let strict = |extra_fields| Rules { extra_fields, ..Rules::STRICT };
        let mut order: Vec<_> = (0..branches.len()).collect();
        let mut choice = None;
        'search: for (attempt, coercing) in
            [(strict(false), false), (strict(rules.extra_fields), false), (*rules, true)]
        {
            order.sort_by_key(|&branch| preference(&branches[branch], coercing));
            for &branch in &order {
                let start = out.len();
                let fits = self.write(value, &branches[branch], &attempt, depth, out).is_ok();
                // Blank text is no value of a number's branch.
                if fits && out[start..] != *b"null" {
                    choice = Some((branch, attempt));
                    break 'search;
                }
                out.truncate(start);
            }
        }
        if is_container {
            self.choices.borrow_mut().insert(key, choice);
        }
        choice.map(|_| ()).ok_or_else(|| Misfit::new(value, union))
    }
}

/// Among branches that all take a value, the lowest wins: the one that keeps most of it.
fn preference(branch: &Type, coercing: bool) -> u8 {
    match branch {
        Type::Scalar(Scalar::Text) if coercing => 6,
        Type::Scalar(Scalar::Text | Scalar::Int32 | Scalar::Int64) => 0,
        Type::Scalar(Scalar::Decimal { .. } | Scalar::BigDecimal) => 1,
        Type::Scalar(Scalar::Float64) => 2,
        Type::Scalar(Scalar::Float32) => 3,
        Type::Scalar(_) | Type::Any => 5,
        Type::Record(_) | Type::List(_) | Type::Map(_) | Type::Union(_) => 4,
    }
}
