//! `hlolift compile`

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Result, ensure};
use hlolift::{Cpu, Emit, Options, Platform, Program};

use super::{Target, one_of};
use crate::diagnostics;
use crate::files::{self, Source};

#[derive(clap::Args)]
pub struct Compile {
    /// HLO, StableHLO or a JAX export, or - for standard input
    pub file: PathBuf,

    /// The form to write, in place of the report
    #[arg(long, value_name = "FORM", value_parser = one_of::<Form>(&["hlo", "dot", "schedules", "loops", "clif", "asm", "obj"]))]
    emit: Option<Form>,

    /// Where it goes [default: standard output]
    #[arg(short, long, value_name = "OUT", required_if_eq("emit", "obj"))]
    output: Option<PathBuf>,

    /// Where the header of an object goes [default: OUT, ending in .h]
    #[arg(long, value_name = "OUT", requires = "emit")]
    header: Option<PathBuf>,

    /// The C identifier that starts the symbols of an object [default: from the header's name]
    #[arg(long, requires = "emit")]
    name: Option<String>,

    /// The machine that the form is for, as in aarch64-unknown-linux-gnu; --cpu is then portable unless it is given
    #[arg(long = "target", value_name = "TRIPLE", requires = "emit")]
    platform: Option<Platform>,

    #[command(flatten)]
    target: Target,
}

#[derive(Clone, Copy)]
enum Form {
    Text(Emit),
    Object,
}

impl FromStr for Form {
    type Err = <Emit as FromStr>::Err;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        if name == "obj" { Ok(Self::Object) } else { name.parse().map(Self::Text) }
    }
}

impl Compile {
    pub fn execute(&self, source: &Source) -> Result<()> {
        let program = source.parse()?;
        diagnostics::warnings(&program.warnings(), source);
        let path = self.output.as_deref().unwrap_or("-".as_ref());
        files::keep_inputs(path, [&*self.file])?;
        let text = match self.emit {
            Some(Form::Object) => return self.write_object(program, path),
            Some(Form::Text(form)) => program.emit(form, &self.options())?,
            None => self.report(program)?,
        };
        ensure!(self.header.is_none() && self.name.is_none(), "--header and --name are for --emit obj");
        files::write(path, |output| output.write_all(text.as_bytes()))
    }

    fn options(&self) -> Options {
        let cpu = self.target.cpu.unwrap_or(Cpu::Portable);
        self.platform.iter().fold(self.target.options(), |options, platform| options.target(platform.clone(), cpu))
    }

    fn write_object(&self, program: Program, path: &Path) -> Result<()> {
        ensure!(path != "-" || self.header.is_some(), "an object on standard output needs --header");
        let header = self.header.clone().unwrap_or_else(|| path.with_extension("h"));
        ensure!(header != path, "the object and its header would both be {}", path.display());
        files::keep_inputs(&header, [&*self.file])?;
        let name = self.name.clone().unwrap_or_else(|| identifier(&header));
        let object = program.object(&name, &self.options())?;
        files::write(&header, |output| output.write_all(object.header.as_bytes()))?;
        files::write(path, |output| output.write_all(&object.bytes))
    }

    fn report(&self, program: Program) -> Result<String> {
        let executable = program.compile(&self.options())?;
        let memory = match executable.memory_bytes() {
            Some(bytes) => format!("{bytes} bytes, results included"),
            None => {
                format!("{} bytes, and more for results and for values of dynamic size", executable.scratch_bytes())
            }
        };
        Ok(format!("signature: {}\nscratch memory: {memory}\n", executable.signature()))
    }
}

/// The name of a file without its extension, as C can spell it.
fn identifier(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let prefix = if stem.starts_with(|first: char| first.is_ascii_alphabetic()) { "" } else { "hlo_" };
    format!("{prefix}{}", stem.replace(|it: char| !it.is_ascii_alphanumeric(), "_"))
}
