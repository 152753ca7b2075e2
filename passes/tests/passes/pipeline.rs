//! The whole pipeline, and the passes by name.

use hlolift_ir::{Module, Op, Result, UnaryOp};
use hlolift_passes::{Pass, Pipeline, rewrite};
use insta::assert_snapshot;
use itertools::Itertools;

use crate::harness::{check, check_pipeline, keeps, lowered, parse};

#[test]
fn a_scan_as_jax_writes_it() {
    assert_snapshot!(check("standard", "
        take { xs = f32[20] parameter(0)  i = s32[] parameter(1)  zero = s32[] constant(0)  n = s32[] constant(20)
          is_negative = compare(i, zero), direction=LT  wrapped = add(i, n)  at = select(is_negative, wrapped, i)
          part = dynamic-slice(xs, at), dynamic_slice_sizes={1}  x = f32[] reshape(part) }
        more { s = (s32[], f32[], f32[20], f32[]) parameter(0)  i = get-tuple-element(s), index=0
          n = s32[] constant(20)  go = compare(i, n), direction=LT }
        step {
          s = (s32[], f32[], f32[20], f32[]) parameter(0)  one = s32[] constant(1)
          i = get-tuple-element(s), index=0  total = get-tuple-element(s), index=1
          xs = get-tuple-element(s), index=2  rate = get-tuple-element(s), index=3
          x = call(xs, i), to_apply=take  decay = logistic(rate)  kept = multiply(total, decay)
          total1 = add(kept, x)  i1 = add(i, one)  next = tuple(i1, total1, xs, rate)
        }
        ENTRY main {
          xs = f32[20] parameter(0)  rate = f32[] parameter(1)  first = s32[] constant(0)  zero = f32[] constant(0)
          start = tuple(first, zero, xs, rate)  end = while(start), condition=more, body=step
          y = get-tuple-element(end), index=1
        }"), @"
    step {
      s = (s32[], f32[], f32[20], f32[]) parameter(0)
      s.1 = s32[] get-tuple-element(s), index=0
      s.2 = f32[] get-tuple-element(s), index=1
      s.3 = f32[20] get-tuple-element(s), index=2
      s.4 = f32[] get-tuple-element(s), index=3
      one = s32[] constant(1)
      zero = s32[] constant(0)
      n = s32[] constant(20)
      is_negative = pred[] compare(s.1, zero), direction=LT
      wrapped = s32[] add(s.1, n)
      at = s32[] select(is_negative, wrapped, s.1)
      part = f32[1] dynamic-slice(s.3, at), dynamic_slice_sizes={1}
      x = f32[] reshape(part)
      kept = f32[] multiply(s.2, s.4)
      total1 = f32[] add(kept, x)
      i1 = s32[] add(s.1, one)
      ROOT s.5 = (s32[], f32[], f32[20], f32[]) tuple(i1, total1, s.3, s.4)
    }
    more {
      s = (s32[], f32[], f32[20], f32[]) parameter(0)
      s.1 = s32[] get-tuple-element(s), index=0
      n = s32[] constant(20)
      ROOT go = pred[] compare(s.1, n), direction=LT
    }
    ENTRY main {
      xs = f32[20] parameter(0)
      rate = f32[] parameter(1)
      first = s32[] constant(0)
      zero = f32[] constant(0)
      decay = f32[] logistic(rate)
      end = (s32[], f32[], f32[20], f32[]) tuple(first, zero, xs, decay)
      end.1 = (s32[], f32[], f32[20], f32[]) while(end), condition=more, body=step
      ROOT end.2 = f32[] get-tuple-element(end.1), index=1
    }
    ");
}

#[test]
fn extensions_become_plain_hlo() {
    assert_snapshot!(check("standard", "
        x = f32[2] parameter(0)  w = f32[3] parameter(1)  long = tile(x), reps={2}
        grids = meshgrid(long, w)  rows = get-tuple-element(grids), index=0  dy = multiply(rows, w)
        y = broadcast-grad(dy, w)"), @"
    sum {
      y = f32[] parameter(0)
      y.1 = f32[] parameter(1)
      ROOT y.2 = f32[] add(y, y.1)
    }
    ENTRY main {
      x = f32[2] parameter(0)
      w = f32[3] parameter(1)
      long = f32[2,2] broadcast(x), dimensions={1}
      long.1 = f32[4] reshape(long)
      grids = f32[4,3] broadcast(long.1), dimensions={0}
      grids.1 = f32[4,3] broadcast(w), dimensions={1}
      dy = f32[4,3] multiply(grids, grids.1)
      y = f32[] constant(0)
      ROOT y.1 = f32[3] reduce(dy, y), dimensions={0}, to_apply=sum
    }
    ");
}

#[test]
fn a_simple_program_is_left_alone() {
    keeps("standard", "x = f32[4] parameter(0)  e = exponential(x)  y = multiply(e, x)");
}

#[test]
fn a_long_chain_fits_a_small_stack() {
    let link = |n: usize| format!("x{} = {}(x{n}, x{})", n + 1, ["add", "multiply"][n % 2], n / 2);
    let fixture = format!("x0 = s32[?] parameter(0)\n{}", (0..20_000).map(link).join("\n"));
    let thread = std::thread::Builder::new().stack_size(1 << 20);
    let module = thread.spawn(move || lowered(&parse(&fixture))).unwrap().join().unwrap();
    assert_eq!(module[module.entry()].order().len(), 20_001);
}

#[test]
fn a_misspelt_pass_gets_a_suggestion() {
    let error = Pipeline::from_names(["lower-tiles"]).unwrap_err();
    assert_eq!(error.help.as_deref(), Some("did you mean `lower-tile`?"));
}

#[test]
fn the_manual_lists_every_pass() {
    let manual = include_str!("../../../docs/passes.md");
    let listed = manual.lines().filter_map(|line| Some(line.strip_prefix("| `")?.split_once("` |")?.0));
    let listed = listed.filter(|name| !name.contains(' '));
    let available = Pipeline::available();
    assert_eq!(listed.sorted().collect_vec(), available.iter().map(|pass| pass.name()).sorted().collect_vec());
}

#[test]
fn a_pass_of_ones_own_joins_a_pipeline() {
    struct AbsAsMaximum;

    impl Pass for AbsAsMaximum {
        fn name(&self) -> &str {
            "abs-as-maximum"
        }

        fn run(&self, module: &mut Module) -> Result<bool> {
            rewrite(
                module,
                |it| it.op == Op::Unary(UnaryOp::Abs),
                |builder, _, operands| {
                    let negated = builder.unary(UnaryOp::Negate, operands[0])?;
                    builder.binary(hlolift_ir::BinaryOp::Maximum, operands[0], negated).map(Some)
                },
            )
        }
    }

    let pipeline = Pipeline::new().then(AbsAsMaximum).chain(Pipeline::standard());
    assert_snapshot!(check_pipeline(&pipeline, "x = s32[4] parameter(0)  n = negate(x)  y = abs(n)"), @"
    n = s32[4] negate(x)
    ROOT y = s32[4] maximum(n, x)
    ");
}
