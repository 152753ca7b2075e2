//! Minifloats and integers of less than a byte, which have few enough values to try them all.

use hlolift::{ElementType, Tensor, TensorView};
use hlolift_ir::Literal;
use strum::VariantArray;

use crate::exact::results;

fn minifloats() -> impl Iterator<Item = ElementType> {
    ElementType::VARIANTS.iter().copied().filter(|element| element.is_minifloat())
}

/// Every byte, so also those with unused bits set.
fn run_on_every_byte(text: &str, element: ElementType) -> Vec<Tensor> {
    let bytes: Vec<u8> = (0..=u8::MAX).collect();
    results(&text.replace("T[", &format!("{element}[")), TensorView::from_bytes(element, &[256], &bytes).unwrap())
}

#[test]
fn every_minifloat_widens_and_has_its_place_in_the_total_order() {
    let text = "before { a = T[] parameter(0)  b = T[] parameter(1)  c = compare(a, b), direction=LT, order=TOTAL }
        ENTRY main { x = T[256] parameter(0)  sorted = sort(x), dimensions={0}, to_apply=before
                     wide = f32[256] convert(sorted)  is_number = compare(wide, wide), direction=EQ
                     mark = f32[] constant(0.3)  shown = select(is_number, wide, mark)  y = tuple(shown, sorted) }";
    for element in minifloats() {
        let mut expected: Vec<_> = (0..256).map(|bits| element.format().unwrap().decode(bits)).collect();
        expected.sort_by(f64::total_cmp);
        let expected: Vec<_> = expected.into_iter().map(|x| if x.is_nan() { 0.3 } else { x as f32 }).collect();
        assert_eq!(run_on_every_byte(text, element)[0].values::<f32>().unwrap(), expected, "{element}");
    }
}

#[test]
fn ties_and_overflows_round_as_the_format_says() {
    for (element, source) in minifloats().flat_map(|element| [(element, ElementType::F32), (element, ElementType::F64)])
    {
        let format = element.format().unwrap();
        let largest = format.decode(format.largest());
        let beyond = largest + (largest - format.decode(format.largest() - 1)) / 2.0;
        let ties = (0..format.largest()).map(|bits| format.decode(bits).midpoint(format.decode(bits + 1)));
        let near = |tie: f64| match source {
            ElementType::F32 => [(tie as f32).next_down(), tie as f32, (tie as f32).next_up()].map(f64::from),
            _ => [tie.next_down(), tie, tie.next_up()],
        };
        let numbers = ties.chain([beyond, largest * 1.5]).flat_map(near).chain([0.0, 1e-300, 1e-44, 1e300, f64::NAN]);
        let numbers: Vec<_> = numbers.flat_map(|x| [x, -x]).collect();
        let (count, wide) = (numbers.len(), Literal::from_floats(source, &[numbers.len()], numbers).unwrap());
        let expected = Literal::from_floats(element, &[count], (0..count).filter_map(|at| wide.float(at))).unwrap();
        let text = format!("main {{ x = {source}[{count}] parameter(0)  y = {element}[{count}] convert(x) }}");
        assert_eq!(results(&text, (&wide).into())[0].view().to_literal(), expected, "{text}");
    }
}

#[test]
fn every_pair_of_small_integers() {
    let ops = "add subtract multiply mulhi divide remainder power maximum shift-left shift-right-logical \
               shift-right-arithmetic";
    let ops: Vec<_> = ops.split_whitespace().collect();
    let text = format!(
        "main {{ x = T[256] parameter(0)  rows = T[16,16] reshape(x)  columns = transpose(rows), dimensions={{1,0}}
                 {}  ones = popcnt(x)  zeros = count-leading-zeros(x)  y = tuple(ones, zeros, {}) }}",
        ops.iter().map(|op| format!("{op} = {op}(rows, columns)  ")).collect::<String>(),
        ops.join(", ")
    );
    for element in [ElementType::S2, ElementType::S4, ElementType::U2, ElementType::U4] {
        let sums = (0..=u8::MAX).map(|at| (at / 16 + at % 16) % (1 << element.bits()));
        assert_eq!(run_on_every_byte(&text, element)[2].bytes(), sums.collect::<Vec<_>>(), "{element}");
    }
}

#[test]
fn a_bitcast_packs_the_first_piece_lowest() {
    let text = "main { x = u8[2] parameter(0)  nibbles = s4[2,2] bitcast-convert(x)  pairs = u2[2,4] bitcast-convert(x)
                       floats = f4e2m1fn[2,2] bitcast-convert(nibbles)  back = u8[2] bitcast-convert(floats)
                       y = tuple(nibbles, pairs, floats, back) }";
    let found = results(text, TensorView::vector(&[0x21_u8, 0xf8]));
    assert_eq!(
        found.iter().map(|array| array.view().to_literal().to_string()).collect::<Vec<_>>(),
        [
            "s4[2,2] {{1, 2}, {-8, -1}}",
            "u2[2,4] {{1, 0, 2, 0}, {0, 2, 3, 3}}",
            "f4e2m1fn[2,2] {{0.5, 1}, {-0.0, -6}}",
            "u8[2] {33, 248}"
        ]
    );
}

#[test]
fn every_value_prints_as_text_that_reads_back() {
    for element in ElementType::VARIANTS.iter().copied().filter(|element| element.bits() <= 8) {
        let literal = Literal::from_bits(element, &[256], 0..256).unwrap();
        assert_eq!(hlolift_grammar::parse_literal(&literal.to_string()).unwrap(), literal);
    }
}
