//! Why a machine cannot go on.

/// The instruction could not finish. The machine holds the reason, so only it can make one of these.
#[derive(Debug)]
pub struct Stop(pub(crate) ());

pub type Step<T = ()> = Result<T, Stop>;

/// Something that would go wrong on silicon, or that is not modelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Opcode,
    Unmapped,
    Misaligned,
    Stack,
    Peripheral,
    Multiplier,
    CycleLimit,
    /// The target has this instruction or register, but the chip whose timing was chosen does not.
    Missing,
}

impl Kind {
    pub fn name(self) -> &'static str {
        ["opcode", "unmapped", "misaligned", "stack", "peripheral", "multiplier", "cycle-limit", "missing"]
            [self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub kind: Kind,
    /// The instruction that failed.
    pub pc: u32,
    pub message: String,
}

#[derive(Clone)]
pub(crate) enum Reason<W> {
    /// The lanes differ in this value, which steers execution.
    Diverged(W),
    Failed(Failure),
}

impl<W> Reason<W> {
    pub fn map<V>(self, convert: impl FnOnce(W) -> V) -> Reason<V> {
        match self {
            Self::Diverged(value) => Reason::Diverged(convert(value)),
            Self::Failed(failure) => Reason::Failed(failure),
        }
    }

    /// The failure of a run that was alone.
    pub fn alone(self) -> Failure {
        let Self::Failed(failure) = self else { unreachable!("one lane has none to part from") };
        failure
    }
}
