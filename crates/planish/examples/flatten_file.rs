//! Flattens a file, and prints the seconds that it took: `flatten_file INPUT OUTPUT [SCHEMA]`

fn main() -> Result<(), planish::Error> {
    let args: Vec<_> = std::env::args_os().skip(1).collect();
    let [input, output, schema @ ..] = &args[..] else {
        eprintln!("usage: flatten_file INPUT OUTPUT [SCHEMA]");
        std::process::exit(2);
    };
    let start = std::time::Instant::now();
    let task = planish::flatten().input(input);
    schema.iter().fold(task, |task, schema| task.schema_file(schema, None)).write(output)?;
    println!("{}", start.elapsed().as_secs_f64());
    Ok(())
}
