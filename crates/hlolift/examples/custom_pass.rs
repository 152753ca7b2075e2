//! A pass of your own, and a snapshot test of a pipeline that has it.

use hlolift::ir::{self, Module, Op, UnaryOp};
use hlolift::passes::{Dce, Pass, Pipeline, rewrite};
use hlolift::{Options, Program, Result, TensorView};

/// `log(exponential(x))` becomes `x`. No standard pass does that, since it loses an overflow.
struct CancelLogExp;

impl Pass for CancelLogExp {
    fn name(&self) -> &str {
        "cancel-log-exp"
    }

    fn run(&self, module: &mut Module) -> ir::Result<bool> {
        let is_log = |instruction: &ir::Instruction| instruction.op == Op::Unary(UnaryOp::Log);
        rewrite(module, is_log, |builder, _, operands| {
            let inner = &builder[operands[0]];
            Ok((inner.op == Op::Unary(UnaryOp::Exponential)).then(|| inner.operands[0]))
        })
    }
}

const PROGRAM: &str = "
HloModule example

ENTRY main {
  x = f32[2] parameter(0)
  grown = exponential(x)
  same = log(grown)
  ROOT y = log(same)
}";

fn transformed() -> Result<Program> {
    Program::parse(PROGRAM)?.transform(&Pipeline::new().then(CancelLogExp).then(Dce))
}

fn results(options: &Options) -> Result<Vec<f32>> {
    let results = Program::parse(PROGRAM)?.compile(options)?.run(&[TensorView::vector(&[1.0_f32, 1e30])])?;
    Ok(results[0].values()?.to_vec())
}

fn main() -> Result<()> {
    println!("{}", transformed()?);
    println!("without the pass: {:?}", results(&Options::new())?);
    println!("with the pass: {:?}", results(&Options::new().pass(CancelLogExp))?);
    Ok(())
}

#[test]
fn only_the_inner_logarithm_cancels() -> Result<()> {
    insta::assert_snapshot!(transformed()?, @"
    HloModule example

    ENTRY main {
      x = f32[2] parameter(0)
      ROOT y = f32[2] log(x)
    }
    ");
    assert_eq!(results(&Options::new())?[1], f32::INFINITY);
    assert_eq!(results(&Options::new().pass(CancelLogExp))?[1].round(), 69.0);
    main()
}
