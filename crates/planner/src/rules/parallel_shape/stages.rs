//! The stages of a pipeline, against the model's layers.

use rankplan_model::job::{PipelineLayout, Trainer, WorkKey, WorkOptions};
use rankplan_model::prose::count;

use super::fault::{Factor, Fault};

const VIRTUAL: [WorkKey; 3] =
    [WorkKey::LayersPerVirtualStage, WorkKey::VirtualStages, WorkKey::PipelineLayout];
const ENDS: [WorkKey; 2] = [WorkKey::FirstStageLayers, WorkKey::LastStageLayers];

pub fn faults(work: &WorkOptions) -> Vec<Fault> {
    let stages = Factor::new(WorkKey::Pp, work.pp);
    let has_ends = work.first_stage_layers.or(work.last_stage_layers).is_some();
    let of_layers = match (conflict(work, has_ends), &work.pipeline_layout) {
        (Some(conflict), _) => vec![Some(conflict)],
        (_, Some(layout)) => of_layout(work, layout, stages),
        _ if has_ends => of_uneven(work, stages.size),
        _ => vec![of_even(work, stages)],
    };
    let lone = (stages.size == 1 && work.is_interleaved())
        .then(|| Fault::new("an interleaved pipeline needs more than 1 stage", &VIRTUAL));
    let zero = work.zero_stage.filter(|&stage| stage >= 2 && stages.size > 1).map(|stage| {
        let message =
            format!("ZeRO stage {stage} cannot run a pipeline, and pp is {}", stages.size);
        Fault::new(message, &[WorkKey::ZeroStage, WorkKey::Pp])
    });
    of_layers.into_iter().chain([lone, zero]).flatten().collect()
}

fn conflict(work: &WorkOptions, has_ends: bool) -> Option<Fault> {
    let layout = (work.pipeline_layout.is_some(), "a layout", &VIRTUAL[2..]);
    let ends = (has_ends, "the size of the first or last stage", &ENDS[..]);
    let size =
        (work.layers_per_virtual_stage.is_some(), "the size of a virtual stage", &VIRTUAL[..1]);
    let number = (work.virtual_stages.is_some(), "the number of virtual stages", &VIRTUAL[1..2]);
    let counted = (
        work.embedding_as_layer || work.loss_as_layer,
        "counting the embedding or the loss as a layer",
        &[WorkKey::EmbeddingAsLayer, WorkKey::LossAsLayer][..],
    );
    let pairs = [
        (size, number),
        (size, ends),
        (size, layout),
        (number, layout),
        (ends, layout),
        (counted, layout),
        (counted, ends),
    ];
    let ((_, first, keys), (_, second, _)) = pairs.into_iter().find(|(a, b)| a.0 && b.0)?;
    Some(Fault::new(format!("{first} cannot be combined with {second}"), keys))
}

fn of_layout(work: &WorkOptions, layout: &PipelineLayout, stages: Factor) -> Vec<Option<Fault>> {
    let miscounted = work.layers.filter(|&layers| layers != layout.layers).map(|layers| {
        let message =
            format!("the layout has {}, and the model {layers}", count(layout.layers, "layer"));
        Fault::new(message, &[WorkKey::PipelineLayout, WorkKey::Layers])
    });
    vec![Fault::of_division(Some(layout.stages), "stages of the layout", &[stages]), miscounted]
}

fn of_uneven(work: &WorkOptions, stages: u64) -> Vec<Option<Fault>> {
    let ends = || [work.first_stage_layers, work.last_stage_layers].into_iter().flatten();
    let (taken, parts) = (ends().sum::<u64>(), [virtual_stages(work)]);
    let of_middle = work.layers.and_then(|layers| {
        match (layers.checked_sub(taken), stages.checked_sub(ends().count() as u64)) {
            (Some(0), Some(0)) => None,
            (Some(rest @ 1..), Some(others @ 1..)) if rest.is_multiple_of(others) => {
                Fault::of_division(Some(rest / others), "layers per middle stage", &parts)
            }
            (Some(rest), Some(others)) => {
                let (rest, others) = (count(rest, "layer"), count(others, "other stage"));
                let message = format!("the first and last stages leave {rest} for {others}");
                Some(Fault::new(message, &ENDS))
            }
            (rest, None) => {
                // Megatron-LM lets this pass, unless the two take all layers.
                let message = "a pipeline of 1 stage has no separate first and last stage";
                Some(Fault { is_harmless: rest != Some(0), ..Fault::new(message, &ENDS) })
            }
            (None, _) => {
                let message = format!("the first and last stages take {taken} of {layers} layers");
                Some(Fault::new(message, &ENDS))
            }
        }
    });
    vec![
        Fault::of_division(work.first_stage_layers, "layers of the first stage", &parts),
        Fault::of_division(work.last_stage_layers, "layers of the last stage", &parts),
        of_middle,
    ]
}

fn of_even(work: &WorkOptions, stages: Factor) -> Option<Fault> {
    let layers = work.counted_layers()?;
    let what = match (work.embedding_as_layer, work.loss_as_layer) {
        (false, false) => "layers",
        (true, false) => "layers, with the embedding,",
        (false, true) => "layers, with the loss,",
        (true, true) => "layers, with the embedding and the loss,",
    };
    if let Some(fault) = Fault::of_division(Some(layers), what, &[stages]) {
        let balances_stages = work.trainer().is_some_and(|trainer| trainer != Trainer::Megatron);
        return Some(Fault { is_harmless: balances_stages && layers > stages.size, ..fault });
    }
    let size = work.layers_per_virtual_stage.map(|size| {
        Factor::new(WorkKey::LayersPerVirtualStage, Some(size)).named("layers per virtual stage")
    });
    let part = size.unwrap_or(virtual_stages(work));
    Fault::of_division(Some(layers / stages.size), "layers per stage", &[part])
}

fn virtual_stages(work: &WorkOptions) -> Factor {
    Factor::new(WorkKey::VirtualStages, work.virtual_stages).named("virtual stages")
}
