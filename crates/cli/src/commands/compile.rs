//! `hlolift compile`

use std::path::PathBuf;

use anyhow::Result;
use hlolift::{Emit, Program};

use super::{Target, one_of};
use crate::diagnostics;
use crate::files::{self, Source};

#[derive(clap::Args)]
pub struct Compile {
    /// HLO text, or - for standard input
    pub file: PathBuf,

    /// The form to write, in place of the report
    #[arg(long, value_name = "FORM", value_parser = one_of::<Emit>(&["hlo", "dot", "loops", "clif", "asm", "obj"]))]
    emit: Option<Emit>,

    /// Where it goes [default: standard output]
    #[arg(short, long, value_name = "OUT", required_if_eq("emit", "obj"))]
    output: Option<PathBuf>,

    #[command(flatten)]
    target: Target,
}

impl Compile {
    pub fn execute(&self, source: &Source) -> Result<()> {
        let program = source.parse()?;
        diagnostics::warnings(&program.warnings(), source);
        let contents = match self.emit {
            Some(form) => program.emit(form, &self.target.options())?,
            None => self.report(program)?.into(),
        };
        files::write(self.output.as_deref().unwrap_or("-".as_ref()), |output| output.write_all(&contents))
    }

    fn report(&self, program: Program) -> Result<String> {
        let executable = program.compile(&self.target.options())?;
        let signature = executable.signature();
        let mut shapes = signature.parameters().iter().map(|parameter| &parameter.shape).chain(signature.results());
        let dynamic = if shapes.all(|shape| shape.is_static()) { "" } else { ", and more for values of dynamic size" };
        Ok(format!("signature: {signature}\nscratch memory: {} bytes{dynamic}\n", executable.scratch_bytes()))
    }
}
