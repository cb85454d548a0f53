//! The parts of a record that a path reads, which are all that the decoder need fill.

use super::{Condition, Expr, Function, Method, Origin, Path, Step, Wildcard};
use crate::Selection;

/// The keys from the record to a value; `None` below a place that is read whole.
type Keys<'a> = Option<Vec<&'a str>>;

impl Path {
    /// Whether a filter of it asks if a member is there, which a null one is.
    pub fn tests_presence(&self) -> bool {
        fn tests(step: &Step) -> bool {
            match step {
                Step::Scan(inner) => tests(inner),
                Step::Filter(all) => {
                    all.leaves().iter().any(|one| matches!(one, Condition::Exists(_)))
                }
                _ => false,
            }
        }
        self.expr
            .all()
            .iter()
            .any(|expr| matches!(expr, Expr::Steps(_, steps) if steps.iter().any(tests)))
    }

    /// What is read of a record, if `wanted` is what is read of the path's matches.
    pub fn reads(&self, wanted: &Selection) -> Selection {
        let goes_up =
            |expr: &&Expr| matches!(expr, Expr::Steps(_, steps) if steps.contains(&Step::Parent));
        if self.expr.all().iter().any(goes_up) {
            return Selection::All;
        }
        let mut selection = Selection::nothing();
        let root = Some(Vec::new());
        read(&self.expr, [&root, &root], wanted, &mut selection);
        selection
    }
}

/// Returns where the matches lie, if they lie in one place.
fn read<'a>(
    expr: &'a Expr,
    scope @ [root, current]: [&Keys<'a>; 2],
    wanted: &Selection,
    selection: &mut Selection,
) -> Keys<'a> {
    let mut read_whole = |parts: &mut dyn Iterator<Item = &'a Expr>, scope| {
        parts.for_each(|part| _ = read(part, scope, &Selection::All, selection));
        None
    };
    match expr {
        Expr::Integer(_) | Expr::Text(..) | Expr::Json(_) => None,
        Expr::Test(test) => read_whole(&mut test.sides(), scope),
        Expr::Call(Function::Count, arguments) => {
            read(&arguments[0], scope, &Selection::nothing(), selection);
            None
        }
        Expr::Call(Function::Anchored, arguments) => {
            let anchor = read(&arguments[0], scope, &Selection::nothing(), selection);
            read(&arguments[1], [&anchor, &anchor], wanted, selection)
        }
        Expr::Call(_, arguments) => read_whole(&mut arguments.iter(), scope),
        Expr::Steps(origin, steps) => {
            let mut keys = if *origin == Origin::Root { root.clone() } else { current.clone() };
            for step in steps {
                // Below a scan `@` is anywhere, but all of that is read.
                for operand in step.operands() {
                    read(operand, [root, &keys], &Selection::All, selection);
                }
                match step {
                    _ if let Some(name) = step.name() => {
                        keys.iter_mut().for_each(|keys| keys.push(name))
                    }
                    Step::Index(_)
                    | Step::Indexes(_)
                    | Step::Ranges(_)
                    | Step::Each(Wildcard::Elements)
                    | Step::Where(_)
                    | Step::Filter(_) => {}
                    Step::Members(names) | Step::Pick(names) => {
                        let Some(at) = keys.take() else { continue };
                        for name in names {
                            let member = at.iter().copied().chain([name.as_str()]);
                            selection.add(member, &Selection::All);
                        }
                    }
                    // These look at no member of an object, so `$.sum($.a)` reads only `a`.
                    Step::Method(Method::Aggregate(_) | Method::Concat, _) => keys
                        .take()
                        .into_iter()
                        .for_each(|at| selection.add(at, &Selection::nothing())),
                    _ => keys.take().into_iter().for_each(|at| selection.add(at, &Selection::All)),
                }
            }
            keys.inspect(|keys| selection.add(keys.iter().copied(), wanted))
        }
    }
}
