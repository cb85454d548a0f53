//! Learns the schema of features: from their documents' `fields`, and else from their values.

use std::collections::BTreeSet;
use std::sync::Arc;

use hashbrown::HashMap;
use planish_geo::Dialect;
use planish_schema::{Field, Reference, Scalar, Schema, SchemaError, Selection, Slot, Type};

use super::heading::{declared_fields, reference_of};
use super::{Heading, Splitter};
use crate::json::Json;
use crate::json::syntax::key;
use crate::{Cause, Inferrer, Records};

/// The key under which a feature's `id` is learnt, apart from any property's.
const ID: &str = "\0id";

/// The names of the columns that are no attributes. Each gives way to an attribute so called.
const OWN_NAMES: [&str; 2] = ["id", "geometry"];

/// Learns the schema of the selected parts of features.
pub struct FeatureInferrer {
    splitter: Splitter,
    attributes: Inferrer,
    with_geometry: bool,
    /// For each declared attribute: its first place, by chunk and count, and its type unless that is
    /// unknown or disputed.
    declared: HashMap<String, ((u64, usize), Option<Scalar>)>,
    references: BTreeSet<Reference>,
    /// The text that those two were learnt from, each with its first place.
    headings: HashMap<Vec<u8>, (u64, usize)>,
}

impl FeatureInferrer {
    /// An inferrer that knows nothing yet. If `selection` `is_exact`, and not only the most that
    /// may be read, a feature whose selected geometry is bad has no say.
    pub fn new(selection: &Selection, is_exact: bool, dialect: Dialect) -> Self {
        let mut learnt = selection.clone();
        let [with_id, with_geometry] = OWN_NAMES.map(|name| {
            let is_read =
                [name, &format!("feature_{name}")].iter().any(|at| selection.member(at).is_some());
            is_read.then(|| learnt.add([name], &Selection::All)).is_some()
        });
        learnt.add([ID], &Selection::All);
        Self {
            splitter: Splitter::new(dialect, with_id.then_some(ID)),
            attributes: Inferrer::new(Arc::new(learnt)),
            with_geometry: with_geometry && is_exact,
            declared: HashMap::new(),
            references: BTreeSet::new(),
            headings: HashMap::new(),
        }
    }

    /// As [`Inferrer::settle`]. `headings` are the members of that chunk's documents that the framer
    /// has found to tell of their features.
    pub fn settle(&mut self, chunk: u64, headings: &[&[u8]]) -> Result<(), SchemaError> {
        let dialect = self.splitter.dialect;
        for member in headings {
            let Ok((end, start)) = key(member, 0) else { continue };
            let (key, value) =
                (Json::checked(&member[..end]).text(), Json::checked(&member[start..]));
            let place = (chunk, self.headings.len());
            if *key == *dialect.reference().as_bytes() {
                self.references.insert(reference_of(value, dialect));
            } else if *key == *b"fields" {
                for (name, scalar) in declared_fields(value) {
                    self.declare(name, (chunk, self.declared.len()), scalar);
                }
            } else {
                continue;
            }
            self.headings.entry_ref(*member).or_insert(place);
        }
        self.attributes.settle(chunk)
    }

    fn declare(&mut self, name: String, place: (u64, usize), scalar: Option<Scalar>) {
        let (first, known) = self.declared.entry(name).or_insert((place, scalar.clone()));
        *first = place.min(*first);
        known.take_if(|known| Some(&*known) != scalar.as_ref());
    }

    /// Adds what `other` has learnt.
    pub fn merge(&mut self, other: Self) {
        self.attributes.merge(other.attributes);
        self.references.extend(other.references);
        for (text, place) in other.headings {
            self.headings.entry(text).and_modify(|own| *own = place.min(*own)).or_insert(place);
        }
        other.declared.into_iter().for_each(|(name, (place, ty))| self.declare(name, place, ty));
    }

    /// What it has learnt from the attributes' values.
    pub fn attributes(&mut self) -> &mut Inferrer {
        &mut self.attributes
    }

    /// The headings that it has learnt from, each once, in order.
    pub fn headings(&self) -> Vec<Vec<u8>> {
        let mut all = Vec::from_iter(&self.headings);
        all.sort_by_key(|(_, place)| **place);
        all.into_iter().map(|(text, _)| text.clone()).collect()
    }

    /// The reference system of the documents, unless they name several.
    pub fn reference(&self) -> Option<Reference> {
        let usual = if self.splitter.dialect == Dialect::Esri { 0 } else { 4326 };
        let first = self.references.first().cloned().unwrap_or(Reference::from_id(usual));
        (self.references.len() <= 1).then_some(first)
    }

    /// As [`Inferrer::finish`]. The id comes first, then what is declared, and the geometry last.
    pub fn finish(self) -> (Schema, Vec<String>) {
        let reference = self.reference().unwrap_or_default();
        let (mut schema, maps) = self.attributes.finish();
        let fields = &mut schema.records[schema.root.0].fields;
        let nullable = |scalar| Slot::nullable(Type::Scalar(scalar));
        let mut declared = self.declared;
        let mut all = Vec::new();
        for mut field in fields.drain(..) {
            let (place, scalar) = declared.remove(&field.name).unwrap_or(((u64::MAX, 0), None));
            field.slot = scalar.map_or(field.slot, nullable);
            all.push((Some(place).filter(|_| field.name != ID), field));
        }
        for (name, (place, scalar)) in declared {
            all.push((Some(place), Field::new(name, nullable(scalar.unwrap_or(Scalar::Null)))));
        }
        all.sort_by_key(|(place, _)| *place);
        fields.extend(all.into_iter().map(|(_, field)| field));

        let [id, geometry] = OWN_NAMES.map(|name| {
            let mut names =
                std::iter::successors(Some(name.to_owned()), |at| Some(format!("feature_{at}")));
            names.find(|name| fields.iter().all(|field| field.name != *name)).unwrap_or_default()
        });
        fields.push(Field::new(geometry, nullable(Scalar::Geometry(reference))));
        if fields[0].name == ID {
            fields[0].name.clone_from(&id);
            schema.feature_id = Some(id);
        }
        (schema, maps)
    }
}

impl Records for FeatureInferrer {
    /// A feature that teaches nothing cannot mislead, so its geometry is not looked at.
    fn attempt(&mut self, bytes: &[u8], start: usize) -> Option<usize> {
        self.splitter.attempt(bytes, start, &mut self.attributes, false).map(|(end, _)| end)
    }

    fn read(&mut self, feature: Json) -> Result<(), (usize, Cause)> {
        self.splitter.read(feature, &mut self.attributes, self.with_geometry).map(|_| ())
    }

    fn set_heading(&mut self, heading: Heading) {
        self.splitter.heading = heading;
    }

    fn clear(&mut self) {
        self.attributes.clear();
    }
}
