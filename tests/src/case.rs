//! A program with its arguments, and its form as a file.

use std::fmt;
use std::str::FromStr;

use hlolift_ir::{ArrayShape, Axes, ElementType, Error, Literal, Module, Result};

use crate::data::{self, Flavor};

const ARGUMENT: &str = "// argument: ";

/// The most elements of an argument that a file spells out.
const SPELLED: usize = 64;

/// A program and the arguments to call it with. It prints and parses as HLO text, with a comment for each
/// argument that holds its values, or else their flavor and seed:
///
/// ```text
/// // argument: s32[2] {7, -1}
/// // argument: f32[100,90] wild 17
/// ```
#[derive(Clone, Debug)]
pub struct Case {
    /// The program.
    pub module: Module,
    pub(crate) arguments: Vec<Argument>,
}

#[derive(Clone, Debug)]
pub(crate) enum Argument {
    Given(Literal),
    Random { element: ElementType, sizes: Axes, flavor: Flavor, seed: u64 },
}

impl Case {
    /// A program with the given arguments.
    pub fn new(module: Module, arguments: Vec<Literal>) -> Self {
        Self { module, arguments: arguments.into_iter().map(Argument::Given).collect() }
    }

    /// The values of the arguments.
    pub fn arguments(&self) -> Vec<Literal> {
        self.arguments.iter().map(Argument::literal).collect()
    }
}

impl Argument {
    pub(crate) fn count(&self) -> usize {
        match self {
            Self::Given(literal) => literal.count(),
            Self::Random { sizes, .. } => sizes.iter().product(),
        }
    }

    pub(crate) fn literal(&self) -> Literal {
        match self {
            Self::Given(literal) => literal.clone(),
            Self::Random { element, sizes, flavor, seed } => data::array(*element, sizes, *flavor, *seed),
        }
    }

    fn parse(text: &str) -> Result<Self> {
        Self::parse_random(text).map_or_else(|| hlolift_grammar::parse_literal(text).map(Self::Given), Ok)
    }

    fn parse_random(text: &str) -> Option<Self> {
        let (element, rest) = text.split_once('[')?;
        let (sizes, rest) = rest.split_once("] ")?;
        let (flavor, seed) = rest.split_once(' ')?;
        Some(Self::Random {
            element: element.parse().ok()?,
            sizes: sizes.split_terminator(',').map(|size| size.parse().ok()).collect::<Option<_>>()?,
            flavor: flavor.parse().ok()?,
            seed: seed.parse().ok()?,
        })
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for argument in &self.arguments {
            match argument {
                Argument::Random { element, sizes, flavor, seed }
                    if !(1..=SPELLED).contains(&sizes.iter().product()) =>
                {
                    writeln!(f, "{ARGUMENT}{} {flavor} {seed}", ArrayShape::fixed(*element, sizes))?;
                }
                _ => writeln!(f, "{ARGUMENT}{}", argument.literal())?,
            }
        }
        self.module.fmt(f)
    }
}

impl FromStr for Case {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let arguments = text.lines().filter_map(|line| line.strip_prefix(ARGUMENT)).map(Argument::parse);
        Ok(Self { arguments: arguments.collect::<Result<_>>()?, module: hlolift_grammar::parse(text)? })
    }
}
