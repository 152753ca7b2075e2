//! Calls whose arguments and results end at a page that faults when touched.

use hlolift::{Executable, Output, TensorView};
use hlolift_ir::Literal;
use hlolift_runtime::Buffer;

/// Calls a program whose results should have the shapes of `expected`.
pub fn call(executable: &Executable, arguments: &[Literal], expected: &[Literal]) -> Result<Vec<Literal>, String> {
    let (inputs, mut memory) = (copies(arguments), expected.iter().map(room_for).collect::<Vec<_>>());
    let run = |memory: &mut [Buffer]| {
        let outputs = expected.iter().zip(memory).map(|(result, bytes)| Output::from_bytes(result.element(), bytes));
        let mut outputs: Vec<Output> = outputs.collect::<hlolift::Result<_>>()?;
        executable.run_into(&views(arguments, &inputs)?, &mut outputs)?;
        Ok(outputs.iter().map(|output| output.sizes().to_vec()).collect::<Vec<_>>())
    };
    let sizes = run(&mut memory).map_err(|error: hlolift::Error| error.to_string())?;
    if let Some(number) = arguments.iter().zip(&inputs).position(|(before, after)| *before.bytes() != **after) {
        return Err(format!("argument {number} was overwritten"));
    }
    let result = |(number, expected): (usize, &Literal)| {
        let view = TensorView::from_bytes(expected.element(), &sizes[number], &memory[number]);
        view.map(|view| view.to_literal())
            .map_err(|error| format!("out{number}, which should be {}: {error}", expected.shape()))
    };
    expected.iter().enumerate().map(result).collect()
}

/// Calls a program whose results are of no interest.
pub fn call_for_refusal(executable: &Executable, arguments: &[Literal]) -> hlolift::Result<()> {
    executable.run(&views(arguments, &copies(arguments))?).map(drop)
}

fn room_for(array: &Literal) -> Buffer {
    Buffer::guarded(array.bytes().len(), array.element().real().bytes()).expect("there is memory for a test's array")
}

fn copies(arrays: &[Literal]) -> Vec<Buffer> {
    let copy = |array: &Literal| {
        let mut buffer = room_for(array);
        buffer.copy_from_slice(array.bytes());
        buffer
    };
    arrays.iter().map(copy).collect()
}

fn views<'a>(arrays: &'a [Literal], copies: &'a [Buffer]) -> hlolift::Result<Vec<TensorView<'a>>> {
    arrays
        .iter()
        .zip(copies)
        .map(|(array, bytes)| TensorView::from_bytes(array.element(), array.sizes(), bytes))
        .collect()
}
