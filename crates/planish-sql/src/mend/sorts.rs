//! DataFusion's physical optimiser drops a subquery's sort once the key is projected away, even
//! below a `LIMIT` or an `array_agg`. It never drops one that a limit takes directly.

use datafusion::logical_expr::{Limit, LogicalPlan};

/// `node`, under a limit that lets every row pass if it is a sort.
pub(crate) fn pin_sort(node: LogicalPlan) -> LogicalPlan {
    match node {
        LogicalPlan::Sort(_) => {
            LogicalPlan::Limit(Limit { skip: None, fetch: None, input: node.into() })
        }
        other => other,
    }
}
