//! Definitions and queries, which are parsed and compiled, and never run.

use std::sync::Arc;

use planish_decode::Rules;
use planish_dialects::hive::{Given, Script, Session, stated_source};
use planish_dialects::{Definition, Setup};
use planish_engine::{Job, Output, Port, Source, Step, Typing};
use planish_io::{Error, Format, Input, Target};
use planish_schema::Schema;
use planish_schema::hive::{Cursor, Table, Variables, tokens};
use planish_sql::druid::{Jq, Period, TimeFormat};
use planish_sql::hive::{Catalog, Query, Relation};
use planish_sql::{Sql, Statement};
use serde_json::{Value, json};

use super::batches::DECLARED;
use super::schemas::check;

/// With its sinks replaced, a definition that is only explained looks at no file.
fn setup() -> Setup {
    let (target, format, options) = (Target::Stdout, Format::Ndjson, Default::default());
    Setup {
        inputs: None,
        schema: None,
        output: Output { target, format, options },
        replaces_sinks: true,
        rejects: None,
        reading: Default::default(),
        partition_by: Vec::new(),
        existing: None,
        parameters: Vec::new(),
        max_record_size: 1 << 20,
        settings: Default::default(),
    }
}

fn explain(file: &str, text: &str) {
    // But a Druid spec's Thrift jar would be opened, and the word could be spelt with escapes.
    if !text.contains("thrift") && !text.contains("\\u00") {
        let definition = Definition::parse(file.as_ref(), text.to_owned());
        _ = definition.and_then(|own| own.explain(&setup())).map_err(|error| error.to_string());
    }
}

/// A NiFi template or flow definition.
pub fn flows(bytes: &[u8]) {
    str::from_utf8(bytes).into_iter().for_each(|text| explain("flow", text));
}

/// A Druid spec. It differs from [`flows`] in its seeds.
pub fn druid(bytes: &[u8]) {
    str::from_utf8(bytes).into_iter().for_each(|text| explain("spec.json", text));
}

/// SPL, as a type, as a schema and as an application.
pub fn spl(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    check(planish_schema::spl::parse_type(text));
    check(planish_schema::spl::parse(text, None));
    explain("main.spl", text);
}

/// One of Druid's expressions, of NiFi's or of jq's; or standard SQL.
pub fn expressions(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    _ = (text.parse::<Jq>(), text.parse::<Period>(), text.parse::<TimeFormat>());
    if text.parse::<planish_sql::druid::Expression>().is_ok() {
        let transforms = [json!({"name": "x", "expression": text})];
        let schema = json!({"transformSpec": {"transforms": transforms}, "dimensionsSpec": {"dimensions": ["x"]}});
        let spec = json!({"dataSchema": schema, "ioConfig": {"inputFormat": {"type": "json"}}});
        explain("spec.json", &spec.to_string());
    }
    if text.contains(['$', '#']) {
        explain("flow", &flow_that_sets(text).to_string());
    }
    planish_sql::is_complete(text);
    let statements = planish_sql::parse(text, &["FLOWFILE".to_owned()]);
    for statement in statements.map_err(|error| error.to_string()).into_iter().flatten() {
        if let Statement::Query(sql) = statement {
            compile(sql, &DECLARED[0].schema);
        }
    }
}

/// A flow that works out the attribute `expression` as it is compiled.
fn flow_that_sets(expression: &str) -> Value {
    let processor = |kind: &str, properties: Value| {
        let class = format!("org.apache.nifi.processors.standard.{kind}");
        json!({"identifier": kind, "name": kind, "type": class, "properties": properties})
    };
    let connection = |from: &str, to: &str| json!({"source": {"id": from}, "destination": {"id": to}, "selectedRelationships": ["success"]});
    let processors = [
        processor("GenerateFlowFile", json!({"generate-ff-custom-text": "{}", "a": "12"})),
        processor("UpdateAttribute", json!({"b": expression})),
    ];
    let connections = [connection("GenerateFlowFile", "UpdateAttribute")];
    json!({"flowContents": {"processors": processors, "connections": connections}})
}

/// Plans `sql`, with `schema` for the type of each table.
fn compile(sql: Sql, schema: &Arc<Schema>) {
    let typing = Some(Typing { schema: schema.clone(), rules: Rules::READER });
    let source = Source { typing, ..Source::new(vec![Input::from_bytes("table", "")]) };
    let mut job = Job::default();
    let tables: Vec<_> = sql.tables().iter().map(|_| job.read(source.clone()).good).collect();
    let rows = job.add(&tables, Step::Query(Arc::new(sql))).good;
    _ = job.columns(rows).map_err(|error| error.to_string());
}

/// A Hive script. Its queries are planned against the last table that it has declared.
pub fn hive(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    planish_schema::hive::is_complete(text);
    // All statements are parsed before the first is compiled. This one then fails, so that none
    // gets to look at its folders.
    let (guarded, setup) = (format!("DESCRIBE nothing;\n{text}"), setup());
    let script = Script { text: &guarded, file: None, is_open: false, setup: &setup, given: &Any };
    assert!(Session::default().jobs(&script).is_err());

    let Ok(script) = Variables::new(&[]).expand(text) else { return };
    let (text, mut schema) = (Arc::<str>::from(script.text), DECLARED[0].schema.clone());
    for tokens in script.statements.into_iter().filter_map(|range| tokens(&text, range).ok()) {
        if let Ok(Some(table)) = Table::read(&mut Cursor::new(&tokens)) {
            _ = stated_source(&table);
            schema = table.schema(table.columns.iter().chain(&table.partitions)).into();
        } else if tokens.first().is_some_and(|first| first.is("SELECT") || first.is("WITH"))
            && let Ok(query) = Query::parse(&text, &tokens, &Any)
        {
            compile(query.sql, &schema);
        }
    }
}

/// A catalog in which every name is a table, and the user has given none.
struct Any;

impl Catalog for Any {
    fn relation(&self, name: &str) -> Result<Relation<'_>, String> {
        Ok(Relation::Table(format!("default.{name}")))
    }

    fn function(&self, _: &str) -> Option<&str> {
        None
    }
}

impl Given for Any {
    fn names(&self) -> Vec<String> {
        Vec::new()
    }

    fn inputs(&self, name: &str) -> Result<Vec<Input>, Error> {
        unreachable!("`{name}` was not given")
    }

    fn read(&self, name: &str, _: bool, _: &mut Job) -> Result<Port, Error> {
        unreachable!("`{name}` was not given")
    }
}
