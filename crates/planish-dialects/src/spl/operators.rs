//! Which invocations of a program are run, and in what order.

use std::collections::HashSet;

use planish_schema::did_you_mean;
use planish_schema::spl::{Invocation, Program};

use super::{Checked, beacon, json_to_tuple, tuple_to_json};

/// How many operators an application may have.
pub(super) const MAX_OPERATORS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Beacon,
    FileSource,
    JsonToTuple,
    TupleToJson,
    FileSink,
    /// A sink that is not run.
    Skipped,
}

pub(super) struct Operator<'p, 'a> {
    pub invocation: &'p Invocation<'a>,
    pub kind: Kind,
}

impl Kind {
    pub fn parameters(self) -> &'static [&'static str] {
        match self {
            Self::Beacon => beacon::PARAMETERS,
            Self::FileSource => &["file", "format"],
            Self::JsonToTuple => json_to_tuple::PARAMETERS,
            Self::TupleToJson => tuple_to_json::PARAMETERS,
            // A file appears whole at the end, however often it is flushed.
            Self::FileSink => &["file", "format", "flush"],
            Self::Skipped => &[],
        }
    }
}

/// The operators of the application as they are written. With `skips_sinks`, no sink is run.
pub(super) fn of<'p, 'a>(
    program: &'p Program<'a>,
    skips_sinks: bool,
) -> Checked<Vec<Operator<'p, 'a>>> {
    let main = main_composite(program)?;
    let own = program.invocations.iter().filter(|invocation| invocation.composite == main);
    let operators = own.enumerate().map(|(count, invocation)| {
        let Invocation { operator, name, inputs, outputs, .. } = invocation;
        let refuse = |cause: String| Err(program.text.fault(operator.at, cause));
        let ports = |wanted: &str| refuse(format!("{} `{name}` must have {wanted}", operator.text));
        let kind = match (operator.text, inputs.len(), outputs.len()) {
            _ if count == MAX_OPERATORS => {
                return refuse(format!(
                    "there are more than the limit of {MAX_OPERATORS} operators"
                ));
            }
            ("Beacon", 0, 1) => Kind::Beacon,
            ("FileSource", 0, 1) => Kind::FileSource,
            ("JSONToTuple", 1, 1 | 2) => Kind::JsonToTuple,
            ("TupleToJSON", 1, 1) => Kind::TupleToJson,
            ("FileSink", 1, 0) if !skips_sinks => Kind::FileSink,
            ("FileSink" | "Custom", 1.., 0) => Kind::Skipped,
            ("Beacon" | "FileSource", ..) => return ports("no input and one output"),
            ("JSONToTuple", ..) => return ports("one input, and one output or two"),
            ("TupleToJSON", ..) => return ports("one input and one output"),
            ("FileSink", ..) => return ports("one input and no output"),
            (other, ..) => return refuse(format!("the operator `{other}` is not supported")),
        };
        Ok(Operator { invocation, kind })
    });
    operators.collect()
}

/// The composite that is the application; `None` for invocations that are in none.
fn main_composite<'a>(program: &Program<'a>) -> Checked<Option<&'a str>> {
    let has_graph = |name| program.invocations.iter().any(|own| own.composite == name);
    let applications = program.composites.iter().filter(|own| !own.has_ports).map(|own| own.name);
    let applications: Vec<_> = applications.filter(|name| has_graph(Some(name.text))).collect();
    let refuse = |at, cause: String| Err(program.text.fault(at, cause));
    match applications[..] {
        [] if has_graph(None) => Ok(None),
        [] => {
            refuse(0, "there is no application to run; --schema takes a file of types".to_owned())
        }
        [first, ..] if has_graph(None) => refuse(
            first.at,
            format!("there are invocations both in `{}` and outside it", first.text),
        ),
        [only] => Ok(Some(only.text)),
        _ if applications.iter().any(|name| name.text == "Main") => Ok(Some("Main")),
        [first, second, ..] => {
            let (at, first, second) = (second.at, first.text, second.text);
            refuse(at, format!("both `{first}` and `{second}` are applications; call one `Main`"))
        }
    }
}

/// `operators`, each after those whose streams it takes.
pub(super) fn in_order<'p, 'a>(
    mut operators: Vec<Operator<'p, 'a>>,
) -> Checked<Vec<Operator<'p, 'a>>> {
    let outputs = |one: &Operator<'p, 'a>| one.invocation.outputs.iter().map(|(name, _)| name.text);
    let all: Vec<_> = operators.iter().flat_map(outputs).collect();
    let (mut ordered, mut made) = (Vec::new(), HashSet::new());
    while let Some(first) = operators.first() {
        let lacking = |one: &Operator<'p, 'a>| {
            one.invocation.inputs.iter().flatten().find(|name| !made.contains(name.text)).copied()
        };
        let Some(ready) = operators.iter().position(|one| lacking(one).is_none()) else {
            let inputs = operators.iter().flat_map(|one| one.invocation.inputs.iter().flatten());
            let (at, cause) = match inputs.into_iter().find(|name| !all.contains(&name.text)) {
                Some(name) => {
                    let hint = did_you_mean(name.text, all.iter().copied());
                    (name.at, format!("there is no stream `{}`{hint}", name.text))
                }
                None => {
                    (first.invocation.operator.at, "a cycle of streams is not supported".into())
                }
            };
            return Err(first.invocation.clauses.fault(at, cause));
        };
        made.extend(outputs(&operators[ready]));
        ordered.push(operators.remove(ready));
    }
    Ok(ordered)
}
