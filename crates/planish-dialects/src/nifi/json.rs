//! A flow definition, as NiFi 1.x and 2.x export it, or a server's own `flow.json`.

use std::collections::HashSet;
use std::sync::Arc;

use planish_io::Error;
use serde_json::Value;

use super::flow::{Component, Connection, Flow, Group, Role, class_of, malformed};

pub(super) fn parse(text: &str) -> Result<Flow, Error> {
    let document: Value = serde_json::from_str(text).map_err(|error| {
        malformed(text, error.line(), error.column(), format!("not valid JSON: {error}"))
    })?;
    let root = ["flowContents", "rootGroup"]
        .iter()
        .find_map(|key| document.get(key).filter(|root| root.is_object()));
    let root = root
        .ok_or_else(|| Error::usage("it is no NiFi flow definition: it has no `flowContents`"))?;
    let mut flow = Flow::default();
    members(root, &document["parameterContexts"], Group::default(), &mut flow).map(|()| flow)
}

fn items<'a>(holder: &'a Value, key: &str) -> &'a [Value] {
    holder[key].as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

/// The members of an object that are not null.
fn entries(object: &Value) -> impl Iterator<Item = (String, String)> {
    object
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(|(key, value)| Some((key.clone(), text(value)?)))
}

fn needed(holder: &Value, key: &str, what: &str) -> Result<String, Error> {
    text(&holder[key]).ok_or_else(|| Error::usage(format!("{what} has no `{key}`")))
}

/// Adds the parameters of the context `name`, over those of the contexts that it inherits.
fn parameters<'a>(
    contexts: &'a Value,
    name: &'a str,
    seen: &mut HashSet<&'a str>,
    group: &mut Group,
) {
    let listed = || contexts.as_array()?.iter().find(|context| context["name"] == name);
    let Some(context) = contexts.get(name).or_else(listed).filter(|_| seen.insert(name)) else {
        return;
    };
    for inherited in
        items(context, "inheritedParameterContexts").iter().rev().filter_map(Value::as_str)
    {
        parameters(contexts, inherited, seen, group);
    }
    for parameter in items(context, "parameters") {
        // A server keeps a sensitive value, but encrypted.
        let value = text(&parameter["value"]).filter(|_| parameter["sensitive"] != true);
        group.parameters.extend(text(&parameter["name"]).map(|name| (name, value)));
    }
}

fn members(
    contents: &Value,
    contexts: &Value,
    mut group: Group,
    flow: &mut Flow,
) -> Result<(), Error> {
    group.variables.extend(entries(&contents["variables"]));
    if let Some(name) = contents["parameterContextName"].as_str() {
        parameters(contexts, name, &mut HashSet::new(), &mut group);
    }
    let group = Arc::new(group);
    for key in [
        "processors",
        "controllerServices",
        "funnels",
        "inputPorts",
        "outputPorts",
        "remoteProcessGroups",
    ] {
        for member in items(contents, key) {
            let name =
                text(&member["name"]).unwrap_or_else(|| key.trim_end_matches('s').to_owned());
            let what = format!("`{name}`");
            let class = || needed(member, "type", &what).map(|name| class_of(&name));
            let (role, class) = match key {
                "processors" => (Role::of_processor(&name, &class()?)?, class()?),
                "controllerServices" => (Role::Service, class()?),
                "remoteProcessGroups" => {
                    return Err(Error::usage(format!(
                        "the remote process group {what} is not supported"
                    )));
                }
                _ => (Role::Passage, String::new()),
            };
            let (id, properties) =
                (needed(member, "identifier", &what)?, entries(&member["properties"]).collect());
            flow.components.push(Component {
                id,
                name,
                class,
                role,
                properties,
                group: group.clone(),
            });
        }
    }
    for connection in items(contents, "connections") {
        flow.connections.push(Connection {
            from: needed(&connection["source"], "id", "a connection's source")?,
            to: needed(&connection["destination"], "id", "a connection's destination")?,
            relationships: items(connection, "selectedRelationships")
                .iter()
                .filter_map(text)
                .collect(),
        });
    }
    let mut groups = items(contents, "processGroups").iter();
    groups.try_for_each(|inner| members(inner, contexts, Group::clone(&group), flow))
}
