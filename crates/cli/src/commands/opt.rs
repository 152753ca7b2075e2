//! `hlolift opt`

use std::path::PathBuf;

use anyhow::Result;
use hlolift::passes::Pipeline;

use super::Sizes;
use crate::diagnostics;
use crate::files::{self, Source};

#[derive(clap::Args)]
pub struct Opt {
    /// HLO, StableHLO or a JAX export, or - for standard input
    #[arg(required_unless_present = "list_passes")]
    pub file: Option<PathBuf>,

    /// The passes to run, in order; '' runs none [default: those of a compilation]
    #[arg(long, value_name = "A,B,C", value_delimiter = ',')]
    passes: Option<Vec<String>>,

    /// Print the program to standard error after each pass that changes it
    #[arg(long)]
    print_after_all: bool,

    /// Give an instruction that has no line of Python its line in the file
    #[arg(long)]
    origins: bool,

    /// List the passes
    #[arg(long)]
    list_passes: bool,

    /// Where the program goes
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,

    #[command(flatten)]
    sizes: Sizes,
}

impl Opt {
    pub fn execute(&self, source: &Source) -> Result<()> {
        if self.list_passes {
            return list_passes();
        }
        files::keep_inputs(&self.output, self.file.as_deref())?;
        let pipeline = match &self.passes {
            Some(names) => Pipeline::from_names(names.iter().filter(|name| !name.is_empty()))?,
            None => Pipeline::standard(),
        };
        let program = source.parse()?.specialize(&self.sizes.options())?;
        let program = program.transform_observed(&pipeline, |pass, module, changed| match changed {
            _ if !self.print_after_all => {}
            true => diagnostics::note(format!("// after {pass}\n{module}")),
            false => diagnostics::note(format!("// after {pass}: no change")),
        })?;
        files::write(&self.output, |output| {
            if self.origins { write!(output, "{program:#}") } else { write!(output, "{program}") }
        })
    }
}

fn list_passes() -> Result<()> {
    let passes = Pipeline::available();
    let width = passes.iter().map(|pass| pass.name().len()).max().unwrap_or(0);
    files::print(|output| {
        passes.iter().try_for_each(|pass| writeln!(output, "{:width$}  {}", pass.name(), pass.summary()))
    })
}
