//! How the runtime's routines are called, checked against the signatures of their Rust types.

use hlolift_loops::{Argument, Buffer, Home, Kind};
use hlolift_runtime::abi::{Number, Routine};
use hlolift_runtime::signature::{Signature, Type};

pub(crate) enum Passing {
    /// The routine takes the context and a struct of the words, and returns a status.
    Struct,
    /// It takes the words, and returns nothing.
    Registers,
}

pub(crate) fn signature(routine: Routine) -> Signature {
    routine.signature().unwrap_or_else(|| panic!("the runtime has no {routine:?}"))
}

pub(crate) fn passing(routine: Routine, arguments: &[Argument]) -> Passing {
    let Signature { parameters, result, .. } = signature(routine);
    if let [Type::Context, Type::Struct { .. }] = parameters {
        return Passing::Struct;
    }
    let fits = |(parameter, argument): (&Type, &Argument)| match argument {
        Argument::Word(_) => *parameter == Type::Word,
        Argument::Input(_) => *parameter == Type::Input,
        Argument::Output(_) => matches!(parameter, Type::Input | Type::Output),
    };
    let agrees = result.is_none() && parameters.len() == arguments.len() && parameters.iter().zip(arguments).all(fits);
    assert!(agrees, "{routine:?} takes {parameters:?}, not {arguments:?}");
    Passing::Registers
}

/// The room for the struct of a routine that is passed so many words.
pub(crate) fn struct_bytes(routine: Routine, words: usize) -> usize {
    match *signature(routine).parameters {
        [Type::Context, Type::Struct { bytes, fewest_words, most_words }]
            if (fewest_words..=most_words).contains(&words) =>
        {
            bytes.max(8 * words)
        }
        ref parameters => panic!("{routine:?} takes {parameters:?}, not a struct of {words} words"),
    }
}

/// The routine that finds memory for a buffer of dynamic size, and the number of its slot.
pub(crate) fn reservation(buffer: &Buffer) -> Option<(Routine, usize)> {
    match buffer.home {
        _ if buffer.bytes.is_some() => None,
        Home::Slot(slot) => Some((Routine::Reserve, slot)),
        Home::Result(result) => Some((Routine::ReserveResult, result)),
        home => unreachable!("a buffer in {home:?} has a static size"),
    }
}

pub(crate) fn number(kind: Kind) -> Number {
    if kind == Kind::F32 { Number::F32 } else { Number::F64 }
}
