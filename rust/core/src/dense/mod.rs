//! Per-pixel work on small canvases cut out of a frame.

pub mod canvas;
pub mod colours;
pub mod cues;
pub mod edges;
pub mod flow;
pub mod motion;
pub mod reduce;
pub mod specks;
