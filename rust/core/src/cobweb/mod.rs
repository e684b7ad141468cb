//! cobweb
