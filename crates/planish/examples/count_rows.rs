//! Flattens the inputs into Arrow batches, and counts them: `count_rows INPUT...`

fn main() -> Result<(), planish::Error> {
    let task = std::env::args_os().skip(1).fold(planish::flatten(), planish::Task::input);
    let batches = task.batches()?;
    let columns = batches.schema().fields().len();
    let rows = batches.map(|batch| Ok(batch?.num_rows())).sum::<Result<usize, planish::Error>>()?;
    println!("{rows} rows, {columns} columns");
    Ok(())
}
