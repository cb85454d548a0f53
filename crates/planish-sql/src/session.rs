//! DataFusion's planner and optimiser, set up for planish.

use std::sync::{Arc, LazyLock};

use chrono::SubsecRound;
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::common::config::ConfigOptions;
use datafusion::common::{Result, TableReference, plan_datafusion_err};
use datafusion::datasource::cte_worktable::CteWorkTable;
use datafusion::datasource::provider_as_source;
use datafusion::execution::context::SessionConfig;
use datafusion::execution::{SessionState, SessionStateBuilder, SessionStateDefaults};
use datafusion::logical_expr::planner::{ContextProvider, ExprPlanner};
use datafusion::logical_expr::{
    AggregateUDF, HigherOrderUDF, LogicalPlan, ScalarUDF, TableScan, TableSource, WindowUDF,
};
use datafusion::sql::planner::{NullOrdering, ParserOptions, SqlToRel};
use datafusion::sql::sqlparser::ast;

use crate::names::{Catalog, Functions};
use crate::operators::Operators;
use crate::{Dialect, analyze, functions, hive, mend, optimize, spatial, unnest};

/// The functions and settings. It has no table, so every query can share it.
pub(crate) static STATE: LazyLock<SessionState> = LazyLock::new(|| {
    // With one partition, rows keep their order and sums their last digit from run to run. The
    // decoding and the work on single rows, which cost most, are on every core all the same.
    let mut config = SessionConfig::new()
        .with_target_partitions(1)
        .with_create_default_catalog_and_schema(false);
    let options = config.options_mut();
    options.sql_parser.enable_ident_normalization = false;
    options.sql_parser.map_string_types_to_utf8view = false;
    options.sql_parser.enable_subquery_sort_elimination = false;
    options.sql_parser.collect_spans = true;
    // The two planners differ on whether some CASEs can be NULL, which changes no value.
    options.execution.skip_physical_aggregate_schema_check = true;
    // No feed can skip rows by such a filter, and its bounds drop records that have null fields.
    options.optimizer.enable_join_dynamic_filter_pushdown = false;
    options.execution.time_zone = Some("UTC".to_owned());
    let mut planners: Vec<Arc<dyn ExprPlanner>> = vec![Arc::new(Operators)];
    planners.extend(SessionStateDefaults::default_expr_planners());
    let mut scalars = SessionStateDefaults::default_scalar_functions();
    scalars.extend(functions::named());
    scalars.extend(spatial::scalars());
    let mut aggregates = SessionStateDefaults::default_aggregate_functions();
    aggregates.extend(spatial::aggregates());
    SessionStateBuilder::new()
        .with_config(config)
        .with_expr_planners(planners)
        .with_scalar_functions(scalars)
        .with_aggregate_functions(aggregates)
        .with_window_functions(SessionStateDefaults::default_window_functions())
        .with_optimizer_rules(optimize::rules())
        .build()
});

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Scalar,
    /// An aggregate or a window function.
    OverRows,
}

pub(crate) fn kind_of(name: &str) -> Option<Kind> {
    if STATE.aggregate_functions().contains_key(name) || STATE.window_functions().contains_key(name)
    {
        return Some(Kind::OverRows);
    }
    let is_known = STATE.scalar_functions().contains_key(name);
    (is_known || name == "unnest").then_some(Kind::Scalar)
}

pub(crate) fn function_names() -> impl Iterator<Item = &'static str> {
    let over_rows = STATE.aggregate_functions().keys().chain(STATE.window_functions().keys());
    let mut names: Vec<_> =
        STATE.scalar_functions().keys().chain(over_rows).map(String::as_str).collect();
    names.sort_unstable();
    names.into_iter()
}

/// The optimised plan of a query whose names are resolved.
pub(crate) fn plan(
    query: ast::Query,
    catalog: Catalog,
    functions: &Functions,
) -> Result<LogicalPlan> {
    let context = Context { catalog, functions };
    let is_hive = catalog.dialect == Dialect::Hive;
    let nulls = if is_hive { NullOrdering::NullsMin } else { NullOrdering::NullsMax };
    let options =
        ParserOptions::from(&context.options().sql_parser).with_default_null_ordering(nulls);
    let planner = SqlToRel::new_with_options(&context, options);
    let plan = planner.sql_statement_to_plan(ast::Statement::Query(query.into()))?;
    let plan = mend::count_copies(unnest::plan(plan)?)?;
    let plan = analyze::settle_types(if is_hive { hive::expand(plan)? } else { plan })?;
    let plan = STATE.analyzer().execute_and_check(plan, context.options(), |_, _| {})?;
    // `now()` is the time of this query, not of the first. NiFi's writers take milliseconds.
    let mut state = STATE.clone();
    state.mark_start_execution();
    let start = &mut state.execution_props_mut().query_execution_start_time;
    *start = start.map(|start| start.trunc_subsecs(3));
    optimize::optimize(mend::subqueries(analyze::hoist(plan)?)?, &state)
}

/// A table of the query, by its number.
pub(crate) struct Table {
    pub number: usize,
    pub schema: SchemaRef,
}

impl Table {
    /// The number of the table that `scan` reads, unless it reads something else.
    pub fn number_of(scan: &TableScan) -> Option<usize> {
        (&*scan.source as &dyn std::any::Any).downcast_ref::<Self>().map(|table| table.number)
    }
}

impl TableSource for Table {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}

struct Context<'a> {
    catalog: Catalog<'a>,
    functions: &'a Functions,
}

impl ContextProvider for Context<'_> {
    fn get_table_source(&self, name: TableReference) -> Result<Arc<dyn TableSource>> {
        let number = self.catalog.names.iter().position(|own| own == name.table());
        let found = number.and_then(|number| Some((number, self.catalog.schemas?.get(number)?)));
        let (number, schema) =
            found.ok_or_else(|| plan_datafusion_err!("there is no table {name}"))?;
        Ok(Arc::new(Table { number, schema: schema.clone() }))
    }

    fn create_cte_work_table(&self, name: &str, schema: SchemaRef) -> Result<Arc<dyn TableSource>> {
        Ok(provider_as_source(Arc::new(CteWorkTable::new(name, schema))))
    }

    fn get_expr_planners(&self) -> &[Arc<dyn ExprPlanner>] {
        STATE.expr_planners()
    }

    fn get_function_meta(&self, name: &str) -> Option<Arc<ScalarUDF>> {
        let known = self.functions.get(name).or_else(|| STATE.scalar_functions().get(name));
        known.cloned().or_else(|| hive::stand_in(name))
    }

    fn get_higher_order_meta(&self, _: &str) -> Option<Arc<HigherOrderUDF>> {
        None
    }

    fn get_aggregate_meta(&self, name: &str) -> Option<Arc<AggregateUDF>> {
        STATE.aggregate_functions().get(name).cloned()
    }

    fn get_window_meta(&self, name: &str) -> Option<Arc<WindowUDF>> {
        STATE.window_functions().get(name).cloned()
    }

    fn get_variable_type(&self, _: &[String]) -> Option<DataType> {
        None
    }

    fn options(&self) -> &ConfigOptions {
        STATE.config_options()
    }

    fn udf_names(&self) -> Vec<String> {
        STATE.scalar_functions().keys().cloned().collect()
    }

    fn higher_order_function_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn udaf_names(&self) -> Vec<String> {
        STATE.aggregate_functions().keys().cloned().collect()
    }

    fn udwf_names(&self) -> Vec<String> {
        STATE.window_functions().keys().cloned().collect()
    }
}
