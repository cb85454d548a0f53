//! A template, as NiFi 1.x exports it.

use std::sync::Arc;

use planish_io::Error;
use roxmltree::{Document, Node};

use super::flow::{Component, Connection, Flow, Group, MAX_NESTING, Role, class_of, malformed};

pub(super) fn parse(text: &str) -> Result<Flow, Error> {
    let document = Document::parse(text).map_err(|error| {
        let at = error.pos();
        malformed(text, at.row as usize, at.col as usize, format!("not valid XML: {error}"))
    })?;
    let root = Some(document.root_element()).filter(|root| root.has_tag_name("template"));
    let snippet = root.and_then(|root| child(root, "snippet"));
    let mut flow = Flow::default();
    let snippet = snippet
        .ok_or_else(|| Error::usage("it is no NiFi template: it has no <template><snippet>"))?;
    members(snippet, &Arc::default(), 0, &mut flow).map(|()| flow)
}

fn children<'a, 'i>(node: Node<'a, 'i>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'i>> {
    node.children().filter(move |child| child.has_tag_name(tag))
}

fn child<'a, 'i>(node: Node<'a, 'i>, tag: &'static str) -> Option<Node<'a, 'i>> {
    children(node, tag).next()
}

fn text(node: Node) -> String {
    node.children().filter(Node::is_text).filter_map(|part| part.text()).collect()
}

fn needed(node: Node, tag: &'static str) -> Result<String, Error> {
    child(node, tag).map(|found| text(found).trim().to_owned()).ok_or_else(|| {
        let line = node.document().text_pos_at(node.range().start).row;
        Error::usage(format!("line {line}: <{}> has no <{tag}>", node.tag_name().name()))
    })
}

/// The entries of the element `tag` that have a value.
fn entries(node: Node, tag: &'static str) -> Vec<(String, String)> {
    let entries = children(node, tag).flat_map(|map| children(map, "entry"));
    entries
        .filter_map(|entry| Some((text(child(entry, "key")?), text(child(entry, "value")?))))
        .collect()
}

fn members(contents: Node, group: &Arc<Group>, depth: usize, flow: &mut Flow) -> Result<(), Error> {
    for member in contents.children().filter(Node::is_element) {
        let tag = member.tag_name().name();
        let name = child(member, "name").map_or_else(|| tag.trim_end_matches('s').to_owned(), text);
        let class = || needed(member, "type").map(|name| class_of(&name));
        let (role, class) = match tag {
            "processors" => (Role::of_processor(&name, &class()?)?, class()?),
            "controllerServices" => (Role::Service, class()?),
            "funnels" | "inputPorts" | "outputPorts" => (Role::Passage, String::new()),
            "connections" => {
                let end = |tag| {
                    needed(member, tag)
                        .and_then(|_| needed(child(member, tag).unwrap_or(member), "id"))
                };
                let relationships = children(member, "selectedRelationships").map(text).collect();
                flow.connections.push(Connection {
                    from: end("source")?,
                    to: end("destination")?,
                    relationships,
                });
                continue;
            }
            "processGroups" if depth < MAX_NESTING => {
                let mut inner = Group::clone(group);
                inner.variables.extend(entries(member, "variables"));
                let inner = Arc::new(inner);
                children(member, "contents")
                    .try_for_each(|contents| members(contents, &inner, depth + 1, flow))?;
                continue;
            }
            "processGroups" => {
                return Err(Error::usage(format!("groups may nest at most {MAX_NESTING} deep")));
            }
            "remoteProcessGroups" => {
                return Err(Error::usage(format!(
                    "the remote process group `{name}` is not supported"
                )));
            }
            _ => continue,
        };
        let properties = entries(child(member, "config").unwrap_or(member), "properties");
        flow.components.push(Component {
            id: needed(member, "id")?,
            name,
            class,
            role,
            properties,
            group: group.clone(),
        });
    }
    Ok(())
}
