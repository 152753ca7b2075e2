//! Checks random programs, or saved ones, and shrinks those that fail.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use hlolift_tests::{Case, Coverage, Dialect, Failure, Scale, Verdict, Worker, Xla, generate, serve, shrink};

/// Compares random programs on the interpreter, after each pass, and as native code.
#[derive(Parser)]
struct Cli {
    /// Saved cases to check, on every path, in place of random ones
    files: Vec<PathBuf>,
    /// The seed of the first program
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many programs to check
    #[arg(long, default_value_t = 10_000)]
    count: u64,
    /// The size of all their arrays [default: mostly small]
    #[arg(long)]
    scale: Option<Scale>,
    /// Runs each program on every CPU path and thread count, where by default these take turns
    #[arg(long)]
    every_path: bool,
    /// Checks only the passes
    #[arg(long, conflicts_with = "every_path")]
    no_native: bool,
    /// Checks only native code, at every CPU level
    #[arg(long, conflicts_with_all = ["every_path", "no_native"])]
    no_passes: bool,
    /// Checks programs in plain HLO, and on XLA too, through a Python that has JAX
    #[arg(long, value_name = "PYTHON")]
    xla: Option<PathBuf>,
    /// Where the shrunk failures go
    #[arg(long, value_name = "FOLDER", default_value = "target/failures")]
    failures: PathBuf,
    /// Saves a failure as it is
    #[arg(long)]
    no_shrink: bool,
    /// Stops after this many failures
    #[arg(long, default_value_t = 10)]
    max_failures: usize,
    /// Prints the programs, and checks nothing
    #[arg(long)]
    print: bool,
    #[arg(long, hide = true)]
    serve: bool,
}

struct Checker {
    worker: Worker,
    xla: Option<Xla>,
}

impl Checker {
    fn check(&mut self, case: &Case, coverage: Coverage) -> Result<Verdict, Failure> {
        match (self.worker.check(case, coverage)?, &mut self.xla) {
            (verdict @ (Verdict::Agreed | Verdict::Open), Some(xla)) => Ok(verdict.max(xla.check(case)?)),
            (verdict, _) => Ok(verdict),
        }
    }

    /// A small case that fails at the same stage, and how it fails.
    fn shrink(&mut self, case: Case, coverage: Coverage, mut failure: Failure) -> (Case, Failure) {
        let small = shrink(case, |smaller| {
            let again = self.check(smaller, coverage).err().filter(|again| again.stage == failure.stage);
            again.map(|again| failure = again).is_some()
        });
        (small, failure)
    }
}

impl Cli {
    fn coverage(&self, seed: u64) -> Coverage {
        match self {
            Self { no_native: true, .. } => Coverage::Passes,
            Self { no_passes: true, .. } => Coverage::Native,
            _ if self.every_path || !self.files.is_empty() => Coverage::All,
            _ => Coverage::Turn(fastrand::Rng::with_seed(seed).usize(..)),
        }
    }

    fn saved(&self) -> Result<Vec<Case>, Box<dyn Error>> {
        let read = |file: &PathBuf| {
            let mut case: Case = fs::read_to_string(file)?.parse()?;
            case.module.name = file.file_stem().unwrap_or_default().to_string_lossy().into();
            Ok::<_, Box<dyn Error>>(case)
        };
        self.files
            .iter()
            .map(|file| read(file).map_err(|error| format!("{}: {error}", file.display()).into()))
            .collect()
    }
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let cli = Cli::parse();
    if cli.serve {
        return Ok(serve().map(|()| ExitCode::SUCCESS)?);
    }
    let dialect = if cli.xla.is_some() { Dialect::Plain } else { Dialect::Extended };
    let seeds = (cli.seed..cli.seed + cli.count).filter(|_| cli.files.is_empty());
    let cases = cli.saved()?.into_iter().chain(seeds.map(|seed| generate(seed, dialect, cli.scale)));
    if cli.print {
        cases.for_each(|case| println!("{case}"));
        return Ok(ExitCode::SUCCESS);
    }

    let mut checker = Checker { worker: Worker::new(&std::env::current_exe()?), xla: cli.xla.as_deref().map(Xla::new) };
    let (mut verdicts, mut failures) = (BTreeMap::<Verdict, u64>::new(), 0);
    for (case, seed) in cases.zip(cli.seed..) {
        let (file, coverage) = (cli.failures.join(format!("{}.hlo", case.module.name)), cli.coverage(seed));
        match checker.check(&case, coverage) {
            Ok(verdict) => *verdicts.entry(verdict).or_default() += 1,
            Err(failure) => {
                let (small, failure) =
                    if cli.no_shrink { (case, failure) } else { checker.shrink(case, coverage, failure) };
                let failure = failure.to_string().replace('\n', " ");
                fs::create_dir_all(&cli.failures)?;
                fs::write(&file, format!("// {failure}\n{small}"))?;
                println!("{}: {failure}", file.display());
                failures += 1;
            }
        }
        if failures >= cli.max_failures {
            break;
        }
    }
    verdicts.iter().for_each(|(verdict, count)| print!("{count} {verdict}, "));
    println!("{failures} fail");
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
