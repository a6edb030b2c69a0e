//! How a model's layers divide among the stages of a pipeline.

/// Stages that hold all layers between them, of which only the first and the last differ.
#[derive(Clone, Copy)]
pub struct UnevenStages {
    pub first: u64,
    pub middle: u64,
    pub last: u64,
}

impl UnevenStages {
    /// The most even ones whose sizes are multiples of `unit`.
    pub fn of(layers: u64, stages: u64, unit: u64) -> Option<Self> {
        let units = layers.is_multiple_of(unit).then_some(layers / unit)?;
        let with_middle = |middle: u64| {
            let ends = units.checked_sub(middle * stages.checked_sub(2)?)?;
            let [first, middle, last] = [ends / 2, middle, ends.div_ceil(2)].map(|it| it * unit);
            (first > 0 && middle > 0).then_some(Self { first, middle, last })
        };
        let each = [units / stages, units.div_ceil(stages)].into_iter().filter_map(with_middle);
        each.min_by_key(|it| it.last.max(it.middle) - it.first.min(it.middle))
    }
}
