use std::process::ExitCode;

fn main() -> color_eyre::Result<ExitCode> {
    // Expected failures are reported by the command line itself; this is for the unexpected.
    color_eyre::install()?;
    let runtime = tokio::runtime::Runtime::new()?;
    let exit = runtime.block_on(tiebreak::cli::run(std::env::args_os().collect()));
    // Reads that nobody waits for any more must not hold up the exit.
    runtime.shutdown_background();
    Ok(ExitCode::from(exit as u8))
}
