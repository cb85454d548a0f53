//! A job as a tree for people to read.

use std::collections::HashSet;
use std::fmt::Write;

use arrow_schema::SchemaRef;
use planish_decode::Rules;
use planish_io::Error;
use planish_schema::{ColumnKind, Members, Schema, printable};

use crate::job::{Node, Work};
use crate::plan::Operator;
use crate::{Flatten, Job, Port, Ports, Source, Step, Typing};

impl Job {
    /// The sources and steps as they were added. No data is read.
    pub fn explain(&self) -> Result<String, Error> {
        self.check()?;
        self.check_types()?;
        Ok(Tree { job: self, notes: Vec::new(), shown: HashSet::new(), text: String::new() }.draw())
    }

    /// Refuses what is wrong with the steps, if every source has a type. No data is read.
    pub fn check_types(&self) -> Result<(), Error> {
        let is_typed = self.sources().all(|(_, source)| source.typing.is_some());
        if is_typed { self.clone().plan().map(drop) } else { Ok(()) }
    }

    /// The columns of `port`. A source that has no type is read to infer one.
    pub fn columns(&self, port: Port) -> Result<SchemaRef, Error> {
        let mut job = self.clone();
        job.push(Work::Tap, vec![port]);
        Ok(job.plan()?.stages.pop().expect("the tap is a stage").schema)
    }

    /// The steps as they would be run, with the leaves that each source decodes. A source that has
    /// no type is read to infer one.
    pub fn explain_plan(mut self) -> Result<String, Error> {
        self.check()?;
        let mut plan = self.plan()?;
        (plan.job.name, plan.job.loads) = (self.name, self.loads);
        let mut notes = Vec::new();
        for stage in &plan.stages {
            if let Operator::Source(layout, _) = &stage.operator {
                let mut leaves = Vec::new();
                list_leaves(&layout.root, "", &mut leaves);
                let leaves = if leaves.is_empty() { "none".to_owned() } else { leaves.join(", ") };
                notes.push((stage.node, format!("leaves: {leaves}")));
            }
        }
        Ok(Tree { job: &plan.job, notes, shown: HashSet::new(), text: String::new() }.draw())
    }
}

fn list_leaves(members: &Members, prefix: &str, leaves: &mut Vec<String>) {
    for (_, column) in &members.columns {
        let (mut path, mut column) = (format!("{prefix}{}", column.field.name()), column);
        while let ColumnKind::List(inner) | ColumnKind::Map(inner) = &column.kind {
            column = inner;
        }
        match &column.kind {
            ColumnKind::Struct(members) => {
                path.push('.');
                list_leaves(members, &path, leaves);
            }
            _ => leaves.push(path),
        }
    }
}

struct Tree<'a> {
    job: &'a Job,
    /// Further lines for some nodes.
    notes: Vec<(usize, String)>,
    shown: HashSet<usize>,
    text: String,
}

impl Tree<'_> {
    fn draw(mut self) -> String {
        self.text.extend(self.job.name.iter().map(|name| format!("{}:\n", printable(name))));
        for root in (0..self.job.nodes.len()).filter(|&node| self.job.nodes[node].inputs.is_empty())
        {
            self.node(root, "", "");
        }
        for (input, output) in &self.job.copies {
            _ = writeln!(
                self.text,
                "{}",
                printable(&format!("copy {} to {}", input.name(), output.target.name()))
            );
        }
        for (store, inputs) in &self.job.loads {
            _ = writeln!(
                self.text,
                "{}",
                printable(&format!("{store}: copy {} files", inputs.len()))
            );
        }
        self.text
    }

    /// `lead` goes before the node's first line, and `indent` before all that is under it.
    fn node(&mut self, index: usize, lead: &str, indent: &str) {
        let Node { work, label, .. } = &self.job.nodes[index];
        let mut description =
            label.iter().fold(describe(work), |what, label| format!("{label}: {what}"));
        for (_, note) in self.notes.iter().filter(|(node, _)| *node == index) {
            description = format!("{description}\n{note}");
        }
        let mut lines =
            description.lines().map(|line| printable(&line.replace('\t', " ")).into_owned());
        let first = lines.next().unwrap_or_default();
        if !self.shown.insert(index) {
            _ = writeln!(self.text, "{lead}{first} (as above)");
            return;
        }
        let Ports { good, bad } = Ports::of(index);
        let rejects = self.job.consumers(bad).filter(|sink| !self.shown.contains(sink));
        let children: Vec<_> = rejects
            .map(|node| (node, "bad records: "))
            .chain(self.job.consumers(good).map(|node| (node, "")))
            .collect();
        _ = writeln!(self.text, "{lead}{first}");
        for line in lines {
            _ = writeln!(
                self.text,
                "{indent}{}  {line}",
                if children.is_empty() { ' ' } else { '│' }
            );
        }
        for (position, (child, kind)) in children.iter().enumerate() {
            let (branch, stem) = if position + 1 == children.len() {
                ("└─ ", "   ")
            } else {
                ("├─ ", "│  ")
            };
            self.node(*child, &format!("{indent}{branch}{kind}"), &format!("{indent}{stem}"));
        }
    }
}

fn describe(work: &Work) -> String {
    match work {
        Work::Source(source) => describe_source(source),
        Work::Discard => "count them and go on".to_owned(),
        Work::Tap => "yield batches".to_owned(),
        Work::Step(Step::Flatten(Flatten { explode, fields, .. })) => {
            let arrays = explode.iter().map(|path| format!("\nexplode {path}"));
            let named = fields.iter().filter(|(name, path)| *name != path.to_string());
            let lines = arrays.chain(named.map(|(name, path)| format!("\n{name} = {path}")));
            lines.fold("flatten".to_owned(), |all, line| all + &line)
        }
        Work::Step(Step::Parse(parse)) => {
            format!("parse {} {}", parse.column, describe_typing(&parse.typing))
        }
        Work::Step(Step::Conform(typing)) => format!("take the rows {}", describe_typing(typing)),
        Work::Step(Step::Update(update)) => format!("set {} to {}", update.target, update.value),
        Work::Step(Step::Fork(fork)) if fork.extracts => {
            format!("extract the records of {}", fork.path)
        }
        Work::Step(Step::Fork(fork)) => format!("split at {}", fork.path),
        Work::Step(Step::Spell(_)) => "spell times and bytes as NiFi does".to_owned(),
        Work::Step(Step::Limit { skip, fetch: u64::MAX }) => format!("skip {skip} rows"),
        Work::Step(Step::Limit { skip: 0, fetch }) => format!("stop after {fetch} rows"),
        Work::Step(Step::Limit { skip, fetch }) => {
            format!("skip {skip} rows, and stop after {fetch} more")
        }
        Work::Step(Step::Query(query)) => format!("query\n{query}"),
        Work::Step(Step::Compute(compute)) => compute.to_string(),
        Work::Step(Step::Merge(merge)) => format!("merge\n{merge}"),
        Work::Step(Step::Store(store)) => store.to_string(),
        Work::Step(Step::Write(output)) => {
            format!("write {} to {}", output.format, output.target.name())
        }
    }
}

fn describe_source(source: &Source) -> String {
    let mut text = match &source.inputs[..] {
        _ if let Some(table) = &source.table => format!("read {} from {table}", source.format),
        [] => format!("read {}", source.format),
        [only] => format!("read {} from {}", source.format, only.name()),
        [first, rest @ ..] => {
            format!("read {} from {} and {} more", source.format, first.name(), rest.len())
        }
    };
    if let Some(path) = &source.records {
        text += &format!(", at {path}");
    }
    match &source.typing {
        Some(typing) => text + ", " + &describe_typing(typing),
        None if source.format.has_own_type() => text,
        None => text + ", with an inferred schema",
    }
}

fn describe_typing(Typing { schema, rules }: &Typing) -> String {
    let Schema { root, is_inferred, .. } = &**schema;
    if *is_inferred {
        return "with an inferred schema".to_owned();
    }
    let name = schema[*root].name.as_deref().unwrap_or("a record");
    let strictness = if rules.parse_text { "" } else { ", with strict types" };
    let Rules { extra_fields, .. } = rules;
    format!("as {name}{strictness}{}", if *extra_fields { "" } else { ", with no extra fields" })
}
