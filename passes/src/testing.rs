//! The one way that the tests of a pass run it.

use hlolift_ir::verify;

use crate::Pipeline;

/// Runs the comma-separated passes, or `standard`, on the text, for an inline snapshot:
///
/// ```text
/// insta::assert_snapshot!(check("dce", "..."), @"");
/// ```
///
/// The module must verify after every pass, and what is printed must parse. The result is the printed
/// module, `unchanged` if no pass changed it, or `error: ` and the message.
pub(crate) fn check(passes: &str, text: &str) -> String {
    let pipeline = match passes {
        "standard" => Pipeline::standard(),
        names => Pipeline::from_names(names.split(',')).expect("the passes exist"),
    };
    check_pipeline(&pipeline, text)
}

/// Like [`check`], for passes that take arguments.
pub(crate) fn check_pipeline(pipeline: &Pipeline, text: &str) -> String {
    let mut module = hlolift_grammar::parse(text).expect("the fixture parses");
    let outcome = pipeline.run_observed(&mut module, |pass, module, _| {
        verify(module).unwrap_or_else(|error| panic!("after {}: {error}\n{module}", pass.name()));
        Ok(())
    });
    match outcome {
        Ok(true) => {
            let printed = module.to_string();
            hlolift_grammar::parse(&printed).unwrap_or_else(|error| panic!("{error}\n{printed}"));
            printed
                .lines()
                .skip_while(|line| line.starts_with("HloModule") || line.is_empty())
                .collect::<Vec<_>>()
                .join("\n")
        }
        Ok(false) => "unchanged".to_owned(),
        Err(error) => format!("error: {error}"),
    }
}
