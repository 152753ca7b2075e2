//! The passes over loops and conditionals.

use insta::assert_snapshot;

use crate::harness::{check, keeps};

#[test]
fn nested_state_is_flattened() {
    assert_snapshot!(check("flatten-state", "
        more { s = (s32[], (f32[2])) parameter(0)  i = get-tuple-element(s), index=0  n = s32[] constant(20)
          go = compare(i, n), direction=LT }
        step { s = (s32[], (f32[2])) parameter(0)  i = get-tuple-element(s), index=0  t = get-tuple-element(s), index=1
          one = s32[] constant(1)  j = add(i, one)  next = tuple(j, t) }
        ENTRY main { s = (s32[], (f32[2])) parameter(0)  y = while(s), condition=more, body=step }"), @"
    step {
      s = (s32[], f32[2]) parameter(0)
      s.1 = s32[] get-tuple-element(s), index=0
      s.2 = f32[2] get-tuple-element(s), index=1
      one = s32[] constant(1)
      j = s32[] add(s.1, one)
      ROOT s.3 = (s32[], f32[2]) tuple(j, s.2)
    }
    more {
      s = (s32[], f32[2]) parameter(0)
      s.1 = s32[] get-tuple-element(s), index=0
      n = s32[] constant(20)
      ROOT go = pred[] compare(s.1, n), direction=LT
    }
    ENTRY main {
      s = (s32[], (f32[2])) parameter(0)
      y = s32[] get-tuple-element(s), index=0
      y.1 = (f32[2]) get-tuple-element(s), index=1
      y.2 = f32[2] get-tuple-element(y.1), index=0
      y.3 = (s32[], f32[2]) tuple(y, y.2)
      y.4 = (s32[], f32[2]) while(y.3), condition=more, body=step
      y.5 = s32[] get-tuple-element(y.4), index=0
      y.6 = f32[2] get-tuple-element(y.4), index=1
      y.7 = (f32[2]) tuple(y.6)
      ROOT y.8 = (s32[], (f32[2])) tuple(y.5, y.7)
    }
    ");
}

#[test]
fn dead_repeated_and_constant_state_is_pruned() {
    assert_snapshot!(check("prune-state", "
        more { s = (s32[], s32[], s32[], s32[], s32[]) parameter(0)  i = get-tuple-element(s), index=0
          n = get-tuple-element(s), index=3  go = compare(i, n), direction=LT }
        step {
          s = (s32[], s32[], s32[], s32[], s32[]) parameter(0)  one = s32[] constant(1)
          i = get-tuple-element(s), index=0  twin = get-tuple-element(s), index=1  x = get-tuple-element(s), index=2
          n = get-tuple-element(s), index=3  dead = get-tuple-element(s), index=4
          i1 = add(i, one)  twin1 = add(twin, one)  x1 = xor(x, twin)  dead1 = add(dead, x)
          next = tuple(i1, twin1, x1, n, dead1)
        }
        ENTRY main {
          x = s32[] parameter(0)  zero = s32[] constant(0)  n = s32[] constant(21)  start = tuple(zero, zero, x, n, zero)
          end = while(start), condition=more, body=step  y = get-tuple-element(end), index=2
        }"), @"
    step {
      s = (s32[], s32[]) parameter(0)
      s.1 = s32[] get-tuple-element(s), index=0
      s.2 = s32[] get-tuple-element(s), index=1
      one = s32[] constant(1)
      i1 = s32[] add(s.1, one)
      x1 = s32[] xor(s.2, s.1)
      ROOT s.3 = (s32[], s32[]) tuple(i1, x1)
    }
    more {
      s = (s32[], s32[]) parameter(0)
      s.1 = s32[] get-tuple-element(s), index=0
      n = s32[] constant(21)
      ROOT go = pred[] compare(s.1, n), direction=LT
    }
    ENTRY main {
      x = s32[] parameter(0)
      zero = s32[] constant(0)
      end = (s32[], s32[]) tuple(zero, x)
      end.1 = (s32[], s32[]) while(end), condition=more, body=step
      ROOT end.2 = s32[] get-tuple-element(end.1), index=1
    }
    ");
}

#[test]
fn state_that_feeds_a_result_in_a_later_trip_stays() {
    keeps(
        "prune-state,hoist-invariants,flatten-state",
        "
        more { s = (s32[], s32[]) parameter(0)  a = get-tuple-element(s), index=0  n = s32[] constant(100)
          go = compare(a, n), direction=LT }
        step { s = (s32[], s32[]) parameter(0)  a = get-tuple-element(s), index=0  b = get-tuple-element(s), index=1
          c = add(a, b)  next = tuple(b, c) }
        ENTRY main { one = s32[] constant(1)  start = tuple(one, one)
          end = while(start), condition=more, body=step  y = get-tuple-element(end), index=0 }",
    );
}

#[test]
fn invariant_work_is_hoisted() {
    assert_snapshot!(check("hoist-invariants", "
        more { s = (f32[], f32[]) parameter(0)  x = get-tuple-element(s), index=0  n = f32[] constant(9)
          go = compare(x, n), direction=LT }
        step { s = (f32[], f32[]) parameter(0)  x = get-tuple-element(s), index=0  w = get-tuple-element(s), index=1
          e = cosh(w)  x1 = add(x, e)  next = tuple(x1, w) }
        ENTRY main { x = f32[] parameter(0)  w = f32[] parameter(1)  start = tuple(x, w)
          end = while(start), condition=more, body=step  y = get-tuple-element(end), index=0 }"), @"
    step {
      s = (f32[], f32[], f32[]) parameter(0)
      s.1 = f32[] get-tuple-element(s), index=0
      s.2 = f32[] get-tuple-element(s), index=1
      s.3 = f32[] get-tuple-element(s), index=2
      x1 = f32[] add(s.1, s.3)
      ROOT s.4 = (f32[], f32[], f32[]) tuple(x1, s.2, s.3)
    }
    more {
      s = (f32[], f32[], f32[]) parameter(0)
      s.1 = f32[] get-tuple-element(s), index=0
      n = f32[] constant(9)
      ROOT go = pred[] compare(s.1, n), direction=LT
    }
    ENTRY main {
      x = f32[] parameter(0)
      w = f32[] parameter(1)
      e = f32[] cosh(w)
      end = (f32[], f32[], f32[]) tuple(x, w, e)
      end.1 = (f32[], f32[], f32[]) while(end), condition=more, body=step
      ROOT end.2 = f32[] get-tuple-element(end.1), index=0
    }
    ");
}

#[test]
fn what_can_fail_is_not_hoisted() {
    keeps(
        "hoist-invariants",
        "
        more { s = (f32[], f32[]) parameter(0)  x = get-tuple-element(s), index=0  n = f32[] constant(9)
          go = compare(x, n), direction=LT }
        step { s = (f32[], f32[]) parameter(0)  x = get-tuple-element(s), index=0  w = get-tuple-element(s), index=1
          e = f32[] custom-call(w), custom_call_target=\"host\"  x1 = add(x, e)  next = tuple(x1, w) }
        ENTRY main { x = f32[] parameter(0)  w = f32[] parameter(1)  start = tuple(x, w)
          end = while(start), condition=more, body=step  y = get-tuple-element(end), index=0 }",
    );
}

#[test]
fn a_short_loop_unrolls_and_its_table_folds() {
    assert_snapshot!(check("unroll-loops", "
        more { s = (s32[], u32[64], u32[2]) parameter(0)  i = get-tuple-element(s), index=0  n = s32[] constant(2)
          go = compare(i, n), direction=LT }
        step {
          s = (s32[], u32[64], u32[2]) parameter(0)  one = s32[] constant(1)
          i = get-tuple-element(s), index=0  x = get-tuple-element(s), index=1  table = get-tuple-element(s), index=2
          entry = dynamic-slice(table, i), dynamic_slice_sizes={1}  by = u32[] reshape(entry)
          all = u32[64] broadcast(by), dimensions={}  x1 = shift-left(x, all)  i1 = add(i, one)  next = tuple(i1, x1, table)
        }
        ENTRY main {
          x = u32[64] parameter(0)  zero = s32[] constant(0)  table = u32[2] constant({13, 17})  start = tuple(zero, x, table)
          end = while(start), condition=more, body=step  y = get-tuple-element(end), index=1
        }"), @"
    by = u32[] constant(13)
    all = u32[64] broadcast(by), dimensions={}
    x1 = u32[64] shift-left(x, all)
    by.1 = u32[] constant(17)
    all.1 = u32[64] broadcast(by.1), dimensions={}
    ROOT x1.1 = u32[64] shift-left(x1, all.1)
    ");
}

#[test]
fn a_counter_that_wraps_around_is_not_trusted() {
    keeps(
        "unroll-loops",
        "
        more { s = (s8[], f32[64]) parameter(0)  i = get-tuple-element(s), index=0  n = s8[] constant(120)
          go = compare(i, n), direction=LT }
        step { s = (s8[], f32[64]) parameter(0)  i = get-tuple-element(s), index=0  x = get-tuple-element(s), index=1
          by = s8[] constant(100)  i1 = add(i, by)  x1 = sine(x)  next = tuple(i1, x1) }
        ENTRY main { x = f32[64] parameter(0)  zero = s8[] constant(0)  start = tuple(zero, x)
          y = while(start), condition=more, body=step }",
    );
}

#[test]
fn a_known_branch_is_inlined() {
    assert_snapshot!(check("algebraic", "
        up { x = f32[] parameter(0)  y = ceil(x) }
        down { x = f32[] parameter(0)  y = floor(x) }
        ENTRY main { x = f32[] parameter(0)  beyond = s32[] constant(-1)
          y = conditional(beyond, x, x), branch_computations={up, down} }"), @"ROOT y = f32[] floor(x)");
}

#[test]
fn branches_take_and_give_only_what_they_must() {
    assert_snapshot!(check("prune-branches", "
        double { t = (f32[], f32[]) parameter(0)  a = get-tuple-element(t), index=0  k = get-tuple-element(t), index=1
          v = multiply(a, k)  r = tuple(a, v, k) }
        flip { t = (f32[], f32[]) parameter(0)  a = get-tuple-element(t), index=0  v = negate(a)  r = tuple(a, v, v) }
        ENTRY main {
          p = pred[] parameter(0)  a = f32[] parameter(1)  two = f32[] constant(2)  t = tuple(a, two)
          r = conditional(p, t, t), true_computation=double, false_computation=flip
          u = get-tuple-element(r), index=0  v = get-tuple-element(r), index=1  y = add(u, v)
        }"), @"
    flip {
      t = (f32[]) parameter(0)
      t.1 = f32[] get-tuple-element(t), index=0
      v = f32[] negate(t.1)
      ROOT t.2 = (f32[]) tuple(v)
    }
    double {
      t = (f32[]) parameter(0)
      t.1 = f32[] get-tuple-element(t), index=0
      two = f32[] constant(2)
      v = f32[] multiply(t.1, two)
      ROOT t.2 = (f32[]) tuple(v)
    }
    ENTRY main {
      p = pred[] parameter(0)
      a = f32[] parameter(1)
      r = (f32[]) tuple(a)
      r.1 = (f32[]) conditional(p, r, r), true_computation=double, false_computation=flip
      r.2 = f32[] get-tuple-element(r.1), index=0
      ROOT y = f32[] add(a, r.2)
    }
    ");
}

#[test]
fn results_that_differ_by_branch_stay() {
    keeps("prune-branches", "
        keep { t = (f32[], f32[]) parameter(0)  a = get-tuple-element(t), index=0  b = get-tuple-element(t), index=1
          r = tuple(a, b) }
        ENTRY main { p = pred[] parameter(0)  a = f32[] parameter(1)  b = f32[] parameter(2)  t = tuple(a, b)  u = tuple(b, a)
          y = conditional(p, t, u), true_computation=keep, false_computation=keep }");
}
