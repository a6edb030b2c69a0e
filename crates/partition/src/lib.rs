//! Deals the vertices of a graph or a grid into parts of exact sizes, with little weight between them.
//!
//! METIS and Scotch give parts whose sizes differ by a few vertices, and a node has no core for one
//! rank more. Here the sizes are a constraint of every step. All arithmetic on weights is in integers,
//! and effort is counted in links and not in seconds, so a result is the same on every machine.

mod arrange;
mod best;
mod bisect;
mod columns;
mod divide;
mod graph;
mod inside;
mod lattice;
mod parts;
mod search;
mod switches;
#[cfg(test)]
mod tests;

pub use arrange::{Node, Pattern, arrange};
pub use graph::{Graph, Links, Vertex, Weight, weight_scale};
pub use inside::Domain;
pub use lattice::{Axis, Lattice};
