//! Flattens the inputs into Arrow batches, and counts them: `count_rows INPUT...`

use std::path::PathBuf;

fn main() -> Result<(), planish::Error> {
    let (rows, columns) = count(std::env::args_os().skip(1))?;
    println!("{rows} rows, {columns} columns");
    Ok(())
}

fn count(inputs: impl Iterator<Item: Into<PathBuf>>) -> Result<(usize, usize), planish::Error> {
    let batches = inputs.fold(planish::flatten(), planish::Task::input).batches()?;
    let columns = batches.schema().fields().len();
    let rows = batches.map(|batch| Ok(batch?.num_rows())).sum::<Result<_, planish::Error>>()?;
    Ok((rows, columns))
}

#[test]
fn counts_the_orders() {
    assert_eq!(count(["../../examples/orders.json"].into_iter()).unwrap(), (3, 5));
}
