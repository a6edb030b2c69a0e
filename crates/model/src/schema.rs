//! The JSON schemas of the types that are written as text.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::cpuset::CpuSet;
use crate::finding::Code;
use crate::level::Split;
use crate::release::Mpi;
use crate::topology::GpuId;

macro_rules! written_as_text {
    ($($type:ident: $about:literal,)*) => {$(
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": "string", "description": $about })
            }
        }
    )*};
}

written_as_text! {
    CpuSet: "OS CPUs as a Linux list, such as 0-7,64-71",
    GpuId: "The vendor's index, such as 3, or 3.1 for a tile",
    Code: "A kind of finding; later releases add more",
    Split: "A level, such as l3, or unguided",
    Mpi: "Such as openmpi@4.1.4",
}
