//! A multiplication's function. A small one is matrix intrinsics, and any other has packed panels.

use super::{GemmOptions, Numbers, stored_shapes};
use crate::{Element, FunctionBuilder, Module, Pointer, Result, Scalar};
use lanec_ir::{Flags, limits};
use lanec_matrix::{Extent, Factor};
use lanec_target::Target;

/// Past these, packed panels are faster.
const SMALL_MULTIPLY_ADDS: usize = 128 * 128 * 128;
const SMALL_ELEMENTS: usize = 1 << 16;

/// What a function is given. `None` is what is compiled in.
struct Given<'b, T> {
    operands: [Pointer<'b, T>; 3],
    leading: Option<[Scalar<'b, i64>; 3]>,
    sizes: Option<[Scalar<'b, i64>; 3]>,
    factors: Option<[Scalar<'b, T>; 2]>,
}

/// `void name(const T *a, const T *b, T *c, const Numbers *numbers, void *workspace)`.
#[track_caller]
pub(super) fn for_jit<T: Element>(
    options: &GemmOptions<T>,
    numbers: &Numbers<T>,
    name: &str,
    target: impl FnOnce() -> Result<Target>,
) -> Result<Module> {
    let f = FunctionBuilder::new();
    let operands = [(); 3].map(|()| f.noalias_param::<T>());
    let table = f.noalias_param::<i64>();
    f.workspace_param();
    let words = |first: i64| [0, 1, 2].map(|word| table.offset(first + word).read());
    let given = Given {
        operands,
        leading: options.has_leading_per_call().then(|| words(0)),
        sizes: options.are_sizes_per_call.then(|| words(3)),
        factors: options
            .are_factors_per_call
            .then(|| [0, 1].map(|number| table.offset(6).cast().offset(number).read())),
    };
    let [m, n, k] = numbers.sizes;
    let is_small =
        most_elements(numbers) <= SMALL_ELEMENTS && m.saturating_mul(n).saturating_mul(k) <= SMALL_MULTIPLY_ADDS;
    given.write(&f, options, numbers, is_small, target)?;
    finish(f, name)
}

/// As [`GemmOptions::module`] describes it. Intrinsics are planned for the CPU that is named later, so they come first.
#[track_caller]
pub(super) fn for_c<T: Element>(
    options: &GemmOptions<T>,
    numbers: &Numbers<T>,
    name: &str,
    target: impl FnOnce() -> Result<Target>,
) -> Result<Module> {
    let f = FunctionBuilder::new();
    let given = Given {
        operands: [(); 3].map(|()| f.noalias_param::<T>()),
        leading: options.has_leading_per_call().then(|| [(); 3].map(|()| f.scalar_param())),
        sizes: options.are_sizes_per_call.then(|| [(); 3].map(|()| f.scalar_param())),
        factors: options.are_factors_per_call.then(|| [(); 2].map(|()| f.scalar_param())),
    };
    given.write(&f, options, numbers, most_elements(numbers) <= limits::VECTOR_LANES as usize, target)?;
    finish(f, name)
}

#[track_caller]
fn finish(function: FunctionBuilder, name: &str) -> Result<Module> {
    let mut module = Module::new();
    function.finish(&mut module.ir, name)?;
    Ok(module)
}

fn most_elements<T>(&Numbers { sizes: [m, n, k], .. }: &Numbers<T>) -> usize {
    m.saturating_mul(n).max(m.max(n).saturating_mul(k))
}

impl<'b, T: Element> Given<'b, T> {
    #[track_caller]
    fn write(
        &self,
        f: &'b FunctionBuilder,
        options: &GemmOptions<T>,
        numbers: &Numbers<T>,
        is_small: bool,
        target: impl FnOnce() -> Result<Target>,
    ) -> Result<()> {
        f.set_float_mode(options.mode);
        if is_small && self.sizes.is_none() {
            self.with_intrinsics(f, options, numbers);
        } else {
            self.with_panels(f, options, numbers, &target()?);
        }
        Ok(())
    }

    #[track_caller]
    fn with_intrinsics(&self, f: &'b FunctionBuilder, options: &GemmOptions<T>, numbers: &Numbers<T>) {
        let [m, n, k] = numbers.sizes;
        if m == 0 || n == 0 {
            return;
        }
        let leading = self.leading.unwrap_or_else(|| numbers.leading.map(|fixed| f.scalar(fixed as i64)));
        let shapes = stored_shapes(numbers.sizes, options.is_transposed);
        let load = |number: usize| {
            let stored = self.operands[number].load_strided(shapes[number].0, shapes[number].1, leading[number]);
            if options.is_transposed.get(number) == Some(&true) { stored.t() } else { stored }
        };
        let scaled =
            |number: usize, term: &dyn Fn() -> crate::Matrix<'b, T>| match (self.factors, numbers.factors[number]) {
                (Some(given), _) => {
                    Some(given[number].equal(T::ZERO).fill(m, n).select(T::ZERO, term() * given[number]))
                }
                (None, fixed) if fixed == T::ZERO => None,
                (None, fixed) if fixed == T::ONE => Some(term()),
                (None, fixed) => Some(term() * fixed),
            };
        let product = if k == 0 { None } else { scaled(0, &|| load(0) * load(1)) };
        let result = match (product, scaled(1, &|| load(2))) {
            (Some(product), Some(old)) => product + old,
            (Some(only), None) | (None, Some(only)) => only,
            (None, None) => f.scalar(T::ZERO).fill(m, n),
        };
        self.operands[2].store_strided(result, leading[2]);
    }

    fn with_panels(&self, f: &'b FunctionBuilder, options: &GemmOptions<T>, numbers: &Numbers<T>, target: &Target) {
        let extents = |given: Option<[Scalar<i64>; 3]>, fixed: [usize; 3]| match given {
            Some(given) => given.map(|number| Extent::Given(number.value())),
            None => fixed.map(|number| Extent::Fixed(number as i64)),
        };
        let leading = extents(self.leading, numbers.leading);
        let [rows, columns, depth] = extents(self.sizes, numbers.sizes);
        let [a, b] = [0, 1].map(|number| {
            let mut steps = [Extent::Fixed(1), leading[number]];
            steps.rotate_left(options.is_transposed[number].into());
            let address = self.operands[number].value();
            Factor { address, element: T::SCALAR, is_signed: T::IS_SIGNED, row_step: steps[0], column_step: steps[1] }
        });
        let [alpha, beta] = [(0, T::ONE), (1, T::ZERO)].map(|(number, usual)| match self.factors {
            Some(given) => Some(given[number].value()),
            None => (numbers.factors[number] != usual).then(|| f.scalar(numbers.factors[number]).value()),
        });
        let flags = match options.mode.mode() {
            lanec_array::Mode::Strict => Flags::empty(),
            _ if T::DTYPE.is_float() => Flags::CONTRACT | Flags::REASSOC,
            _ => Flags::empty(),
        };
        let (c, c_column_step) = (self.operands[2].value(), leading[2]);
        let gemm =
            lanec_matrix::Gemm { element: T::SCALAR, flags, rows, columns, depth, a, b, c, c_column_step, alpha, beta };
        f.write_ir(|ir| lanec_matrix::emit_gemm(ir, target, &gemm));
    }
}
