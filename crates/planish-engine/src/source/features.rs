//! How the type of a source of features is settled.

use std::sync::Arc;

use planish_decode::{FeatureInferrer, Records, Rules};
use planish_geo::Dialect;
use planish_io::{Error, Origins, Outlet, Stopped, Worker};
use planish_schema::{Reference, Scalar, Schema, Selection, Type};

use super::map_notices;
use crate::{Inferred, Settings, Source, Typing};

const SEVERAL_SYSTEMS: &str =
    "the documents name several reference systems, so the column of geometry has none";

impl Source {
    /// Reads every feature and every document's heading.
    pub(super) fn survey(
        &self,
        dialect: Dialect,
        settings: &Settings,
        lenient: bool,
        selection: &Selection,
        is_exact: bool,
    ) -> Result<FeatureInferrer, Error> {
        let (framer, inferrer) =
            (self.framer(lenient)?, || FeatureInferrer::new(selection, is_exact, dialect));
        if let Some(outline) = &self.outline {
            let mut inferrer = inferrer();
            return outline.teach_features(&mut inferrer).map(|()| inferrer);
        }
        let scan = self.scan(&framer, settings, 0);
        let (learners, _) = scan.run(|| Ok(Learner { inferrer: inferrer(), lenient }))?;
        let mut merged = inferrer();
        learners.into_iter().for_each(|learner| merged.merge(learner.inferrer));
        Ok(merged)
    }

    /// The schema of the selected parts of all features. No sample will do, since a later document
    /// may declare other types.
    pub(crate) fn learn_features(
        &self,
        dialect: Dialect,
        settings: &Settings,
        lenient: bool,
        selection: &Selection,
        is_exact: bool,
    ) -> Result<Inferred, Error> {
        let learnt = self.survey(dialect, settings, lenient, selection, is_exact)?;
        let is_disputed = learnt.reference().is_none() && selection.member("geometry").is_some();
        let (schema, maps) = learnt.finish();
        let notices = map_notices(maps).chain(is_disputed.then(|| SEVERAL_SYSTEMS.to_owned()));
        Ok(Inferred { schema: schema.into(), notices: notices.collect() })
    }

    /// The declared `typing` for features. If `selection` has its geometry and an output
    /// `keeps_reference`, the documents are read for theirs.
    pub(crate) fn feature_typing(
        &self,
        typing: &Typing,
        settings: &Settings,
        selection: &Selection,
        keeps_reference: bool,
    ) -> Result<Typing, Error> {
        let Some(dialect) = self.format.features().filter(|_| !typing.schema.is_inferred) else {
            return Ok(typing.clone());
        };
        let mut typing = typing.for_features()?;
        let schema = Arc::make_mut(&mut typing.schema);
        for field in &mut schema.records[schema.root.0].fields {
            if let Type::Scalar(Scalar::Geometry(reference)) = &mut field.slot.ty
                && keeps_reference
                && selection.member(&field.name).is_some()
            {
                let learnt = self.survey(dialect, settings, true, &Selection::nothing(), true)?;
                *reference = learnt.reference().unwrap_or_default();
            }
        }
        Ok(typing)
    }
}

impl Typing {
    /// The same type, with its binary field for the geometry. Under the rules of Esri's SerDes an
    /// attribute matches in any case; under others a GeoJSON feature's `id` fills a field too.
    pub fn for_features(&self) -> Result<Self, Error> {
        let mut schema = Schema::clone(&self.schema);
        let fields = &mut schema.records[schema.root.0].fields;
        let id = ["feature_id", "id"].into_iter().find(|id| fields.iter().any(|at| at.name == *id));
        let mut binary: Vec<_> =
            fields.iter_mut().filter(|at| at.slot.ty == Type::Scalar(Scalar::Bytes)).collect();
        if binary.len() > 1 {
            binary.retain(|field| field.name == "geometry");
            if binary.is_empty() {
                let cause =
                    "of a schema's several binary fields, the geometry must be called `geometry`";
                return Err(Error::usage(cause));
            }
        }
        for field in binary {
            field.slot.ty = Type::Scalar(Scalar::Geometry(Reference::Unknown));
        }
        match self.rules {
            Rules::ESRI => schema.ignores_case = true,
            _ => schema.feature_id = id.map(str::to_owned),
        }
        Ok(Self { schema: schema.into(), rules: self.rules })
    }
}

struct Learner {
    inferrer: FeatureInferrer,
    lenient: bool,
}

impl Worker<'_> for Learner {
    fn records(&mut self) -> &mut dyn Records {
        &mut self.inferrer
    }

    fn take(&mut self, origins: &Origins, outlet: &Outlet) -> Result<(), Stopped> {
        self.inferrer.settle(outlet.chunk(), &origins.headings()).map_err(Error::Limit)?;
        origins.check(self.lenient)
    }
}
