//! Checks paths against the columns, and turns them into ways down.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema};
use planish_io::Error;
use planish_schema::path::Wildcard;
use planish_schema::{Dynamic, Path, Step, did_you_mean, is_always_null, is_wide_record};

use super::access::Access;
use super::names::{check_distinct, column_names};
use super::{Flattener, Location};
use crate::Flatten;

/// A location, with what lies there.
#[derive(Clone)]
struct Place {
    location: Location,
    field: FieldRef,
    /// Whether it, or anything above it, can be null or missing.
    nullable: bool,
    keys: Vec<String>,
    /// Why no record has a value here, if none can.
    missing: Option<Missing>,
}

#[derive(Clone)]
struct Missing {
    cause: String,
    /// Whether the path looks wrong, and not only absent from this data.
    is_mistake: bool,
}

struct Compiler {
    /// The exploded arrays, each after any that it lies in.
    exploded: Vec<Place>,
    is_inferred: bool,
}

impl Flattener {
    pub fn new(
        step: &Flatten,
        input: &Schema,
        is_inferred: bool,
        notices: &mut Vec<String>,
    ) -> Result<Self, Error> {
        Self::keeping_whole(step, &HashSet::new(), input, is_inferred, notices)
    }

    /// `whole` numbers the fields that keep an exploded array, and do not take its element.
    pub(super) fn keeping_whole(
        step: &Flatten,
        whole: &HashSet<usize>,
        input: &Schema,
        is_inferred: bool,
        notices: &mut Vec<String>,
    ) -> Result<Self, Error> {
        let field = Arc::new(Field::new_struct("", input.fields().clone(), false));
        let root = Place {
            location: Location::default(),
            field,
            nullable: false,
            keys: Vec::new(),
            missing: None,
        };
        let mut compiler = Compiler { exploded: Vec::new(), is_inferred };

        let mut done = HashSet::new();
        for path in &step.explode {
            let is_above = |other: &&Path| other.names().zip(path.names()).all(|(a, b)| a == b);
            let mut chain: Vec<_> = step.explode.iter().filter(is_above).collect();
            chain.retain(|other| other.names().count() <= path.names().count());
            chain.sort_by_key(|other| other.names().count());
            for path in chain.into_iter().filter(|path| done.insert(path.to_string())) {
                compiler.explode(&root, path, notices)?;
            }
        }

        let (places, names) = if step.fields.is_empty() {
            let places = compiler.all_leaves(root);
            let keys: Vec<_> = places.iter().map(|place| place.keys.clone()).collect();
            (places, column_names(&keys))
        } else {
            let named = step.fields.iter().enumerate().map(|(index, (name, path))| {
                let place = compiler.field(&root, path, notices)?;
                let place = if whole.contains(&index) { place } else { compiler.innermost(place) };
                Ok((place, name.clone()))
            });
            named.collect::<Result<_, Error>>()?
        };
        check_distinct(names.iter())?;
        let field = |(place, name): (&Place, String)| {
            (*place.field).clone().with_name(name).with_nullable(place.nullable)
        };
        Ok(Self {
            drops_empty: step.drops_empty,
            schema: Arc::new(Schema::new(Vec::from_iter(places.iter().zip(names).map(field)))),
            exploded: compiler.exploded.into_iter().map(|place| place.location).collect(),
            columns: places.into_iter().map(|place| place.location).collect(),
        })
    }
}

impl Place {
    fn down(&self, access: Access, field: &FieldRef, key: Option<&str>) -> Self {
        let mut place = self.clone();
        place.nullable |= field.is_nullable() || !matches!(access, Access::Child(_));
        place.location.way.push(access);
        place.field = field.clone();
        match (key, place.keys.last_mut(), place.location.way.last()) {
            (None, Some(last), Some(Access::Element(index) | Access::JsonElement(index))) => {
                *last += &format!("[{index}]")
            }
            _ => place.keys.extend(key.map(str::to_owned)),
        }
        place
    }

    fn name(&self) -> String {
        if self.keys.is_empty() {
            "the record".to_owned()
        } else {
            format!("`{}`", self.keys.join("."))
        }
    }

    fn kind(&self) -> &'static str {
        match self.field.data_type() {
            DataType::Struct(_) => "a record",
            DataType::List(_) => "an array",
            DataType::Map(..) => "a map",
            _ => "a single value",
        }
    }
}

impl Compiler {
    /// The element of the array at `place`, if that is exploded.
    fn element(&self, place: &Place) -> Option<Place> {
        let level = 1 + self.exploded.iter().position(|array| array.location == place.location)?;
        let field = match place.field.data_type() {
            DataType::List(inner) | DataType::Map(inner, _) => inner,
            _ => &place.field,
        };
        Some(Place {
            location: Location { level, way: Vec::new() },
            field: field.clone(),
            nullable: true,
            ..place.clone()
        })
    }

    /// What stands at `place` once it is exploded, as far as it is.
    fn innermost(&self, mut place: Place) -> Place {
        while let Some(element) = self.element(&place) {
            place = element;
        }
        place
    }

    /// Takes a step that is no wildcard. An index is into the array, even if that is exploded.
    fn step(&self, place: Place, step: &Step) -> Place {
        let place = if step.name().is_some() { self.innermost(place) } else { place };
        let is_dynamic = Dynamic::of(&place.field).is_some();
        let mistake = |cause| Missing { cause, is_mistake: true };
        let missing = match (place.field.data_type(), step) {
            _ if let Some(missing) = &place.missing => missing.clone(),
            (_, Step::Index(index)) if is_dynamic => {
                return place.down(Access::JsonElement(*index), &place.field, None);
            }
            (_, step) if is_dynamic && let Some(name) = step.name() => {
                return place.down(Access::JsonMember(name.to_owned()), &place.field, Some(name));
            }
            (DataType::Struct(fields), Step::Member(name) | Step::Field(name)) => match fields
                .find(name)
            {
                Some((index, field)) => return place.down(Access::Child(index), field, Some(name)),
                None => {
                    let nearest =
                        did_you_mean(name, fields.iter().map(|field| field.name().as_str()));
                    let cause = format!("{} has no field `{name}`{nearest}", place.name());
                    Missing { cause, is_mistake: !nearest.is_empty() }
                }
            },
            (DataType::List(element), Step::Index(index)) => {
                return place.down(Access::Element(*index), element, None);
            }
            // To RecordPath an inferred object is a record, however many keys it has.
            (DataType::Map(entry, _), step)
                if let (Some(name), DataType::Struct(pair)) = (step.name(), entry.data_type())
                    && (is_wide_record(&place.field) || !matches!(step, Step::Field(_))) =>
            {
                return place.down(Access::Entry(name.to_owned()), &pair[1], Some(name));
            }
            (DataType::Map(..), Step::Field(name)) => {
                mistake(format!("{} is a map, so write ['{name}']", place.name()))
            }
            (DataType::Struct(_), Step::Key(name)) => {
                mistake(format!("{} is a record, so write /{name}", place.name()))
            }
            (DataType::List(_), _) => {
                mistake(format!("{} is an array, so give an index or explode it", place.name()))
            }
            _ => Missing {
                cause: format!("{} is {}", place.name(), place.kind()),
                is_mistake: !is_always_null(&place.field),
            },
        };
        let nulls = Arc::new(Field::new("", DataType::Utf8, true));
        Place { missing: Some(missing), ..place.down(Access::Nothing, &nulls, step.name()) }
    }

    fn explode(
        &mut self,
        root: &Place,
        path: &Path,
        notices: &mut Vec<String>,
    ) -> Result<(), Error> {
        let steps = path.plain_steps().unwrap_or_default();
        let last = (!steps.last().is_some_and(Step::is_each)).then_some(&Step::Each(Wildcard::Any));
        let mut place = root.clone();
        for step in steps.iter().chain(last) {
            if !step.is_each() {
                place = self.step(place, step);
                continue;
            }
            let has_elements =
                matches!(place.field.data_type(), DataType::List(_) | DataType::Map(..))
                    || Dynamic::of(&place.field).is_some();
            let is_absent = place
                .missing
                .as_ref()
                .map_or(is_always_null(&place.field), |missing| !missing.is_mistake);
            match &place.missing {
                None if has_elements => {}
                // Another day's file may have the array, and these rows are right without it.
                _ if self.is_inferred && is_absent => {
                    notices.push(format!(
                        "no record has an array at `{path}`, so nothing was exploded there"
                    ));
                    return Ok(());
                }
                Some(Missing { cause, .. }) => {
                    return Err(Error::usage(format!("cannot explode `{path}`: {cause}")));
                }
                None => {
                    let (name, kind) = (place.name(), place.kind());
                    return Err(Error::usage(format!(
                        "cannot explode `{path}`: {name} is {kind}, not an array"
                    )));
                }
            }
            if self.element(&place).is_none() {
                self.exploded.push(place.clone());
            }
            place = self.element(&place).unwrap_or(place);
        }
        Ok(())
    }

    fn field(&self, root: &Place, path: &Path, notices: &mut Vec<String>) -> Result<Place, Error> {
        let mut place = root.clone();
        for step in path.plain_steps().unwrap_or_default() {
            place = match (step, self.element(&place)) {
                (Step::Each(_), Some(element)) => element,
                (Step::Each(_), None) if place.missing.is_some() => place,
                (Step::Each(_), None) => {
                    let name = place.name();
                    return Err(Error::usage(format!(
                        "the wildcard in `{path}` needs {name} to be exploded"
                    )));
                }
                _ => self.step(place, step),
            };
        }
        notices.extend(
            place
                .missing
                .as_ref()
                .map(|Missing { cause, .. }| format!("`{path}` is null in every row: {cause}")),
        );
        Ok(place)
    }

    /// Every leaf, with exploded arrays in their place. Those inside a list, a map or a dynamic
    /// value have none, and come last.
    fn all_leaves(&self, root: Place) -> Vec<Place> {
        let (mut leaves, mut reached) = (Vec::new(), HashSet::new());
        self.leaves(root, &mut leaves, &mut reached);
        for (index, array) in self.exploded.iter().enumerate() {
            if !reached.contains(&(index + 1)) {
                self.leaves(array.clone(), &mut leaves, &mut reached);
            }
        }
        leaves
    }

    fn leaves(&self, place: Place, leaves: &mut Vec<Place>, reached: &mut HashSet<usize>) {
        if let Some(element) = self.element(&place) {
            reached.insert(element.location.level);
            return self.leaves(element, leaves, reached);
        }
        let DataType::Struct(fields) = place.field.data_type() else { return leaves.push(place) };
        for (index, field) in fields.iter().enumerate() {
            self.leaves(
                place.down(Access::Child(index), field, Some(field.name())),
                leaves,
                reached,
            );
        }
    }
}
