//! Why a kernel refused its input.

/// Each message names the cause in the caller's terms.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Two inputs that must agree in size do not.
    #[error("{what}: expected {expected}, found {found}.")]
    Size {
        what: &'static str,
        expected: usize,
        found: usize,
    },
    /// A value that the kernel cannot work with.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// Fails with [`Error::Size`] unless the two sizes agree.
    pub fn check_size(what: &'static str, expected: usize, found: usize) -> Result<(), Self> {
        if expected == found {
            return Ok(());
        }
        Err(Self::Size {
            what,
            expected,
            found,
        })
    }
}
