//! The plain evaluator: arrays of `f64` in row-major order, computed one element at a time.

#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    pub shape: Vec<usize>,
    pub data: Vec<f64>,
}

/// Every index of a shape, in row-major order.
pub fn indices(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> + '_ {
    (0..shape.iter().product()).map(move |mut flat: usize| {
        let mut index = vec![0; shape.len()];
        for (position, &size) in index.iter_mut().zip(shape).rev() {
            *position = flat % size;
            flat /= size;
        }
        index
    })
}

impl Tensor {
    pub fn new(shape: &[usize], mut element: impl FnMut(&[usize]) -> f64) -> Self {
        Self { shape: shape.to_vec(), data: indices(shape).map(|index| element(&index)).collect() }
    }

    /// The index may have more axes, and any position along an axis of size 1.
    pub fn at(&self, index: &[usize]) -> f64 {
        let own = index[index.len() - self.shape.len()..].iter().zip(&self.shape);
        self.data[own.fold(0, |flat, (&position, &size)| flat * size + if size == 1 { 0 } else { position })]
    }

    /// The elements along an axis, through this index.
    pub fn line(&self, index: &[usize], axis: usize) -> Vec<f64> {
        let mut index = index.to_vec();
        let element = |position| {
            index[axis] = position;
            self.at(&index)
        };
        (0..self.shape[axis]).map(element).collect()
    }

    pub fn largest(&self) -> f64 {
        self.data.iter().fold(0.0, |most, x| x.abs().max(most))
    }
}

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % end
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    pub fn order(&mut self, len: usize) -> Vec<usize> {
        let mut order: Vec<_> = (0..len).collect();
        (1..len).for_each(|last| order.swap(last, self.below(last + 1)));
        order
    }

    /// Between -1 and 1.
    pub fn unit(&mut self) -> f64 {
        self.below(1 << 30) as f64 / f64::from(1 << 29) - 1.0
    }
}
