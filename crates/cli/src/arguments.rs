//! The arguments of a call, from files, literals or a seed.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use hlolift::{Parameter, Signature, Tensor, TensorView};
use hlolift_grammar::parse_literal;

use crate::numpy::{Archive, read_array};
use crate::random;

#[derive(clap::Args)]
#[group(multiple = false)]
#[command(next_help_heading = "Arguments of the program")]
pub struct Arguments {
    /// An .npz file in which argument I is the entry `argI`, `arr_I` or the parameter's name
    #[arg(long, value_name = "IN.npz")]
    inputs: Option<PathBuf>,

    /// The next argument: an .npy file, a literal like 'f32[2] {1, 2}', or only its values
    #[arg(long = "arg", value_name = "LITERAL_OR_NPY", allow_hyphen_values = true)]
    each: Vec<String>,

    /// Random arguments from this seed
    #[arg(long, value_name = "SEED")]
    random: Option<u64>,
}

impl Arguments {
    /// One array for each parameter. Whether their shapes fit is for the call to check.
    pub fn load(&self, signature: &Signature) -> Result<Vec<Tensor>> {
        let parameters = signature.parameters();
        if let Some(path) = &self.inputs {
            return from_archive(path, parameters).with_context(|| format!("cannot read {}", path.display()));
        }
        if let Some(seed) = self.random {
            return random::arguments(seed, parameters);
        }
        ensure!(
            self.each.len() == parameters.len(),
            "the program is {signature}, so it needs {} of `--arg`, not {}; or else `--inputs` or `--random`",
            parameters.len(),
            self.each.len()
        );
        let load = |(number, (text, parameter)): (usize, (&String, &Parameter))| {
            from_word(text, parameter).with_context(|| format!("argument {number} (`{}`)", parameter.name))
        };
        self.each.iter().zip(parameters).enumerate().map(load).collect()
    }
}

fn from_archive(path: &Path, parameters: &[Parameter]) -> Result<Vec<Tensor>> {
    let mut archive = Archive::new(BufReader::new(File::open(path)?))?;
    let load = |(number, Parameter { name, shape, .. }): (usize, &Parameter)| {
        let entries = [format!("arg{number}"), format!("arr_{number}"), name.clone()];
        let array = entries.iter().find_map(|entry| archive.read(entry, shape.element).transpose());
        array.with_context(|| format!("argument {number} needs an entry `arg{number}`, `arr_{number}` or `{name}`"))?
    };
    parameters.iter().enumerate().map(load).collect()
}

fn from_word(word: &str, parameter: &Parameter) -> Result<Tensor> {
    if word.ends_with(".npy") {
        let array =
            File::open(word).map_err(anyhow::Error::from).and_then(|file| read_array(file, parameter.shape.element));
        return array.with_context(|| format!("cannot read {word}"));
    }
    let literal = match word.contains('[') {
        true => parse_literal(word),
        false => parse_literal(&format!("{} {word}", parameter.shape)),
    };
    Ok(TensorView::from(&literal.map_err(|error| anyhow!(error.message))?).into())
}
