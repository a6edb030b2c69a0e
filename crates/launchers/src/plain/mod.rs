//! A plan in its launcher's usual options, without a list of CPUs.
//!
//! [`Shape::of`] takes the numbers from a plan, and [`Launcher::plain_forms`] makes [`Form`]s of
//! them. A form is only a candidate: what it does depends on the release, the site and the job
//! around it. So try each on the launcher's model, and compare the result with [`Likeness::of`].
//!
//! [`Launcher::plain_forms`]: crate::Launcher::plain_forms

mod conditions;
mod form;
mod likeness;
mod shape;

pub use conditions::Conditions;
pub use form::{Form, Number, Part, Quantity, Setting};
pub use likeness::Likeness;
pub use shape::Shape;
pub(crate) use shape::object_name;
