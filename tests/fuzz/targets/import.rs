//! What must hold for StableHLO in every form.

use hlolift_grammar::mlir::Form;
use hlolift_ir::ErrorKind;
use libfuzzer_sys::Corpus;

/// The bytes are refused with an error of their own making, or they give a graph that prints as HLO that parses.
pub fn check(bytes: &[u8], form: Form) -> Corpus {
    if Form::of(bytes) != Some(form) {
        return Corpus::Reject;
    }
    match hlolift_grammar::read(bytes) {
        Ok(program) => {
            let printed = program.module.to_string();
            hlolift_grammar::parse(&printed).unwrap_or_else(|error| panic!("{error} in the printed form:\n{printed}"));
        }
        Err(error) => {
            assert_ne!(error.kind, ErrorKind::Internal, "{error}");
            assert!(
                error.span.is_none_or(|span| span.start <= span.end && span.end as usize <= bytes.len()),
                "{error:?}"
            );
        }
    }
    Corpus::Keep
}
