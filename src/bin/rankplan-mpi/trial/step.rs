//! A step of sharded Adam: fused, or as reduce-scatter, update and allgather.

use std::num::NonZero;
use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut, pod_collect_to_vec};
use half::{bf16, f16};
use rankplan_model::job::{Element, Op, Sharding};
use rankplan_runtime::{self as runtime, Optimizer, Rule, ShardedOptimizer};

use super::call::Call;
use super::memory::{Memory, zeroed};
use super::native::{Native, widen};
use super::pattern::{PERIOD, Pattern};
use super::{Carrier, Trial};
use crate::error::{Error, Result};
use crate::team::Team;

const PARAMETER: usize = size_of::<f32>();

#[derive(Clone, Copy, Debug)]
pub struct StepShape {
    pub parameters: usize,
    pub gradient: Element,
    pub sharding: Sharding,
    pub threads: NonZero<usize>,
    pub is_shared: bool,
}

pub struct Step {
    element: Element,
    method: Method,
    parameters: Memory,
    gradient: Memory,
    /// This rank's gradient, and the sum of all.
    patterns: [Pattern; 2],
    /// The gradients repeat, and so the parameters do: one period of them, and its optimizer.
    expected: (Vec<f32>, Optimizer),
    ranks: u64,
    sample: usize,
}

enum Method {
    Fused(ShardedOptimizer),
    Separate { native: Native, own: Range<usize>, wide: Vec<f32>, sums: Vec<f32>, shard: Optimizer },
}

pub fn runtime_sharding(sharding: Sharding) -> runtime::Sharding {
    match sharding {
        Sharding::Global => runtime::Sharding::Global,
        Sharding::Local => runtime::Sharding::Local,
    }
}

impl Step {
    pub fn new(team: &mut Team, shape: StepShape, carrier: Carrier) -> Result<Self> {
        let StepShape { parameters: len, gradient: element, sharding, threads, is_shared } = shape;
        if !matches!(element, Element::F32 | Element::F16 | Element::Bf16) {
            return Err(Error::GradientType);
        }
        let (rule, rank, ranks) = (Rule::adam(1e-3), team.rank(), team.size());
        let method = if carrier == Carrier::Runtime {
            let sharding = runtime_sharding(sharding);
            Method::Fused(ShardedOptimizer::new(&mut team.runtime, rule, len, sharding, threads)?)
        } else {
            let call = Call::new(Op::ReduceScatter, Element::F32, len * PARAMETER);
            let shares = call.shares(ranks);
            let start = shares[..rank].iter().sum();
            Method::Separate {
                native: Native::new(call, &shares, ranks)?,
                own: start..start + shares[rank],
                wide: zeroed(if element == Element::F32 { 0 } else { len })?,
                sums: zeroed(shares[rank])?,
                shard: Optimizer::new(rule, shares[rank], threads)?,
            }
        };
        let is_shared = is_shared && carrier == Carrier::Runtime;
        let mut parameters = Memory::new(team, len * PARAMETER, is_shared)?;
        let gradient = Memory::new(team, len * element.bytes() as usize, is_shared)?;
        let first = Pattern::of((0..PERIOD).map(|at| at as f32 / PERIOD as f32));
        first.write(0, &mut parameters);
        let (sum, one) = (runtime::Op::Sum, NonZero::<usize>::MIN);
        Ok(Self {
            element,
            method,
            parameters,
            gradient,
            patterns: [
                Pattern::contribution(element, sum, rank, ranks),
                Pattern::total(Element::F32, sum, ranks),
            ],
            expected: (pod_collect_to_vec(first.period(0)), Optimizer::new(rule, PERIOD, one)?),
            ranks: ranks as u64,
            sample: 0,
        })
    }
}

impl Trial for Step {
    fn prepare(&mut self) -> Result<()> {
        self.sample += 1;
        let ([own, total], (expected, optimizer)) = (&self.patterns, &mut self.expected);
        optimizer.step(expected, &pod_collect_to_vec(total.period(self.sample)), self.ranks)?;
        own.write(self.sample, &mut self.gradient);
        Ok(())
    }

    fn run(&mut self, team: &mut Team) -> Result<()> {
        let (parameters, gradient) = (cast_slice_mut(&mut self.parameters), &*self.gradient);
        match &mut self.method {
            Method::Fused(optimizer) => {
                let ranks = &mut team.runtime;
                match self.element {
                    Element::F16 => {
                        optimizer.step::<f16>(ranks, parameters, cast_slice(gradient), 1)
                    }
                    Element::Bf16 => {
                        optimizer.step::<bf16>(ranks, parameters, cast_slice(gradient), 1)
                    }
                    _ => optimizer.step::<f32>(ranks, parameters, cast_slice(gradient), 1),
                }?;
            }
            Method::Separate { native, own, wide, sums, shard } => {
                let gradient = if self.element == Element::F32 {
                    gradient
                } else {
                    widen(self.element, gradient, wide);
                    cast_slice(wide)
                };
                native.run(&team.mpi, gradient, cast_slice_mut(sums));
                shard.step(&mut parameters[own.clone()], sums, self.ranks)?;
                native.allgather_in_place(&team.mpi, parameters);
            }
        }
        Ok(())
    }

    fn wrong(&self) -> u64 {
        Pattern::of(self.expected.0.iter().copied()).wrong(0, &self.parameters)
    }
}
