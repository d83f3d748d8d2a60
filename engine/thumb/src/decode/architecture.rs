//! Which instructions each architecture has.

use super::Bits;
use crate::op::special::{BASEPRI, FAULTMASK, MSPLIM, PSPLIM};
use crate::op::{Dsp, Op, Refusal, TrustZone, ZERO};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    V6M,
    V7M,
    V7EM,
    V8MBaseline,
    V8MMainline { dsp: bool },
}

use Architecture::*;

impl Architecture {
    /// Whether it has all of Thumb-2, the Q flag and misaligned accesses.
    #[inline(always)]
    pub fn is_mainline(self) -> bool {
        !matches!(self, V6M | V8MBaseline)
    }

    pub fn has_dsp(self) -> bool {
        matches!(self, V7EM | V8MMainline { dsp: true })
    }

    pub fn has_fpu(self) -> bool {
        matches!(self, V7EM | V8MMainline { .. })
    }

    /// Why this architecture cannot execute `op`, whose encoding is `word`.
    pub(super) fn refusal(self, op: Op, word: Bits) -> Option<Refusal> {
        let is_v8 = matches!(self, V8MBaseline | V8MMainline { .. });
        if is_v8 && let Some(instruction) = trust_zone(op, word) {
            return Some(Refusal::TrustZone(instruction));
        }
        match self {
            _ if op == Op::Refused(Refusal::Undefined) => None,
            _ if !is_v8 && needs_v8(op, word) => Some(Refusal::NeedsV8),
            V6M if !in_v6m(op, word) => Some(Refusal::NeedsThumb2),
            V8MBaseline if !in_v6m(op, word) && !added_by_baseline(op, word) => Some(Refusal::NeedsMainline),
            _ if self.is_mainline() && !self.has_dsp() && needs_dsp(op) => Some(Refusal::NeedsDsp),
            V7M if matches!(op, Op::Fpu(_) | Op::Refused(Refusal::FloatingPoint)) => Some(Refusal::NeedsFpu),
            _ => None,
        }
    }
}

fn in_v6m(op: Op, word: Bits) -> bool {
    match op {
        Op::Call { .. } | Op::Barrier => true,
        Op::ReadSpecial { special, .. } | Op::WriteSpecial { special, .. } => {
            !(BASEPRI..=FAULTMASK).contains(&special)
        }
        Op::MaskInterrupts { which, .. } => which & 1 == 0,
        Op::BranchIfZero { .. } | Op::IfThen { .. } => false,
        _ => word.field(16, 16) == 0,
    }
}

fn added_by_baseline(op: Op, word: Bits) -> bool {
    let is_movw_or_movt = word.0 & 0xFB70_8000 == 0xF240_0000;
    is_movw_or_movt
        || matches!(
            op,
            Op::Branch { .. }
                | Op::BranchIfZero { .. }
                | Op::Divide { .. }
                | Op::LoadExclusive { .. }
                | Op::StoreExclusive { .. }
                | Op::ClearExclusive
                | Op::LoadAcquire { .. }
                | Op::StoreRelease { .. }
        )
}

fn needs_v8(op: Op, word: Bits) -> bool {
    let acquires_or_releases = word.0 & 0xFFE0_0F80 == 0xE8C0_0F80;
    acquires_or_releases
        || matches!(
            op,
            Op::ReadSpecial { special: MSPLIM | PSPLIM, .. }
                | Op::WriteSpecial { special: MSPLIM | PSPLIM, .. }
        )
}

fn needs_dsp(op: Op) -> bool {
    match op {
        Op::Dsp { dsp, .. } => !matches!(dsp, Dsp::Saturate { .. }),
        Op::Extend { rn, .. } => rn != ZERO,
        Op::WriteSpecial { mask, .. } => mask & 1 == 1,
        Op::Umaal { .. } => true,
        _ => false,
    }
}

fn trust_zone(op: Op, word: Bits) -> Option<TrustZone> {
    let is = |mask: u32, value: u32| word.0 & mask == value;
    Some(match op {
        _ if word.0 == 0xE97F_E97F => TrustZone::Sg,
        _ if is(0xFFFF_FF87, 0x4704) => TrustZone::Bxns,
        _ if is(0xFFFF_FF87, 0x4784) => TrustZone::Blxns,
        _ if is(0xFFF0_F03F, 0xE840_F000) => {
            [TrustZone::Tt, TrustZone::Ttt, TrustZone::Tta, TrustZone::Ttat][word.field(6, 2) as usize]
        }
        _ if is(0xFFF0_FFFF, 0xEC20_0A00) => TrustZone::Vlstm,
        _ if is(0xFFF0_FFFF, 0xEC30_0A00) => TrustZone::Vlldm,
        Op::Refused(Refusal::SystemRegister) if word.bit(7) => TrustZone::NonSecureRegister,
        _ => return None,
    })
}
