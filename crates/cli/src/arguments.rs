//! The arguments of a call, from files, literals or a seed.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use hlolift::{Parameter, Signature, Tensor, TensorView};
use hlolift_grammar::parse_literal;

use crate::numpy::{Archive, read_array};
use crate::random;

/// Why there may be more arguments than parameters. The others are then likely to be in the wrong places.
const DROPPED: &str =
    "\nhelp: JAX drops the arguments that a function does not use; export it with `jax.jit(f, keep_unused=True)`";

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
    /// The files that they are read from.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.inputs.as_deref().into_iter().chain(self.each.iter().filter(|word| is_file(word)).map(Path::new))
    }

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
            "the program is {signature}, so it needs {} of `--arg`, not {}; or else `--inputs` or `--random`{}",
            parameters.len(),
            self.each.len(),
            if self.each.len() > parameters.len() { DROPPED } else { "" }
        );
        let load = |(number, (text, parameter)): (usize, (&String, &Parameter))| {
            from_word(text, parameter).with_context(|| format!("argument {number} (`{}`)", parameter.name))
        };
        self.each.iter().zip(parameters).enumerate().map(load).collect()
    }
}

fn from_archive(path: &Path, parameters: &[Parameter]) -> Result<Vec<Tensor>> {
    let mut archive = Archive::new(BufReader::new(File::open(path)?))?;
    let surplus = |entry: String| {
        let number: usize = ["arg", "arr_"].iter().find_map(|prefix| entry.strip_prefix(prefix)?.parse().ok())?;
        (number >= parameters.len() && parameters.iter().all(|it| it.name != entry && it.stem() != entry))
            .then_some((number, entry))
    };
    if let Some((_, entry)) = archive.names().filter_map(surplus).min() {
        bail!(
            "it has the entry `{entry}`, but the program has no such argument: it takes {}{DROPPED}",
            parameters.len()
        );
    }
    let load = |(number, parameter @ Parameter { name, shape, .. }): (usize, &Parameter)| {
        let is_alone = parameters.iter().filter(|other| other.stem() == parameter.stem()).count() == 1;
        let entries = [
            format!("arg{number}"),
            format!("arr_{number}"),
            name.clone(),
            if is_alone { parameter.stem() } else { name }.into(),
        ];
        let array = entries.iter().find_map(|entry| archive.read(entry, shape.element).transpose());
        array.with_context(|| format!("argument {number} needs an entry `arg{number}`, `arr_{number}` or `{name}`"))?
    };
    parameters.iter().enumerate().map(load).collect()
}

fn is_file(word: &str) -> bool {
    word.ends_with(".npy")
}

fn from_word(word: &str, parameter: &Parameter) -> Result<Tensor> {
    if is_file(word) {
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
