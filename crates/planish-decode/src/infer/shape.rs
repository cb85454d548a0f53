//! What has been seen at each place in the records, and how it grows.

use std::sync::Arc;

use planish_schema::limits::MAX_COLUMNS;
use planish_schema::{
    Field, Record, RecordId, Scalar, Schema, SchemaError, Selection, Slot, TimeFormats, Type, Unit,
};
use serde::{Deserialize, Serialize, Serializer};

use super::numbers::Numbers;
use crate::coerce::by_pattern;
use crate::json::{Json, Kind};
use crate::keys::Keys;

/// A nested object with more distinct keys than this is a map.
const MAX_KEYS: usize = 1000;

/// How many fields are held while learning. It is above the limit on columns because fields
/// collapse when their parent turns out to be a map or of mixed kinds.
const MAX_FIELDS: usize = 4 * MAX_COLUMNS;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) enum Shape {
    #[default]
    Null,
    Boolean,
    Number(Numbers),
    String,
    /// Strings that the pattern for this type fits.
    #[serde(skip)]
    Time(Scalar, Arc<TimeFormats>),
    List(Box<Shape>),
    Object(Box<Object>),
    Map(Box<Shape>),
    Mixed,
}

#[derive(Clone, Default, Deserialize)]
#[serde(from = "Vec<(String, Member)>")]
pub(super) struct Object {
    pub keys: Keys,
    /// By the number of their key. `None` for a key that is not selected.
    pub members: Vec<Option<Member>>,
    selected: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Member {
    pub shape: Shape,
    first_seen: Moment,
}

/// Orders the first appearances of fields, whichever thread saw them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Moment {
    pub chunk: u64,
    pub tick: u64,
}

#[derive(Clone, Default)]
pub(super) struct Learner {
    pub now: Moment,
    pub times: Arc<TimeFormats>,
    fields: usize,
    gave_up: bool,
}

impl Learner {
    pub fn learn_record(
        &mut self,
        root: &mut Object,
        record: Json,
        selection: &Selection,
    ) -> Result<(), SchemaError> {
        // A huge record is refused before all its members are gathered.
        let mut keys = hashbrown::HashSet::new();
        for key in record.members().map(|(key, _)| key.text()) {
            if selection.member(&String::from_utf8_lossy(&key)).is_some()
                && keys.insert(key)
                && keys.len() > MAX_COLUMNS
            {
                return Err(SchemaError::TooManyColumns);
            }
        }
        for (key, value) in record.distinct_members() {
            self.learn_member(root, &key, value, selection);
            if root.selected > MAX_COLUMNS || self.gave_up {
                return Err(SchemaError::TooManyColumns);
            }
        }
        Ok(())
    }

    fn learn_member(
        &mut self,
        object: &mut Object,
        key: &[u8],
        value: Json,
        selection: &Selection,
    ) {
        let Some(below) = selection.member(&String::from_utf8_lossy(key)) else { return };
        self.now.tick += 1;
        self.fields += usize::from(object.keys.find(key).is_none());
        self.learn(&mut object.member(key, self.now).shape, value, below);
    }

    fn string(&self, text: &[u8]) -> Shape {
        let unit = Unit::Millis;
        let types = [Scalar::Date, Scalar::Time(unit), Scalar::Timestamp { unit, utc: true }];
        let fitting =
            types.into_iter().find(|scalar| by_pattern(text, scalar, &self.times).is_some());
        fitting.map_or(Shape::String, |scalar| Shape::Time(scalar, self.times.clone()))
    }

    fn learn(&mut self, shape: &mut Shape, value: Json, selection: &Selection) {
        self.gave_up |= self.fields > MAX_FIELDS;
        match (&mut *shape, value.kind()) {
            _ if self.gave_up => return,
            (Shape::Mixed, _) | (_, Kind::Null) => return,
            (Shape::List(_), Kind::Array) | (Shape::Object(_) | Shape::Map(_), Kind::Object) => {}
            (_, kind) => {
                self.fields -= shape.fields();
                shape.merge(match kind {
                    Kind::Null => Shape::Null,
                    Kind::Boolean => Shape::Boolean,
                    Kind::Number => Shape::Number(Numbers::of(value.bytes())),
                    Kind::String => self.string(&value.text()),
                    Kind::Array => Shape::List(Box::default()),
                    Kind::Object => Shape::Object(Box::default()),
                });
            }
        }
        if let Shape::List(element) = shape {
            return value.elements().for_each(|value| self.learn(element, value, selection));
        }
        if matches!(shape, Shape::Object(_) | Shape::Map(_)) {
            for (key, value) in value.distinct_members() {
                match shape {
                    Shape::Object(object) => {
                        self.learn_member(object, &key, value, selection);
                        self.fields -= shape.collapse();
                    }
                    Shape::Map(values) => self.learn(values, value, &Selection::All),
                    _ => {}
                }
            }
        }
    }
}

impl Object {
    fn member(&mut self, key: &[u8], seen: Moment) -> &mut Member {
        let index = self.keys.find(key).unwrap_or_else(|| self.keys.add(key));
        self.members.resize_with(self.keys.len(), || None);
        self.selected += usize::from(self.members[index].is_none());
        let member =
            self.members[index].get_or_insert(Member { shape: Shape::Null, first_seen: seen });
        member.first_seen = member.first_seen.min(seen);
        member
    }

    fn into_members(self) -> impl Iterator<Item = (Box<[u8]>, Member)> {
        let keys = self.keys;
        let members = self.members.into_iter().enumerate();
        members.filter_map(move |(index, member)| Some((keys.name(index).into(), member?)))
    }

    /// Moves every first appearance on by so many chunks. Returns the last chunk that has one.
    pub fn postpone(&mut self, chunks: u64) -> u64 {
        let postpone = |member: &mut Member| {
            member.first_seen.chunk += chunks;
            let mut shape = &mut member.shape;
            while let Shape::List(inner) | Shape::Map(inner) = shape {
                shape = inner;
            }
            let below = if let Shape::Object(object) = shape { object.postpone(chunks) } else { 0 };
            below.max(member.first_seen.chunk)
        };
        self.members.iter_mut().flatten().map(postpone).fold(chunks, u64::max)
    }

    pub fn merge(&mut self, other: Self) {
        for (key, member) in other.into_members() {
            self.member(&key, member.first_seen).shape.merge(member.shape);
        }
    }

    fn fields(&self) -> usize {
        self.members.iter().flatten().map(|member| 1 + member.shape.fields()).sum()
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let name = |index| String::from_utf8_lossy(self.keys.name(index));
        let members = self.members.iter().enumerate();
        serializer
            .collect_seq(members.filter_map(|(index, own)| Some((name(index), own.as_ref()?))))
    }
}

impl From<Vec<(String, Member)>> for Object {
    fn from(members: Vec<(String, Member)>) -> Self {
        let mut object = Self::default();
        for (key, Member { shape, first_seen }) in members {
            object.member(key.as_bytes(), first_seen).shape = shape;
        }
        object
    }
}

impl Shape {
    fn fields(&self) -> usize {
        match self {
            Self::List(inner) | Self::Map(inner) => inner.fields(),
            Self::Object(object) => object.fields(),
            _ => 0,
        }
    }

    fn merge(&mut self, other: Self) {
        match (&mut *self, other) {
            (_, Self::Null) | (Self::Boolean, Self::Boolean) | (Self::String, Self::String) => {}
            (Self::Null, other) => *self = other,
            (Self::Time(ours, _), Self::Time(theirs, _)) if *ours == theirs => {}
            (Self::Time(..) | Self::String, Self::Time(..) | Self::String) => *self = Self::String,
            (Self::Number(ours), Self::Number(theirs)) => *ours = ours.and(theirs),
            (Self::List(ours), Self::List(theirs)) | (Self::Map(ours), Self::Map(theirs)) => {
                ours.merge(*theirs)
            }
            (Self::Object(ours), Self::Object(theirs)) => {
                ours.merge(*theirs);
                self.collapse();
            }
            (Self::Map(values), Self::Object(object)) => {
                object.into_members().for_each(|(_, member)| values.merge(member.shape));
            }
            (Self::Object(_), map @ Self::Map(_)) => {
                let object = std::mem::replace(self, map);
                self.merge(object);
            }
            _ => *self = Self::Mixed,
        }
    }

    /// Turns an object with too many keys into a map. Returns how many fields that saves.
    fn collapse(&mut self) -> usize {
        if !matches!(self, Self::Object(object) if object.selected > MAX_KEYS) {
            return 0;
        }
        let before = self.fields();
        self.merge(Self::Map(Box::default()));
        before - self.fields()
    }
}

/// The schema of `root`, and the paths of its maps.
pub(super) fn to_schema(
    root: Object,
    selection: &Selection,
    verbatim: Option<&Selection>,
    has_maps: bool,
) -> (Schema, Vec<String>) {
    let mut builder = SchemaBuilder { has_maps, ..SchemaBuilder::default() };
    let root = builder.record(root, selection, verbatim, "");
    (Schema { is_inferred: true, ..Schema::new(builder.records, root) }, builder.maps)
}

#[derive(Default)]
struct SchemaBuilder {
    records: Vec<Record>,
    /// Whether an object with many keys is a map, and not dynamic.
    has_maps: bool,
    maps: Vec<String>,
}

impl SchemaBuilder {
    fn record(
        &mut self,
        object: Object,
        selection: &Selection,
        verbatim: Option<&Selection>,
        prefix: &str,
    ) -> RecordId {
        let mut members: Vec<_> = object.into_members().collect();
        members.sort_by_key(|(_, member)| member.first_seen);
        let fields = members.into_iter().map(|(key, member)| {
            let name = String::from_utf8_lossy(&key);
            let below = selection.member(&name).unwrap_or(&Selection::All);
            let nothing = Selection::nothing();
            let verbatim = verbatim.map(|all| all.member(&name).unwrap_or(&nothing));
            Field::new(&*name, self.slot(member.shape, below, verbatim, &format!("{prefix}{name}")))
        });
        let record = Record { name: None, fields: fields.collect() };
        self.records.push(record);
        RecordId(self.records.len() - 1)
    }

    fn slot(
        &mut self,
        shape: Shape,
        selection: &Selection,
        verbatim: Option<&Selection>,
        path: &str,
    ) -> Slot {
        Slot::nullable(match shape {
            Shape::Null => Type::Scalar(Scalar::Null),
            Shape::Boolean => Type::Scalar(Scalar::Boolean),
            Shape::Object(_) if verbatim == Some(&Selection::All) => Type::Any,
            Shape::Map(_) if !self.has_maps => Type::Any,
            Shape::Number(numbers) if verbatim.is_some() => numbers.to_verbatim_type(),
            Shape::Number(numbers) => numbers.to_type(),
            Shape::String => Type::Scalar(Scalar::Text),
            Shape::Time(scalar, _) => Type::Scalar(scalar),
            Shape::Mixed => Type::Any,
            Shape::List(element) => {
                Type::List(self.slot(*element, selection, verbatim, path).into())
            }
            Shape::Map(values) => {
                self.maps.push(path.to_owned());
                Type::Map(self.slot(*values, &Selection::All, None, &format!("{path}.*")).into())
            }
            Shape::Object(object) if object.selected == 0 && *selection == Selection::All => {
                Type::Scalar(Scalar::EmptyObject)
            }
            Shape::Object(object) => {
                Type::Record(self.record(*object, selection, verbatim, &format!("{path}.")))
            }
        })
    }
}
